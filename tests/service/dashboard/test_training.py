"""The training form and the jobs, in real Chromium."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.support import MARKUP, SPEC, chain, choose, downloaded
from tests.support.processes import new_name, run_leadtime
from tests.support.sales import QUICK_SPEC, sales

FILE = "Drop a file here"


@pytest.fixture
def form(page, sqlite_service, tmp_path):
    """Opens the form on a small file, under a new name, which it gives."""
    page.goto(f"{sqlite_service.url}/#/train")
    name = new_name()
    choose(page, FILE, tmp_path / f"{name}.csv", chain(stores=3))
    page.get_by_text("More settings").click()
    page.get_by_label("Kind").select_option("linear")
    return name


def jobs_of(service, name):
    return service.http.get("/v1/jobs", params={"model": name}).json()["items"]


def test_roles_are_proposed_and_a_backtest_draws_its_predictions(page, form):
    roles = {"units": "target", "week": "time", "item": "series", "price": "known_future", "region": "static"}
    for name, role in roles.items():
        expect(page.get_by_label(f"Role of {name}")).to_have_value(role)
    expect(page.get_by_label("One step is").locator(":checked")).to_contain_text("a week (Monday)")
    expect(page.get_by_text("6 series, from 2024-01-01 to 2024-09-30")).to_be_visible()
    expect(page.get_by_role("img", name="Preview of").locator("canvas")).to_have_count(4)

    page.get_by_label("Steps ahead").fill("3")
    page.get_by_text("Settings of a backtest").click()
    page.get_by_label("Folds").fill("2")
    page.get_by_role("button", name="Backtest").click()
    page.get_by_role("link", name=f"{MARKUP} · SKU057").click()
    expect(page.get_by_role("img", name=f"Backtest of units: {MARKUP} · SKU057")).to_be_visible()
    assert len(downloaded(page, "Download all predictions")) == 6 * 3 * 2
    page.get_by_role("link", name="Train with these settings").click()
    expect(page.get_by_label("Steps ahead")).to_have_value("3")


def test_other_choices_stay_when_one_changes(page, form):
    page.get_by_label("Role of region").select_option("known_future")
    page.get_by_label("Holidays").fill("DE")
    page.get_by_label("Steps ahead").press("Backspace")
    expect(page.get_by_role("alert")).to_contain_text("Fill in Steps ahead")
    page.get_by_label("Steps ahead").fill("5")
    page.get_by_role("button", name="Predict each row").click()
    page.get_by_role("button", name="Forecast the steps").click()
    page.get_by_text("Reading options").click()
    page.get_by_label("Means empty").fill("4")
    page.get_by_label("Means empty").press("Enter")
    expect(page.get_by_role("row", name="price").locator('[data-label="Empty"]')).not_to_have_text("0")
    page.get_by_label("Type of price").select_option("category")
    expect(page.get_by_label("Type of price")).to_have_value("category")
    kept = {"Role of region": "known_future", "Holidays": "DE", "Steps ahead": "5", "Kind": "linear"}
    for label, value in (kept | {"Role of price": "known_future", "Model name": form}).items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)


def test_training_and_leaving_at_once_makes_one_job_and_says_so(page, form, sqlite_service):
    held = []
    page.route("**/train", lambda route: held.append(route))
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    held.pop().continue_()
    expect(page.get_by_text(f"Training {form} has started")).to_be_visible()
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    assert [sqlite_service.wait(job)["status"] for job in jobs_of(sqlite_service, form)] == ["succeeded"]


def test_pressing_again_after_a_lost_reply_makes_one_job(page, form, sqlite_service):
    page.refusals += ["ERR_FAILED"]
    page.route("**/train", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("safe to try again")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("link", name="Open version 1")).to_be_visible()
    assert len(jobs_of(sqlite_service, form)) == 1


def test_a_new_version_starts_from_the_champions_settings(page, sqlite_service, trained, tmp_path):
    page.goto(f"{sqlite_service.url}/#/models/{trained}")
    page.get_by_role("link", name="Train a new version").click()
    expect(page.get_by_label("Dates")).to_have_value("dmy")
    expect(page.get_by_label("Means empty")).to_have_value("-200")
    page.get_by_role("button", name="Predict each row").click()
    expect(page.get_by_text("another sort of model than the champion")).to_be_visible()
    expect(page.get_by_label("Make it the champion")).to_have_value("never")
    page.get_by_role("button", name="Forecast the steps").click()

    newer = chain(slice(44), stores=3)[["item", "week", "units", "price", "store", "region"]]
    choose(page, FILE, tmp_path / "newer.csv", newer)
    expect(page.get_by_text("6 series, from 2024-01-01 to 2024-10-28")).to_be_visible()
    page.get_by_label("Model name").fill(name := new_name())
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("heading", name=f"Train {name}")).to_be_visible()
    [job] = jobs_of(sqlite_service, name)
    assert {member: job["spec"][member] for member in SPEC} == SPEC


def test_each_refusal_has_a_control_and_a_mended_file_is_read_again(page, sqlite_service, tmp_path):
    page.refusals += ["status of 422"]
    path, alert = tmp_path / "months.csv", page.get_by_role("alert")
    months = pd.date_range("2024-01-01", periods=24, freq="MS").strftime("%d/%m/%Y")
    frame = pd.DataFrame({"month": months, "units": [*np.arange(22), "closed", 9]})
    page.goto(f"{sqlite_service.url}/#/train")
    choose(page, FILE, path, frame)
    expect(alert).to_contain_text("months.csv was not read")
    expect(alert).not_to_contain_text("=")
    page.get_by_role("button", name="Read the day first").click()
    page.get_by_role("button", name="Read “units” as labels").click()
    expect(page.get_by_label("Type of units")).to_have_value("category")
    page.get_by_role("button", name="Stop reading units:category").click()
    page.get_by_role("button", name="Treat “closed” as empty").click()
    expect(page.get_by_text("1 series, from 2024-01-01 to 2025-12-01")).to_be_visible()

    choose(page, FILE, path, frame.iloc[:20])
    expect(page.get_by_text("1 series, from 2024-01-01 to 2025-08-01")).to_be_visible()
    path.write_text("changed on disk, and not chosen again")
    page.get_by_label("Decimal mark").select_option("point")
    page.get_by_label("Holidays").fill("XX")
    page.get_by_role("button", name="Change “Holidays”").click()
    expect(page.get_by_label("Holidays")).to_be_focused()


def test_a_refused_spec_is_mended_with_a_button(page, form):
    page.refusals += ["status of 422"]
    page.get_by_label("Role of item").select_option("input")
    expect(page.get_by_role("alert")).to_contain_text("repeated")
    expect(page.get_by_role("alert")).not_to_contain_text("`")
    page.get_by_role("button", name="Set “Series: store and item”").click()
    expect(page.get_by_text("6 series, from")).to_be_visible()
    page.get_by_label("Role of item").select_option("input")
    page.get_by_role("button", name="Sum them").click()
    expect(page.get_by_text("3 series, from")).to_be_visible()


def test_the_jobs_list_keeps_up_after_a_click_and_a_job_draws_its_curves(page, sqlite_service):
    name, endless = new_name(), {"training": {"epochs": 10**6, "patience": 10**6}}
    jobs = [sqlite_service.submit(name, sales(), QUICK_SPEC | endless).json() for _ in range(2)]
    try:
        page.goto(f"{sqlite_service.url}/#/jobs?model={name}")
        page.get_by_text("Queued", exact=True).locator("visible=true").first.click()
        page.get_by_role("button", name="Cancel").first.focus()
        sqlite_service.http.post(f"/v1/jobs/{jobs[1]['id']}/cancel")
        expect(page.get_by_role("cell", name="Cancelled")).to_be_visible()
        page.get_by_role("link", name=name).last.click()
        expect(page.get_by_role("img", name="loss by epoch").locator("canvas")).to_be_visible()
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("It stored nothing")).to_be_visible()
    finally:
        for job in jobs:
            sqlite_service.http.post(f"/v1/jobs/{job['id']}/cancel")


def test_a_search_tells_its_trials_apart(page, sqlite_service):
    spec = {"target": "units", "kinds": ["linear"], "trials": 2}
    job = sqlite_service.wait(sqlite_service.submit(new_name(), sales(), spec, "search").json())
    page.goto(f"{sqlite_service.url}/#/jobs/{job['id']}")
    expect(page.get_by_role("cell", name="defaults")).to_have_count(1)
    expect(page.get_by_role("cell", name="=")).to_have_count(1)
    page.get_by_role("link", name="Open version 1").click()
    expect(page.get_by_role("img", name="Predicted against actual")).to_be_visible()
    expect(page.get_by_role("heading", name="Loss by epoch")).to_be_hidden()


def test_it_asks_for_a_key_and_says_when_contact_is_lost(sqlite_url, start_service, page):
    page.refusals += ["status of 401", "net::ERR_"]
    key = run_leadtime(sqlite_url, "keys", "create", "ana", "--role", "admin").stdout.strip()
    service = start_service(sqlite_url, "--workers", "0", key=key)
    reply = page.goto(service.url)
    assert "script-src 'self';" in reply.headers["content-security-policy"]
    for attempt, outcome in (("wrong", "That key was refused"), (key, "No models yet")):
        expect(page.get_by_label("Admin key")).to_be_focused()
        page.keyboard.type(f"{attempt}\n")
        expect(page.get_by_text(outcome)).to_be_visible()

    page.goto(f"{service.url}/#/jobs/{service.submit('waits', sales(), QUICK_SPEC).json()['id']}")
    expect(page.get_by_text("Queued")).to_be_visible()
    lost = page.get_by_text("Contact with the service is lost")
    page.route("**/v1/jobs/*", lambda route: route.abort())
    expect(lost).to_be_visible()
    page.unroute("**/v1/jobs/*")
    expect(lost).to_be_hidden()
    service.kill()
    expect(lost).to_be_visible()
    expect(page.get_by_text("Queued")).to_be_hidden()
    page.get_by_role("button", name="Forget key").click()
    assert page.evaluate("sessionStorage.length") == 0
