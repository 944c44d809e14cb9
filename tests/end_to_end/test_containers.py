"""The Dockerfile and docker-compose.yml, as far as they can be tried with no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.processes import Process
from tests.support.programs import missing
from tests.support.sales import QUICK_SPEC, ROWS, sales

ROOT = Path(__file__).parents[2]


def stages():
    """Each stage of the Dockerfile, as (instruction, argument) pairs."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    return [re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE) for stage in text.split("FROM ")[1:]]


@pytest.fixture(scope="module")
def services():
    for compose in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(compose[0])
            and not subprocess.run([*compose, "version"], capture_output=True).returncode
        ):
            command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
            env = {name: value for name, value in os.environ.items() if not name.startswith("LEADTIME_")}
            return json.loads(subprocess.check_output(command, cwd=ROOT, env=env))["services"]
    return missing("Docker Compose is not installed")


def borrow_dependencies(venv):
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for bundled in packages.glob("setuptools*"):  # older than torch allows, and it would hide ours
        shutil.rmtree(bundled)


@pytest.fixture
def installed(tmp_path):
    """Follow the build stage, and return its bin folder. The dependencies come from this environment."""
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": str(venv),
        "TORCH_INDEX": tmp_path.as_uri(),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of "isolate"
    }
    for instruction, argument in stages()[0]:
        if instruction == "COPY":
            *paths, target = argument.split()
            for path in paths:
                assert f"!{path}\n" in (ROOT / ".dockerignore").read_text()
                (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, source / target)
        elif instruction == "RUN":
            (source / "constraints.txt").write_text("")  # this environment may hold other versions
            subprocess.run(["sh", "-c", argument], cwd=source, env=env, check=True)
            borrow_dependencies(venv)
    shutil.rmtree(source)
    return venv / "bin"


def test_only_the_api_is_published_and_nothing_has_a_default_secret(services):
    published = {name: [port["host_ip"] for port in each.get("ports", [])] for name, each in services.items()}
    assert published == {"api": ["127.0.0.1"], "worker": [], "postgres": []}
    assert services["postgres"]["network_mode"] == "none"
    assert services["api"]["environment"]["LEADTIME_ADMIN_KEY"] == ""
    assert "PASSWORD" not in json.dumps(services)
    assert dict(stages()[1])["USER"] not in ("0", "root")


def test_each_service_has_a_bound_on_its_memory_and_its_logs(services):
    for service in services.values():
        assert int(service["mem_limit"]) >= 2**30
        assert service["logging"]["options"].keys() == {"max-size", "max-file"}


def test_the_services_commands_train_and_predict(services, installed, cluster, start_service, tmp_path):
    image = dict(stages()[1])
    (entrypoint,) = json.loads(image["ENTRYPOINT"])
    cluster.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_USER']}")

    def container(name):
        env = services[name]["environment"] | {"PGPORT": str(cluster.port)}
        url = env.pop("LEADTIME_DATABASE_URL").replace("/var/run/postgresql", str(cluster.folder))
        return {
            "database_url": url,
            "command": [installed / entrypoint, *services[name]["command"]],
            "env": env,
        }

    worker = Process(tmp_path, **container("worker"))
    try:
        api = start_service(**container("api"))
        (key,) = re.findall(r"lt_\S+", api.log())
        assert api.http.get("/v1/models").status_code == 401
        assert [api.http.get(path).status_code for path in ("/", "/docs", "/docs/docs.js")] == [200] * 3
        api.http.headers["Authorization"] = f"Bearer {key}"
        model = api.train(sales(), QUICK_SPEC)
        answer = api.http.post(f"{model}/predict", json=ROWS).raise_for_status().json()
        assert worker.stop() == 0
    finally:
        worker.kill()

    program, *arguments = json.loads(image["HEALTHCHECK"].partition("CMD")[2].replace("8000", str(api.port)))
    assert subprocess.run([installed / program, *arguments]).returncode == 0
    assert api.stop() == 0
    assert subprocess.run([installed / program, *arguments], capture_output=True).returncode == 1

    restarted = start_service(**container("api"), key=key)
    assert restarted.http.post(f"{model}/predict", json=ROWS).json() == answer
    assert "lt_" not in restarted.log()
