"""From a raw export to an order, by the command line, the client and HTTP."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from leadtime import Client
from leadtime.cli import main
from tests.models.series.data.exports import as_lines, daily
from tests.models.series.made_up import QUICK
from tests.support.processes import new_name

pytestmark = pytest.mark.filterwarnings("ignore::leadtime.client.errors.LeadtimeWarning")


@pytest.fixture
def client(sqlite_service):
    return Client(sqlite_service.url)


def submit(service, text, **spec):
    spec, files = {"target": "y", "horizon": 2} | QUICK | spec, {"table": ("table.csv", text, "text/csv")}
    return service.http.post(f"/v1/models/{new_name()}/train", data={"spec": json.dumps(spec)}, files=files)


def test_order_lines_give_the_order_of_the_clean_table(sqlite_service, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEADTIME_URL", sqlite_service.url)
    days = daily([0.3, 1, 3, 8, 5, 6], days=282)  # it ends two days into a week
    days = days[
        ((days.id != "i04") | (days.t < "2024-04-01")) & ((days.id != "i05") | (days.t >= "2024-05-06"))
    ]
    returns = days[days.y > 0][::30]
    lines = pd.concat([as_lines(days), returns.assign(y=1), returns.assign(y=-1)])
    lines.to_csv("lines.csv", index=False, date_format="%d.%m.%Y")
    weeks = days[days.t <= "2024-10-06"].groupby(["id", pd.Grouper(key="t", freq="W")]).y.sum().reset_index()
    lead_times = pd.DataFrame({"id": [f"i{k:02}" for k in range(6)], "steps": [1, 2, 3, 4, 2, 3]})
    lead_times.to_csv("lead.csv", index=False)
    raw, clean, kind = new_name(), new_name(), "--kind linear"

    for line in (
        f"train {raw} lines.csv --target y --series id --horizon 4 --aggregate sum --frequency W {kind}",
        f"forecast {raw} --lead-times lead.csv --quantiles 0.9 -o order.csv --steps-output steps.csv",
    ):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    client.train(clean, weeks, target="y", series="id", horizon=4, estimator={"kind": "linear"})
    steps, totals = client.forecast_with_totals(clean, lead_times=lead_times, quantiles=[0.9])

    order = pd.read_csv("order.csv")
    assert order.id.tolist() == totals.id.tolist() == ["i00", "i01", "i02", "i03", "i05"]
    assert order.last_step.tolist() == ["2024-10-13", "2024-10-20", "2024-10-27", "2024-11-03", "2024-10-27"]
    np.testing.assert_allclose(order["y_q0.9"], totals["y_q0.9"], rtol=0.1, atol=1)
    assert len(pd.read_csv("steps.csv")) == 20
    as_a_file = client.forecast(clean, quantiles=[0.9])
    pd.testing.assert_frame_equal(steps, as_a_file, check_dtype=False)
    assert steps.attrs["warnings"] == as_a_file.attrs["warnings"]
    assert (steps.attrs["warnings"][0]["series"], steps.attrs["warnings"][0]["count"]) == ([["i04"]], 1)
    assert client.forecast(raw, start="2024-10-20", end=pd.Timestamp("2024-10-27")).t.nunique() == 2


def test_a_wide_file_is_unpivoted(sqlite_service, client):
    months = pd.date_range("2022-01-01", periods=30, freq="MS").strftime("%YM%m")
    wide = pd.DataFrame(np.random.default_rng(0).normal(50, 2, (3, 30)).round(1), list("abc"), months)

    job = sqlite_service.wait(submit(sqlite_service, wide.to_csv(index_label="geo"), series="geo").json())

    assert "unpivoted" in [warning["code"] for warning in client.version(job["model"], 1)["warnings"]]
    assert client.forecast(job["model"], horizon=1).time.tolist() == [pd.Timestamp("2024-07-01")] * 3


def test_interval_times_train_with_no_option_and_padding_costs_nothing(sqlite_service, client):
    starts = pd.date_range("2024-10-01", "2024-11-05 09:00", freq="h", tz="Europe/Berlin").tz_localize(None)
    noise = np.random.default_rng(0).normal(size=len(starts))
    rows = pd.DataFrame({"MTU (CET/CEST)": starts, "y": 50 + 10 * np.sin(starts.hour / 3.82) + noise})
    spelt = [(starts + pd.Timedelta(hours=hours)).strftime("%d.%m.%Y %H:%M") for hours in (0, 1)]
    text = rows.assign(**{"MTU (CET/CEST)": spelt[0] + " - " + spelt[1]}).to_csv(index=False)

    name = sqlite_service.wait(submit(sqlite_service, text, horizon=39).json())["model"]

    tomorrow = client.forecast(name, start="2024-11-06", end="2024-11-06")
    empty = pd.DataFrame(
        {"MTU (CET/CEST)": pd.date_range("2024-11-05 10:00", periods=14, freq="h"), "y": np.nan}
    )
    assert len(tomorrow) == 24
    # The empty rows push the 14 oldest out of the context.
    pd.testing.assert_frame_equal(client.forecast(name, history=empty, horizon=24), tomorrow, rtol=5e-3)


def test_a_repeat_under_a_title_is_named_as_the_spreadsheet_shows_it(sqlite_service):
    rows = daily([3], days=400)
    rows.loc[[299, 350], "t"] = rows.t[[298, 349]].to_numpy()

    refused = submit(sqlite_service, "Sales by day\n" + rows.to_csv(index=False), series="id")

    assert refused.status_code == 422
    assert "series 'i00', in rows 301 and 302. The same goes for 1 more row." in refused.json()["detail"]
