"""Proposals, previews and plan templates through a running service, its client and its command line."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from leadtime.cli import main
from leadtime.client import Client, LeadtimeWarning
from tests.support.processes import new_name

WEEKS = pd.date_range("2024-01-01", periods=43, freq="W-MON")


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Day-first dates and decimal commas. The last week had a promotion."""
    levels = [["S055", "S0551", "S07"], ["SKU057", "SKU1"], WEEKS[:40]]
    frame = pd.MultiIndex.from_product(levels, names=["store", "item", "week"]).to_frame(index=False)
    promo = (frame["week"].isin(WEEKS[4::5])).astype(int)
    units = np.random.default_rng(0).poisson(50 + 30 * promo)
    path = tmp_path_factory.mktemp("planning") / "export.csv"
    frame = frame.assign(promo=promo, price=4.99 - promo, units=units)
    frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    return path


@pytest.fixture(scope="module")
def client(sqlite_service):
    with Client(sqlite_service.url, progress=False) as client:
        yield client


@pytest.fixture(scope="module")
def model(client, export):
    name = new_name()
    client.train(name, export, **client.propose(export) | {"horizon": 3, "estimator": {"kind": "linear"}})
    return name


def test_a_preview_shows_the_series_or_refuses_as_training_would(client, export, sqlite_service):
    spec = client.propose(export)
    seen = client.preview(export, **spec)
    assert (seen["series"], seen["end"], seen["spec"]["frequency"]) == (6, "2024-09-30", "W-MON")
    assert seen["table"]["columns"] == ["store", "item", "week", "units"]
    dataset = client.upload(export, temporary=True)["id"]
    wrong = {"target": "units", "series": "store", "horizon": 3}
    previewed = sqlite_service.http.post(f"/v1/datasets/{dataset}/preview", json=wrong)
    trained = sqlite_service.http.post("/v1/models/wrong/train", json=wrong | {"table": {"dataset": dataset}})
    assert (previewed.status_code, previewed.json()["detail"]) == (422, trained.json()["detail"])


def test_a_template_has_the_dates_ahead_and_usual_values_and_is_a_plan(client, model):
    with pytest.warns(LeadtimeWarning, match="No plan covers"):
        template = client.plan_template(model)
    assert list(template) == ["store", "item", "week", "promo", "price"]
    assert list(pd.to_datetime(template["week"])) == list(WEEKS[40:]) * 6
    assert set(zip(template["promo"], template["price"], strict=True)) == {(0, 4.99)}
    assert len(client.forecast(model, future=template)) == 18


def test_changes_lie_over_the_plan_whose_blanks_stay_blank(client, model):
    keys = {"store": "S07", "item": "SKU1"}
    plan = pd.DataFrame(keys | {"week": WEEKS[40:42], "promo": 1, "price": [3.5, None]})
    changes = pd.DataFrame(keys | {"week": WEEKS[[40, 42]], "price": [None, 2.25], "promo": [0, None]})
    with pytest.warns(LeadtimeWarning, match="lacks 1 of 3 rows"):
        filled = client.plan_template(model, series=[["S07", "SKU1"]], future=plan, changes=changes)
    assert filled[["promo", "price"]].fillna(-1).to_numpy().tolist() == [[0, 3.5], [1, -1], [0, 2.25]]


def test_an_upload_for_a_version_is_read_as_its_training_file(client, model, sqlite_service, tmp_path):
    (tmp_path / "plan.csv").write_text("store;week;price\nS07;07/10/2024;1,250\n")
    dataset = client.upload_for(model, tmp_path / "plan.csv")
    rows = sqlite_service.http.get(f"/v1/datasets/{dataset['id']}/rows").json()["table"]["data"]
    assert rows == [["S07", "2024-10-07", 1.25]]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("sku057 S055", [["S055", "SKU057"], ["S0551", "SKU057"]]),
        ("S0551 · SKU1 ", [["S0551", "SKU1"]]),
        ("S07 S055", []),
    ],
)
def test_series_are_found_by_several_words(sqlite_service, model, search, found):
    page = sqlite_service.http.get(f"/v1/models/{model}/versions/1/series", params={"search": search}).json()
    assert [item["id"] for item in page["items"]] == found


def test_groups_are_listed_and_their_history_is_their_members_sum(client, model, export, sqlite_service):
    assert client.series(model, by=["store"], search="55")["store"].tolist() == ["S055", "S0551"]
    assert client.series(model, within={"store": "S055"}).to_dict("list") == {
        "store": ["S055"] * 2,
        "item": ["SKU057", "SKU1"],
    }
    assert client.series(model, within={"store": "S05"}).empty
    rows = pd.read_csv(export, sep=";")
    for by, id_, members in (([], [], rows), (["item"], ["SKU1"], rows[rows["item"] == "SKU1"])):
        history = client.history(model, id_, by=by)
        sums = members.groupby("week", sort=False)["units"].sum()
        assert len(history) > 10
        assert list(history["units"]) == list(sums)[-len(history) :]
    for route, query in (
        ("series", "by=promo"),
        ("series", "within=promo:1"),
        ("history", "by=item&series=x"),
    ):
        assert sqlite_service.http.get(f"/v1/models/{model}/versions/1/{route}?{query}").status_code == 422


def test_the_command_line(sqlite_service, model, export, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), env={"LEADTIME_URL": sqlite_service.url})
        assert result.exit_code == 0, result.output
        return result.stdout

    assert json.loads(run("propose", export))["series"] == ["store", "item"]
    assert json.loads(run("propose", export, "--preview"))["series"] == 6
    assert json.loads(run("series", model, "--by", "item", "--json"))["data"] == [["SKU057"], ["SKU1"]]
    assert "2024-09-30" in run("series", model, "--by", "", "--history", "", "--json")
    run("template", model, "--series", "S07,SKU1", "-o", tmp_path / "plan.csv")
    assert list(pd.read_csv(tmp_path / "plan.csv")["week"]) == ["2024-10-07", "2024-10-14", "2024-10-21"]


def test_an_order_sheet_is_narrowed_and_refuses_what_it_cannot_cover(client, model, sqlite_service):
    future = client.plan_template(model, end=WEEKS[41].date())
    table = {"columns": list(future), "data": future.astype({"week": str}).to_numpy().tolist()}

    def ask(**members):
        body = {"future": table, "lead_time": 2} | members
        return sqlite_service.http.post(f"/v1/models/{model}/orders", json=body).json()

    whole = ask()["orders"]["data"]
    assert len(whole) == 6 and {line[3] for line in whole} == {"2024-10-14"}
    assert [line[:2] for line in ask(search="s07", limit=1)["orders"]["data"]] == [["S07", "SKU057"]]
    most = {"data": [{"store": store, "item": item, "on_hand": 0} for store, item, *_ in whole[:4]]}
    narrowed = ask(stock=most, future=table | {"data": table["data"][:8]})["orders"]["data"]
    assert [line[-1] for line in narrowed] == [line[-1] for line in whole[:4]]
    assert ask(search="nothing")["orders"]["data"] == []
    unknown = ask(stock={"data": [{"store": "S9", "item": "SKU1", "on_hand": 3}]})
    assert (unknown["orders"]["data"], unknown["warnings"][-1]["code"]) == ([], "series_left_out")
    assert "from 1 to 3" in ask(lead_time=4)["detail"]
    assert "is 1.5" in ask(stock={"data": [{"store": "S07", "item": "SKU1", "lead time": 1.5}]})["detail"]
