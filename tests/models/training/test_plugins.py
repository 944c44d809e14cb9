"""A real package, laid out as pip installs it, in a folder that only these tests put on the path."""

import configparser
import shutil
import tomllib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from leadtime_models import InputError, dumps, loads, resolve, train
from leadtime_models.learners.plugins import _installed
from tests.models.planted import curved, fit, inputs, predict

PACKAGE = Path(__file__).with_name("plugin_package")
EXPECTILE = {"kind": "plugin", "name": "expectile", "options": {"under": 9}}
CEILING = {"kind": "plugin", "name": "ceiling", "options": {"most": 2}, "strength": 100}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    entry_points = configparser.ConfigParser()
    entry_points.read_dict(project["entry-points"])
    (info := folder / "my_losses-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        entry_points.write(file)
    shutil.copy(PACKAGE / "my_losses.py", folder)

    @contextmanager
    def on_the_path():
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            _installed.cache_clear()
            yield
        _installed.cache_clear()

    return on_the_path


def test_a_loss_of_ones_own_is_what_the_default_kind_minimises(installed):
    frame, fresh = curved(1000, noise=1), curved(2000, seed=1, noise=0)
    with installed():
        model = train(frame, {"target": "y", "training": {"loss": EXPECTILE}}, threads=1).model
    # The expectile of a standard normal at odds of 9 to 1.
    assert np.mean(predict(model, fresh) - fresh.y) == pytest.approx(0.86, abs=0.15)
    assert "expectile loss" in model.report.verdict.summary


def test_a_version_predicts_where_the_package_is_absent_and_says_what_else_needs_it(installed):
    frame = curved()
    with installed():
        model = fit(frame, training={"loss": EXPECTILE, "penalties": [CEILING]})
    assert (frame.y > 2.5).mean() > 0.2 and (predict(model, frame) > 2.5).mean() < 0.02
    elsewhere = loads(dumps(model))
    answers = [each.predict(frame, quantiles=[0.9]).quantiles[0.9] for each in (model, elsewhere)]
    np.testing.assert_array_equal(*answers)
    assert elsewhere.explain(frame[:2]).contributions.keys() == {"a", "b"}
    for needs_it in (elsewhere.evaluate, lambda rows: train(rows, elsewhere.spec)):
        with pytest.raises(InputError, match="No installed package gives"):
            needs_it(frame)


def test_a_trading_loss_gives_positions_even_where_the_package_is_absent(installed):
    frame, random = inputs(500)
    frame["y"] = 0.01 * (0.5 * frame.a + random.normal(size=len(frame)))
    with installed():
        model = fit(frame, training={"loss": {"kind": "plugin", "name": "sortino"}})
    assert np.corrcoef(predict(model, frame), frame.a)[0, 1] > 0.7
    with pytest.raises(InputError, match="positions"):
        loads(dumps(model)).predict(frame, quantiles=[0.5])


@pytest.mark.parametrize(
    ("more", "kind", "message"),
    [
        ({"name": "os:system"}, "mlp", "No installed package gives 'os:system'.*'expectile'"),
        ({"options": {"under": "much"}}, "mlp", "Option 'under'"),
        ({"options": {"over": 1}}, "mlp", "Option 'over'"),
        ({}, "boosting", "cannot honour the loss"),
    ],
)
def test_what_cannot_work_is_refused_before_training(installed, more, kind, message):
    spec = {"target": "y", "estimator": {"kind": kind}, "training": {"loss": EXPECTILE | more}}
    with installed(), pytest.raises(InputError, match=message):
        resolve(spec, curved(50))
