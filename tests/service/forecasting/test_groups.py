"""Groups and explanations by the command line, the client and HTTP, live and stored."""

import pandas as pd
import pytest
from click.testing import CliRunner

from leadtime import Client
from leadtime.cli import main
from tests.service.operations.support import HORIZON, SPEC, TRAINED, Operated, frame, plan, weeks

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


def test_each_levels_issued_forecasts_are_scored_against_its_members_sums(model, sqlite_service):
    checkpoint = sqlite_service.http.get(f"{model.path}/versions/1/checkpoint").content
    own, later = (
        Operated(sqlite_service, sqlite_service.add_versions(checkpoint)),
        weeks(TRAINED, TRAINED + 3),
    )
    own("PUT", "/plan", plan())
    total, regions = (
        frame(own("GET", f"/forecasts/{own.issue(by=by)}")["forecast"]) for by in ([], ["region"])
    )
    last = later.week == later.week.max()
    own.post(pd.concat([later[~last | (later.store != "s01")], weeks(TRAINED).head(1).assign(store="new")]))

    scored = own("GET", "/accuracy", by="region,step")
    assert (scored["level"], scored["levels"]) == (["region"], [[], ["region"]])
    errors = regions.set_index(["region", "week"]).units - later.groupby(["region", "week"]).units.sum()
    errors = errors.dropna().drop(("north", later.week.max()))  # a fifth of it has not reported
    assert frame(scored["table"]).bias.tolist() == pytest.approx(errors.tolist(), abs=1e-3)
    steps = Client(sqlite_service.url).accuracy(own.name, "step", level=[])
    errors = total.units[:3] - later.groupby("week").units.sum().to_numpy()
    assert steps["table"].bias[:2].tolist() == pytest.approx(errors[:2].tolist(), abs=1e-3)
    assert steps["table"].bias[2] == pytest.approx(errors[2], abs=30)  # its recent mean stands in
    naive = weeks(TRAINED - 1).units.sum() - later.groupby("week").units.sum()
    assert steps["baselines"]["naive"]["bias"] == pytest.approx(naive.mean(), abs=10)
    assert own("GET", "/accuracy", series="south")["metrics"]["rows"] == 3

    own.issue(revision=0)
    assert [item["by"] for item in own("GET", "/forecasts")["items"]] == [None, ["region"], []]
    assert own("GET", "/accuracy")["metrics"]["rows"] == 3 * 12 - 1
    assert "issued" in own("GET", "/accuracy", status=422, level="promo")["detail"]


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
