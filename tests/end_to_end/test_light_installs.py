"""Each small package works from its wheel, with only what it declares importable."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
CLIENT = """
import pandas as pd
from leadtime import Client
import leadtime.client as package
rows = pd.DataFrame({"price": [9.5, 10.0], "promo": [1, 0], "store": ["north", "south"]})
assert len(Client(sys.argv[1]).predict(sys.argv[2], rows)) == 2
"""
MODELS = """
from pathlib import Path
import leadtime_models as package
from tests.stored.recording import Recording
kinds = set()
for path in sorted(Path("tests/stored").glob("*/cases/*.zip")):
    recording = Recording.read(path)
    model = package.loads(recording.checkpoint)
    if (kind := (type(model), model.spec.estimator.kind)) not in kinds:
        kinds.add(kind)
        assert recording.differences(model) == [], path
assert len(kinds) >= 10
"""


def project(folder):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]


def needed(requirements):
    names = set()
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            names |= {canonicalize_name(requirement.name), *needed(requires(requirement.name) or ())}
    return names


def run_with_only(folder, script, tmp_path, *arguments):
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", *offline, "-w", tmp_path, ROOT / folder], check=True
    )
    allowed = needed(project(folder)["dependencies"])
    assert allowed.isdisjoint({"torch", "fastapi", "uvicorn", "sqlalchemy"})
    absent = [
        module
        for module, owners in packages_distributions().items()
        if allowed.isdisjoint(map(canonicalize_name, owners))
        and not module.startswith(("leadtime", "_", "tests"))
    ]
    absent.append("leadtime" if folder.endswith("models") else "leadtime_models")
    (wheel,) = tmp_path.glob("*.whl")
    program = f"import sys\nsys.modules.update(dict.fromkeys({absent}))\n{script}\nprint(package.__file__)"
    env = os.environ | {"PYTHONPATH": str(wheel), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, "-c", program, *arguments], cwd=ROOT, env=env, text=True
    )
    assert output.startswith(str(wheel))


def test_the_client_alone_predicts(tmp_path, sqlite_service, checkpoint):
    name = sqlite_service.add_versions(checkpoint).rpartition("/")[2]
    run_with_only("packages/client", CLIENT, tmp_path, sqlite_service.url, name)


def test_the_models_alone_answer_from_a_checkpoint_of_every_kind(tmp_path):
    run_with_only("packages/models", MODELS, tmp_path)


@pytest.mark.parametrize("folder", ["packages/client", "packages/models"])
def test_a_small_package_has_the_release_and_the_bounds_of_the_whole(folder):
    part, whole = project(folder), project(".")
    assert (part["version"], part["requires-python"]) == (whole["version"], whole["requires-python"])
    assert set(part["dependencies"]) <= set(whole["dependencies"])


def test_every_dependency_has_a_lower_bound_and_a_pin_within_it():
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]  # and no index
    for wanted in map(Requirement, project(".")["dependencies"]):
        assert {bound.operator for bound in wanted.specifier} & {">=", "=="}, wanted
        versions = [bound.version for pin in pins if pin.name == wanted.name for bound in pin.specifier]
        assert versions and all(version in wanted.specifier for version in versions), (
            f"run `make pins`: {wanted}"
        )
