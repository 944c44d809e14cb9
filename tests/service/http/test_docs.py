import re

from playwright.sync_api import expect

from tests.support.processes import new_name
from tests.support.sales import sales


def test_the_page_runs_a_call_with_nothing_from_elsewhere(browser, sqlite_service):
    page, errors, fetched = browser.new_page(), [], []
    page.set_default_timeout(90_000)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{sqlite_service.url}/docs")

    page.get_by_role("button", name="Authorize").first.click()
    page.get_by_label("auth-bearer-value").fill("lt_example")
    page.get_by_label("Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.locator(".opblock-post .opblock-summary-control").first.click()
    with page.expect_response(f"{sqlite_service.url}/v1/datasets*") as call:
        page.get_by_role("button", name="Execute").click()

    assert call.value.status == 201
    assert call.value.request.headers["authorization"] == "Bearer lt_example"
    expect(page.locator(".live-responses-table")).to_contain_text('"rows": 80')
    assert errors == []
    assert [url for url in fetched if not url.startswith((sqlite_service.url, "data:"))] == []


def test_the_series_example_is_short_and_forms_run_as_they_stand(browser, sqlite_service):
    page, name = browser.new_page(), new_name()
    page.set_default_timeout(90_000)
    page.goto(f"{sqlite_service.url}/docs")

    def opened(operation):
        block = page.locator(f".opblock[id$='-{operation}']")
        block.locator(".opblock-summary-control").click()
        block.get_by_placeholder("name").fill(name)
        return block

    def executed(block):
        with page.expect_response(f"{sqlite_service.url}/v1/models/{name}/*") as call:
            block.get_by_role("button", name="Execute").click()
        assert call.value.ok, call.value.text()
        return call.value.json()

    train = opened("train")
    train.locator(".examples-select select").first.select_option("series")
    expect(train.locator("textarea")).to_have_value(re.compile("horizon"))
    assert len(train.locator("textarea").input_value().splitlines()) < 25
    assert sqlite_service.wait(executed(train))["status"] == "succeeded"

    forecast = opened("forecast")
    forecast.get_by_label("Request content type").select_option("multipart/form-data")
    assert len(executed(forecast)["forecast"]["data"]) == 8

    train.get_by_label("Request content type").select_option("multipart/form-data")
    file = {"name": "sales.csv", "mimeType": "text/csv", "buffer": sales().to_csv(index=False).encode()}
    train.locator("input[type=file]").set_input_files(file)
    job = executed(train)
    sqlite_service.http.post(f"/v1/jobs/{job['id']}/cancel")
