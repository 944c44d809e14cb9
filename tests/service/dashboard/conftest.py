import pytest

from tests.service.dashboard.support import RECORD_CANVAS_TEXT, SPEC, chain
from tests.support.processes import new_name


@pytest.fixture(scope="module")
def context(browser):
    """One for all of a module's pages, which then share the browser's cache."""
    context = browser.new_context(locale="en-US", timezone_id="America/Los_Angeles")
    context.set_default_timeout(90_000)
    context.add_init_script(RECORD_CANVAS_TEXT)
    return context


@pytest.fixture
def page(context):
    """`page.refusals` lists the failed requests that the test provokes; any other console error fails it."""
    page, errors = context.new_page(), []
    page.refusals = ["status of 404"]  # how the pages learn that there is no plan, schedule or champion
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: errors.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    assert page.locator("main img, main b").count() == 0
    page.close()
    assert [error for error in errors if not any(refusal in error for refusal in page.refusals)] == []


@pytest.fixture(scope="session")
def trained(sqlite_service):
    """The name of a series model that was trained on a day-first export. Leave its champion as it is."""
    name, http = new_name(), sqlite_service.http
    export = chain().to_csv(index=False, date_format="%d/%m/%Y")
    options = {"date_order": "dmy", "missing": "-200"}
    dataset = http.post("/v1/datasets", params=options, files={"file": export}).json()["id"]
    job = http.post(f"/v1/models/{name}/train", json=SPEC | {"table": {"dataset": dataset}}).json()
    assert sqlite_service.wait(job)["status"] == "succeeded"
    return name


@pytest.fixture(scope="session")
def series_checkpoint(sqlite_service, trained):
    return sqlite_service.http.get(f"/v1/models/{trained}/versions/1/checkpoint").content


@pytest.fixture
def own_model(sqlite_service, series_checkpoint):
    """The name of a copy of `trained`, for a test to change. It is as long as a name may be, less one."""
    name = new_name().ljust(63, "x")
    sqlite_service.add_versions(series_checkpoint, name=name)
    return name
