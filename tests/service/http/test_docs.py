from playwright.sync_api import expect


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
