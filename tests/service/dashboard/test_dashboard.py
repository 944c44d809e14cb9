"""The dashboard in real Chromium, under its content security policy."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from leadtime.cli.sales import generate_sales
from tests.support.processes import new_name, run_leadtime
from tests.support.sales import QUICK_SPEC, sales

MARKUP = '<img src=x onerror="alert(1)">'
TARGET = "<b>units</b>"


@pytest.fixture
def page(browser):
    """`page.refusals` lists the statuses that the test provokes; any other console error fails it."""
    page, errors = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.refusals = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    assert page.locator("main img, main b").count() == 0
    page.close()
    assert [e for e in errors if not any(f"status of {status}" in e for status in page.refusals)] == []


def test_from_a_file_to_a_downloaded_forecast(page, sqlite_service, tmp_path):
    for name, frame in zip(["history", "plan"], generate_sales(), strict=True):
        frame = frame.replace({"store": {"harbour": MARKUP}}).rename(columns={"units": TARGET})
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    reply = page.goto(f"{sqlite_service.url}/#/train")
    assert "default-src 'none'" in reply.headers["content-security-policy"]

    page.get_by_label("File").set_input_files(tmp_path / "history.csv")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Target")
    page.get_by_label("Model name").fill(new_name())
    page.get_by_label("Horizon").fill("13")
    for column, role in {TARGET: "target", "store": "series", "promo": "known_future"}.items():
        page.get_by_label(f"Role of {column}").select_option(role)
    page.get_by_role("button", name="Train").click()

    expect(page.get_by_role("img", name="loss by epoch").locator("canvas")).to_be_visible()
    page.get_by_role("link", name="Open version 1").click()
    expect(page.get_by_role("status").first).to_contain_text("Beats every baseline")
    expect(page.get_by_role("img", name="Predicted against actual").locator("canvas")).to_be_visible()
    expect(page.get_by_role("cell", name="Seasonal naive")).to_be_visible()

    page.get_by_role("link", name="Forecast", exact=True).click()
    page.get_by_label("Plan for the steps ahead").set_input_files(tmp_path / "plan.csv")
    page.get_by_label("Find a series").fill("station")
    expect(page.get_by_role("group", name="Series").get_by_role("button")).to_have_text(["station"])
    page.get_by_label("Find a series").fill("onerror")
    page.get_by_role("button", name=MARKUP).click()
    expect(page.get_by_role("img", name=f"forecast of {TARGET}: {MARKUP}")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV", exact=True).click()
    assert list(pd.read_csv(download.value.path())["store"]) == [MARKUP] * 13

    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 26)")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 375)


def test_compare_promote_and_roll_back_by_keyboard(page, sqlite_service, checkpoint):
    name = new_name()
    model = sqlite_service.add_versions(checkpoint, 27, name)
    sqlite_service.http.put(f"{model}/aliases/champion", json={"version": 1}).raise_for_status()
    page.goto(sqlite_service.url)
    page.get_by_role("link", name=name).press("Enter")
    expect(
        page.get_by_role("heading", name="Versions")
    ).to_be_visible()  # the list of models has that button too
    page.get_by_role("button", name="Show more").press("Enter")
    for number in (1, 27):
        page.get_by_label(f"Compare version {number}", exact=True).press("Space")
    page.get_by_role("button", name="Compare the two").press("Enter")
    expect(page.get_by_role("heading", name="Versions 1 and 27")).to_be_visible()
    page.get_by_role("button", name="Promote version 27").press("Enter")
    expect(page.get_by_role("button", name="Promote version 1 ")).to_be_visible()
    assert sqlite_service.http.get(model).json()["aliases"] == {"champion": 27}

    page.get_by_role("link", name=name).press("Enter")
    page.get_by_role("button", name="Roll back to version 1").press("Enter")
    expect(page.get_by_role("button", name="Promote version 27")).to_be_visible()
    assert sqlite_service.http.get(model).json()["aliases"] == {"champion": 1}


def test_a_running_job_draws_its_curves_and_can_be_cancelled(page, sqlite_service):
    name, endless = new_name(), {"training": {"epochs": 10**6, "patience": 10**6}}
    job = sqlite_service.submit(name, sales(), QUICK_SPEC | endless).json()
    try:
        page.goto(f"{sqlite_service.url}/#/jobs")
        page.get_by_role("link", name=name).click()
        expect(page.get_by_role("img", name="loss by epoch").locator("canvas")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("It made no version")).to_be_visible()
    finally:
        sqlite_service.http.post(f"/v1/jobs/{job['id']}/cancel")


def test_only_versions_scored_on_different_rows_bring_a_warning(page, sqlite_service):
    name = new_name()
    for frame, kind in ((sales(), "linear"), (sales(), "boosting"), (sales().iloc[:-30], "linear")):
        sqlite_service.train(frame, {"target": "units", "estimator": {"kind": kind}}, name)
    for other, warnings in ((2, 0), (3, 1)):
        page.goto(f"{sqlite_service.url}/#/models/{name}/compare/1/{other}")
        expect(page.get_by_role("heading", name=f"Versions 1 and {other}")).to_be_visible()
        expect(page.get_by_text("scored on different rows")).to_have_count(warnings)


def test_a_search_tells_its_trials_apart_and_draws_no_curve_of_one_point(page, sqlite_service):
    name, spec = new_name(), {"target": "units", "kinds": ["linear"], "trials": 2}
    job = sqlite_service.wait(sqlite_service.submit(name, sales(), spec, "search").json())
    with page.expect_response(re.compile("/events")):
        page.goto(f"{sqlite_service.url}/#/jobs/{job['id']}")
    expect(page.get_by_role("cell", name="defaults")).to_have_count(1)
    expect(page.get_by_role("cell", name="=")).to_have_count(1)
    expect(page.get_by_role("heading", name="Loss by epoch")).to_be_hidden()
    page.get_by_role("link", name="Open version 1").click()
    expect(page.get_by_role("img", name="Predicted against actual")).to_be_visible()
    expect(page.get_by_role("heading", name="Loss by epoch")).to_be_hidden()


def test_an_ambiguous_file_is_settled_with_an_option(page, sqlite_service, tmp_path):
    page.refusals += [404, 422]
    (tmp_path / "days.csv").write_text("day,y\n01/02/2026,1\n05/03/2026,2\n")
    page.goto(f"{sqlite_service.url}/#/train")
    page.get_by_label("File").set_input_files(tmp_path / "days.csv")
    expect(page.get_by_role("alert")).to_contain_text("date_order")
    page.get_by_label("Dates").select_option("dmy")
    expect(page.get_by_role("cell", name="2026-02-01, 2026-03-05")).to_be_visible()
    page.goto(f"{sqlite_service.url}/#/models/absent")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_it_asks_for_a_key(page, start_service, sqlite_url):
    page.refusals += [401]
    key = run_leadtime(sqlite_url, "keys", "create", "ana", "--role", "admin").stdout.strip()
    page.goto(start_service(sqlite_url, "--workers", "0").url)
    for attempt, outcome in (("wrong", "That key was refused"), (key, "No models yet")):
        expect(page.get_by_label("Admin key")).to_be_focused()
        page.keyboard.type(f"{attempt}\n")
        expect(page.get_by_text(outcome)).to_be_visible()
    page.get_by_role("button", name="Forget key").click()
    expect(page).to_have_title(re.compile("needs a key"))
