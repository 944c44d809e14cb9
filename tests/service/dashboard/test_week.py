"""A model's home, its versions and the week's work, in real Chromium."""

import pandas as pd
from playwright.sync_api import expect

from tests.service.dashboard.support import chain, choose, column, downloaded, plan
from tests.support.processes import new_name

# Whatever reaches past the window's edge, or is cut off by a box that scrolls sideways.
OUT_OF_VIEW = """() => [...document.querySelectorAll("a, button, select, input, td, th, h1")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)
    .concat([...document.querySelectorAll("html, .table")].filter((box) => box.scrollWidth > box.clientWidth)
    .map((box) => box.textContent.slice(0, 80)))"""
DROP = """(zone, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "week.csv"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_a_rollback_reaches_the_version_named_and_never_passes_a_colleague(page, sqlite_service, checkpoint):
    page.refusals += ["status of 409"]
    name, http = new_name(), sqlite_service.http
    model = sqlite_service.add_versions(checkpoint, 4, name)

    def champion():
        return http.get(model).json()["aliases"]["champion"]

    def roll_back(number):
        return page.get_by_role("button", name=f"Roll back to version {number}")

    page.goto(f"{sqlite_service.url}/#/models/{name}/versions")
    for number in (2, 3, 4):
        page.get_by_role("button", name=f"Promote version {number}").press("Enter")
        expect(roll_back(number - 1)).to_be_visible()
    roll_back(3).dblclick(delay=150)
    expect(roll_back(2)).to_be_visible()
    assert champion() == 3
    roll_back(2).click()
    expect(roll_back(1)).to_be_visible()
    assert champion() == 2

    http.put(f"{model}/aliases/champion", json={"version": 4}).raise_for_status()
    roll_back(1).click()
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed the champion")
    expect(roll_back(2)).to_be_visible()
    assert champion() == 4


def test_versions_are_paged_and_compared_by_keyboard(page, sqlite_service, checkpoint):
    name = new_name()
    sqlite_service.add_versions(checkpoint, 26, name)
    page.goto(f"{sqlite_service.url}/#/models/{name}/versions")
    page.get_by_role("button", name="Show more").press("Enter")
    for number in (1, 26):
        page.get_by_label(f"Compare version {number}", exact=True).press("Space")
    page.get_by_role("button", name="Compare the two").press("Enter")
    expect(page.get_by_role("heading", name="Versions 1 and 26")).to_be_visible()
    expect(page.get_by_text("scored on different rows")).to_be_hidden()
    page.goto(f"{sqlite_service.url}/#/models/absent")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_a_long_name_leaves_everything_in_view(page, sqlite_service, own_model):
    http, model = sqlite_service.http, f"/v1/models/{own_model}"
    http.put(f"{model}/plan", files={"file": plan(5).to_csv(index=False)}).raise_for_status()
    job = sqlite_service.wait(http.post(f"{model}/forecasts", json={}).json())
    tabs = ["", "/forecast", "/orders", "/data", "/versions", "/versions/1", "/compare/1/1"]
    routes = [
        "",
        f"jobs?model={own_model}",
        f"jobs/{job['id']}",
        *(f"models/{own_model}{tab}" for tab in tabs),
    ]
    for route in routes:
        page.goto(f"{sqlite_service.url}/#/{route}")
        expect(page.locator("main")).to_contain_text(own_model)
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 700})
            expect(page.locator("[aria-busy=true]")).to_have_count(0)
            page.evaluate("() => new Promise(requestAnimationFrame)")  # the page hears of a resize by then
            assert page.evaluate(OUT_OF_VIEW) == [], (route, width)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 26)")


def test_the_weeks_work_on_postgres_with_two_api_processes(postgres_url, start_service, page, tmp_path):
    service = start_service(postgres_url, "--processes", "2")
    page.goto(service.url)
    page.get_by_role("link", name="Train a model").click()
    choose(page, "Drop a file here", tmp_path / "demand.csv", chain(stores=4))
    page.get_by_label("Steps ahead").fill("4")
    page.get_by_text("More settings").click()
    page.get_by_label("Kind").select_option("linear")
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_role("link", name="See the forecast").click()
    expect(page.get_by_role("img", name="History and forecast")).to_be_visible()

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Add a plan").click()
    choose(page, "Add a plan", tmp_path / "plan.csv", chain(slice(40, None), 4).drop(columns="units"))
    expect(page.get_by_text("One is in place")).to_be_visible()
    page.get_by_label("When").select_option("0 6 1 * *")
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_text("The next run is at")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("group", name="Next run")).to_contain_text("6:00 AM")
    page.get_by_role("button", name="Issue a forecast").click()
    page.get_by_role("link", name="See it").click()
    expect(page.get_by_role("img", name="Latest forecast")).to_be_visible()
    issued = downloaded(page, "Download CSV")

    actuals = chain(slice(40, 42), stores=4).copy()
    actuals.loc[(actuals["store"] == "S002") & (actuals["item"] == "SKU057"), "units"] += 500
    page.locator(".drop").evaluate(DROP, actuals.to_csv(index=False))
    expect(page.get_by_text("16 rows added")).to_be_visible()
    expect(page.get_by_role("group", name="Data end")).to_contain_text("2024-10-14")
    expect(page.get_by_role("status", name="Needs attention")).to_contain_text("since the latest forecast")
    both = actuals.merge(issued.assign(week=pd.to_datetime(issued["week"])), on=["store", "item", "week"])
    wape = (both["units_x"] - both["units_y"]).abs().sum() / both["units_x"].sum()
    expect(page.get_by_role("group", name="Past forecasts")).to_contain_text(f"{wape:.1%} error")

    page.get_by_role("link", name="Accuracy").click()
    expect(page.get_by_role("img", name="Past forecasts of units: S002 · SKU057")).to_be_visible()
    expect(page.get_by_role("list", name="Error by step").get_by_role("listitem")).to_have_count(2)
    assert column(page, "Scores by region", "Region") == ["north", "south"]
    worst = page.get_by_role("table", name="Scores by store · item")
    expect(worst.get_by_role("link").first).to_have_text("S002 · SKU057")
    worst.get_by_role("button", name="MAE").click()
    expect(worst.get_by_role("link").last).to_have_text("S002 · SKU057")

    page.get_by_role("link", name="Data", exact=True).click()
    page.get_by_role("button", name="Take back revision 1").click()
    page.get_by_role("button", name="Yes").click()
    expect(page.get_by_role("table", name="Revisions")).to_be_hidden()
    assert service.http.get("/v1/models/demand").json()["data_end"] == "2024-09-30"
