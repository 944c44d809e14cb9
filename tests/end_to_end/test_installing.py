"""Installed copies work outside the checkout. Their dependencies come from this environment."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_command_migrates_and_serves_its_files(source, tmp_path, start_service, sqlite_url):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = home / "bin" / "python"
    subprocess.run(
        [python, "-m", "pip", "install", "--ignore-installed", *OFFLINE, source(tmp_path)], check=True
    )
    where = subprocess.check_output([python, "-c", "import leadtime as m; print(m.__file__)"], cwd=tmp_path)
    assert where.decode().startswith(str(home))

    service = start_service(sqlite_url, "--workers", "0", command=[home / "bin" / "leadtime", "serve"])
    for path in ("/v1/models", "/", "/dashboard/pages/train.js", "/dashboard/vendor/uplot/LICENSE", "/docs"):
        assert service.http.get(path).status_code == 200, path
