"""Forecasts, what-ifs, orders and predictions, in real Chromium."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.support import (
    HORIZON,
    MARKUP,
    SPEC,
    WEEKS,
    chain,
    choose,
    column,
    downloaded,
    numbers,
    plan,
)
from tests.support.sales import QUICK_SPEC, sales

LINEAR = {"estimator": {"kind": "linear"}}


def open_series(page, service, name, words):
    page.goto(f"{service.url}/#/models/{name}/forecast")
    page.get_by_label("Find a series").fill(words)
    found = page.get_by_role("navigation", name="Series").get_by_role("link")
    expect(found).to_have_count(1)
    found.click()
    expect(page.get_by_role("img", name=f"forecast of units: {found.inner_text()}")).to_be_visible()


def test_a_series_is_found_by_its_words_or_by_its_id_as_pasted(page, sqlite_service, trained):
    open_series(page, sqlite_service, trained, "S055 SKU057")
    expect(page.get_by_role("heading", name="units: S055 · SKU057")).to_be_visible()
    for words, ids in (("S054 ", ["S054 · SKU001", "S054 · SKU057"]), ("onerror 57", [f"{MARKUP} · SKU057"])):
        page.get_by_label("Find a series").fill(words)
        expect(page.get_by_role("navigation", name="Series").get_by_role("link")).to_have_text(ids)


def test_drilling_from_the_total_down_to_a_series_and_its_parts(page, sqlite_service, trained):
    page.goto(f"{sqlite_service.url}/#/models/{trained}/forecast")
    listed = page.get_by_role("navigation", name="Series").get_by_role("link")
    for name, members in (("All series", 112), ("north", 4), ("S002 · SKU001", 1)):
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", name=f"units: {name}")).to_be_visible()
        assert numbers(page, "Forecast", "Forecast") == pytest.approx([100 * members] * HORIZON, rel=0.08)
    expect(listed).to_have_count(4)
    page.get_by_label("price at 2024-10-21").fill("4")
    page.get_by_label("price at 2024-10-21").press("Enter")
    expect(page.get_by_role("region", name="What the forecast is made of")).to_contain_text("price")
    page.get_by_role("link", name="north").click()
    expect(page.get_by_role("heading", name="units: north")).to_be_visible()
    gains = np.subtract(numbers(page, "Forecast", "Forecast"), numbers(page, "Forecast", "Before"))
    assert gains == pytest.approx([0, 0, 40, 0], abs=6)


def test_an_edited_plan_is_read_again_and_survives_a_reload(page, sqlite_service, trained, tmp_path):
    open_series(page, sqlite_service, trained, "S007 SKU057")
    expect(page.get_by_text("No plan covers these steps")).to_be_visible()
    for price, units in ((5, 100), (4, 140)):
        choose(page, "Try a plan", tmp_path / "plan.csv", plan(price))
        expect(page.get_by_text("No plan covers these steps")).to_be_hidden()
        expect(page.get_by_label("price at 2024-10-07")).to_have_value(str(price))
        shown = numbers(page, "Forecast", "Forecast")
        assert shown == pytest.approx([units] * HORIZON, abs=8)
        assert list(downloaded(page, "Download CSV")["units"]) == pytest.approx(shown, abs=0.5)
    page.reload()
    expect(page.get_by_role("heading", name="units: S007 · SKU057")).to_be_visible()
    assert numbers(page, "Forecast", "Forecast") == shown


def test_a_price_is_changed_in_place_and_both_forecasts_show(page, sqlite_service, own_model):
    open_series(page, sqlite_service, own_model, "S007 SKU057")
    template = downloaded(page, "Download template")
    assert list(pd.to_datetime(template["week"].unique())) == list(WEEKS[40:44])
    page.get_by_label("price at 2024-10-14").fill("4")
    page.get_by_label("price at 2024-10-14").press("Enter")
    expect(page.locator("figcaption").first).to_contain_text("Before the changes")
    gains = np.subtract(numbers(page, "Forecast", "Forecast"), numbers(page, "Forecast", "Before"))
    assert gains == pytest.approx([0, 40, 0, 0], abs=6)
    everything = downloaded(page, "Download CSV for each series").query(
        "store == 'S007' and item == 'SKU057'"
    )
    assert list(everything["units"]) == pytest.approx(numbers(page, "Forecast", "Forecast"), abs=0.5)

    page.get_by_role("button", name="Make it the model's plan").click()
    expect(page.get_by_role("button", name="Discard")).to_be_hidden()
    stored = sqlite_service.http.get(f"/v1/models/{own_model}/plan").json()["table"]["data"]
    assert len(stored) == len(template)
    assert ["S007", "SKU057", "2024-10-14", 4] in stored


def test_a_stale_champion_and_blank_prices_bring_their_warnings(page, sqlite_service, own_model, tmp_path):
    sqlite_service.train(chain(slice(44), stores=3), SPEC, own_model)
    open_series(page, sqlite_service, own_model, "S001 SKU001")
    expect(page.get_by_text("version 2 has data up to 2024-10-28")).to_be_visible()
    blanks = plan(5.0).pipe(lambda frame: frame.assign(price=frame["price"].mask(frame["store"] == "S030")))
    choose(page, "Try a plan", tmp_path / "plan.csv", blanks)
    expect(page.get_by_text("No plan covers")).to_be_hidden()
    downloaded(page, "Download CSV for each series")
    expect(page.get_by_role("status").filter(has_text="About the downloaded file")).to_contain_text("price")

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Compare them").click()
    errors = page.get_by_role("region", name="Validation errors")
    expect(errors.locator('[data-label="Data end"]')).to_have_text(["2024-09-30", "2024-10-28"])
    expect(errors.locator("th.deciding")).to_have_text("Scaled pinball")
    expect(page.get_by_text("scored on different rows")).to_be_visible()


def test_an_order_sheet_covers_each_lead_time_less_the_stock(page, sqlite_service, trained, tmp_path):
    page.goto(f"{sqlite_service.url}/#/models/{trained}/orders")
    expect(page.get_by_text("The first 50")).to_be_visible()
    page.get_by_label("Service level").fill("90")
    page.get_by_label("Service level").press("Enter")
    stock = {"Store": ["S002", "S001"], "Item": "SKU057", "Lead time": [3, 1], "On hand": [50, 900]}
    choose(page, "Lead times and stock", tmp_path / "stock.csv", pd.DataFrame(stock))
    expect(page.get_by_role("table", name="Orders").locator("tbody tr")).to_have_count(2)

    asked = {"series": [["S002", "SKU057"]], "horizon": 3, "totals": True, "quantiles": [0.9]}
    files = {"future": plan(5).to_csv(index=False), "spec": (None, json.dumps(asked))}
    totals = sqlite_service.http.post(f"/v1/models/{trained}/forecast", files=files).json()["totals"]
    needed = totals["data"][0][totals["columns"].index("units_q0.9")]
    sheet = downloaded(page, "Download the whole sheet").set_index("store")
    assert sheet["order"].to_dict() == {"S001": 0, "S002": np.ceil(needed - 50)}
    assert sheet["covers_until"].to_dict() == {"S001": "2024-10-07", "S002": "2024-10-21"}
    assert numbers(page, "Orders", "Order") == list(sheet["order"])


def test_a_table_model_predicts_a_file_with_reasons(page, sqlite_service, checkpoint, tmp_path):
    model = sqlite_service.add_versions(checkpoint)
    rows = sales().drop(columns="units").head(30).assign(**{"note, free": MARKUP})
    page.goto(f"{sqlite_service.url}/#{model.removeprefix('/v1')}/predict")
    choose(page, "Drop a file here", tmp_path / "rows.csv", rows)
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Reasons for row 27").click()
    expect(page.get_by_role("heading", name="Why row 27")).to_be_visible()
    file = downloaded(page, "Download with the file's columns")
    assert list(file)[: len(rows.columns)] == list(rows)
    assert numbers(page, "Predictions", "Predicted units") == pytest.approx(list(file["units"][25:]), abs=0.5)
    reasons = page.get_by_role("list", name="Reasons").get_by_role("listitem").all_inner_texts()
    shown = {words[0]: float(words[-1]) for words in map(str.split, reasons)}
    assert shown == pytest.approx(
        {name: file[f"units:{name}"][26] for name in QUICK_SPEC["features"]}, abs=0.5
    )


def axis_texts(page):
    page.get_by_role("img", name="History and forecast").locator("canvas").wait_for()
    page.wait_for_function("() => canvasText.some(([text]) => text === 'Last actual')")
    return page.evaluate("canvasText")


def test_a_date_and_an_hour_make_one_axis(page, sqlite_service):
    times = pd.date_range("2024-03-01", periods=24 * 8, freq="h")
    load = 50 + np.sin(times.hour / 24 * 2 * np.pi) + np.random.default_rng(0).normal(0, 0.1, len(times))
    frame = pd.DataFrame({"day": times.date, "hour": times.hour, "load": load})
    model = sqlite_service.train(frame, {"target": "load", "time": ["day", "hour"], "horizon": 6} | LINEAR)
    page.goto(f"{sqlite_service.url}/#{model.removeprefix('/v1')}/forecast")
    assert column(page, "Forecast", "day, hour") == [f"2024-03-09 hour {hour}" for hour in range(6)]
    assert {"12:00", "Mar 8, 2024"} <= {text for text, *_ in axis_texts(page)}
    chart = page.get_by_role("img", name="History and forecast")
    seen = set()
    for x in (300, 340, 380):
        chart.hover(position={"x": x, "y": 100})
        expect(page.locator(".tip strong")).not_to_have_text(re.compile("|".join(seen) or "^$"))
        seen.add(page.locator(".tip strong").inner_text())
    assert all(label.startswith("2024-03-07 hour") for label in seen)


def test_a_delivery_window_is_shown_and_issued_with_its_quantile(page, sqlite_service, own_model):
    short_plan = plan(5, slice(40, 43)).to_csv(index=False)
    sqlite_service.http.put(f"/v1/models/{own_model}/plan", files={"file": short_plan}).raise_for_status()
    asked = 'series=["S007","SKU057"]&start=2024-10-14&end=2024-10-21&quantile=75'
    page.goto(f"{sqlite_service.url}/#/models/{own_model}/forecast?{asked}")
    assert column(page, "Forecast", "week") == ["2024-10-14", "2024-10-21"]
    expect(page.get_by_label("price at 2024-10-21")).to_have_value("5")
    expect(page.get_by_text("The plan lacks")).to_be_hidden()
    shown = numbers(page, "Forecast", "Quantile 75%")
    page.get_by_role("button", name="Issue this forecast").click()
    page.get_by_role("link", name="See it").click()
    issued = downloaded(page, "Download CSV").query("store == 'S007' and item == 'SKU057'")
    assert list(issued["units_q0.75"]) == pytest.approx(shown, abs=0.5)


def test_iso_weeks_are_evenly_spaced_and_large_values_are_told_apart(page, sqlite_service):
    weeks = pd.date_range("2023-06-05", periods=100, freq="W-MON").strftime("%G%V").astype(int)
    level = 1_000_100 + np.random.default_rng(0).normal(0, 10, len(weeks))
    frame = pd.DataFrame({"isoweek": weeks, "level": level})
    model = sqlite_service.train(frame, {"target": "level", "time": "isoweek", "horizon": 4} | LINEAR)
    page.goto(f"{sqlite_service.url}/#{model.removeprefix('/v1')}/forecast")
    drawn = axis_texts(page)
    places = {int(text): x for text, x, _ in drawn if re.fullmatch(r"20\d{4}", text)}
    assert min(places) < 202500 < max(places)
    assert set(places) <= {*weeks, *range(202519, 202523)}
    steps = np.diff([list(weeks).index(week) for week in places if week in weeks])
    assert np.ptp(np.diff([x for week, x in places.items() if week in weeks]) / steps) < 1
    assert len({text for text, *_ in drawn if text.startswith("1,000,")}) >= 3
    assert numbers(page, "Forecast", "Forecast") == pytest.approx([1_000_100] * 4, abs=30)
