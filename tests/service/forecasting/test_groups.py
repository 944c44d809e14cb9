"""Groups and explanations by the command line, the client and HTTP, live and stored."""

import pytest
from click.testing import CliRunner

from leadtime import Client
from leadtime.cli import main
from tests.service.operations.support import HORIZON, SPEC, TRAINED, Operated, frame, weeks

GROUPS = [["region"], []]


@pytest.fixture(scope="module")
def model(sqlite_service):
    return Operated.train(sqlite_service, SPEC | {"groups": GROUPS})


def test_a_version_scores_each_level_and_its_groups_go_on_from_the_actuals(model):
    assert [level["by"] for level in model("GET", "/versions/1")["by_level"]] == GROUPS
    model.post(weeks(TRAINED))
    stores, reply = model.forecast(), model("POST", "/forecast", {"by": [], "totals": True, "explain": True})
    total = frame(reply["forecast"])
    assert total.week.tolist() == stores.week[:HORIZON].tolist()
    assert total.units.to_numpy() == pytest.approx(stores.groupby("week").units.sum())
    assert frame(reply["totals"])["units:promo"][0] == pytest.approx(total["units:promo"].sum())
    assert "groups" in model("POST", "/forecast", {"by": ["promo"]}, 422)["detail"]


@pytest.mark.parametrize("by", GROUPS)
def test_a_stored_forecast_is_the_live_one(model, by):
    stored = model("GET", f"/forecasts/{model.issue(by=by, explain=True, totals=True)}")
    live = model("POST", "/forecast", {"by": by, "explain": True, "totals": True})
    assert (stored["forecast"], stored["totals"]) == (live["forecast"], live["totals"])


def test_the_client_and_the_command_line(model, sqlite_service, monkeypatch):
    north = Client(sqlite_service.url).forecast(model.name, by=["region"], series=["north"], explain=True)
    assert north.units.to_numpy() == pytest.approx(model.forecast(by=["region"]).units[:HORIZON], rel=1e-6)
    monkeypatch.setenv("LEADTIME_URL", sqlite_service.url)
    asked = ["forecast", model.name, "--explain", "--by"]
    printed = CliRunner().invoke(main, [*asked, "region", "--series", "north"]).output
    assert "units, region north" in printed and f"+{north['units:promo'].max():.1f}" in printed
    assert "first_step" in CliRunner().invoke(main, [*asked, "", "--totals"]).output


def test_a_backtest_scores_each_level(sqlite_service):
    result = Client(sqlite_service.url).backtest(
        "by-level", weeks(0, TRAINED), folds=2, **SPEC, groups=GROUPS
    )
    assert [(level["by"], level["metrics"]["rows"]) for level in result["by_level"]] == [
        (["region"], 2 * 2 * HORIZON),
        ([], 2 * HORIZON),
    ]
    assert result["by_level"][1]["metrics"]["wape"] < result["metrics"]["wape"]
