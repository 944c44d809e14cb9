"""Every bash and python block of a page runs, in order, against a new service. The guides share one."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import environment, run_leadtime

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
# curl exits with 0 on an error reply unless told otherwise.
PRELUDE = 'set -euo pipefail\ncurl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'


def blocks(page):
    return re.findall(r"^```(bash|python)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def script(page):
    """One shell runs them all, so variables last. Each Python block runs after those just before it."""
    steps, program = [], ""
    for language, code in [*blocks(page), ("bash", "")]:
        if language == "python":
            program += code
            continue
        steps += [f"python - <<'PYTHON'\n{program}PYTHON\n" if program else "", code]
        program = ""
    return PRELUDE + "".join(steps)


def run(page, service, folder):
    folder.mkdir(exist_ok=True)
    env = environment(service.database_url, {"LEADTIME_URL": service.url})
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    if "leadtime sample" not in script(page):
        run_leadtime(service.database_url, "sample", cwd=folder).check_returncode()
    text = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{service.port}", script(page))
    done = subprocess.run(["bash", "-c", text], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{page.name}: {done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, start_service, sqlite_url, tmp_path):
    service = start_service(sqlite_url)
    run(page, service, tmp_path)
    assert service.http.get("/v1/jobs?status=failed").json()["items"] == []


def verdicts(text):
    return re.findall(r"^(Beats every baseline|Does not|Shows no skill)", text, re.MULTILINE)


def test_the_guides_run_and_reach_their_verdicts(start_service, sqlite_url, tmp_path):
    sources = {"warehouse": f"sqlite:///{tmp_path / 'production' / 'warehouse.db'}"}
    service = start_service(sqlite_url, env={"LEADTIME_SOURCES": json.dumps(sources)})
    printed = {
        guide.stem: run(guide, service, tmp_path / guide.stem)
        for guide in sorted(GUIDES, key=lambda guide: "leadtime keys" in script(guide))  # a key closes it
    }

    assert verdicts(printed["orders"])[0] == verdicts(printed["load"])[0] == "Beats every baseline"
    assert [verdict == "Beats every baseline" for verdict in verdicts(printed["returns"])] == [False, True]
    assert "Retrained, and promoted" in printed["production"]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_page_of_options_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "write_options.py"))
    assert writer["PAGE"].read_text() == writer["page"](), "Run `python docs/write_options.py`."
