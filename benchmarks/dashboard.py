"""How long the dashboard's pages take to show their numbers, on a model of many series.

Run it against a keyless service: python -m benchmarks.dashboard http://127.0.0.1:8000
The model is trained on the first run, and kept for later ones.
"""

import argparse
import shutil

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from leadtime.client import Client

MODEL = "many-series"
WEEKS, TRAINED, HORIZON = pd.date_range("2024-01-01", periods=40, freq="W-MON"), 30, 4
SERIES = 'series=["S055","SKU057"]'
# Each page, and its main chart or table. A page is complete once nothing on it is loading.
PAGES = {
    "Overview": ("", "canvas"),
    "Forecast of a series": (f"/forecast?{SERIES}", "canvas"),
    "With a changed price": (
        f'/forecast?{SERIES}&changes=[{{"store":"S055","item":"SKU057","week":"2024-08-12","price":3}}]',
        "canvas",
    ),
    "Forecast of a store": ('/forecast?by=["store"]&group=["S055"]', "canvas"),
    "Forecast of the total": ("/forecast?by=[]&group=[]", "canvas"),
    "Orders": ("/orders", "tbody tr"),
    "Accuracy": ("/accuracy", "canvas"),
    "Data": ("/data", "tbody tr"),
    "Versions": ("/versions", "tbody tr"),
    "Report": ("/versions/1", "canvas"),
}
VISIT = """async ([hash, selector]) => {
    const frame = () => new Promise(requestAnimationFrame);
    location.hash = "#/nowhere";
    while (!document.querySelector(".empty")) await frame();
    const start = performance.now();
    location.hash = hash;
    async function until(isThere) {
        do await frame();
        while (!isThere());
        return (performance.now() - start) / 1000;
    }
    const shown = await until(() => document.querySelector(`main ${selector}`));
    return [shown, await until(() => !document.querySelector("[aria-busy=true]"))];
}"""


def set_up(client: Client, stores: int, items: int) -> None:
    levels = [[f"S{n:03}" for n in range(stores)], [f"SKU{n:03}" for n in range(items)], WEEKS]
    rows = pd.MultiIndex.from_product(levels, names=["store", "item", "week"]).to_frame(index=False)
    random = np.random.default_rng(0)
    rows["price"] = random.choice([5.0, 5.0, 5.0, 4.0], len(rows))
    rows["units"] = random.poisson(20 + 10 * (5 - rows["price"]))
    is_past = rows["week"] < WEEKS[TRAINED]
    spec = {"target": "units", "series": ["store", "item"], "horizon": HORIZON, "known_future": ["price"]}
    client.train(MODEL, rows[is_past], **spec, groups=[[], ["store"]], training={"max_seconds": 20})
    client.set_plan(MODEL, rows[~is_past].drop(columns="units"))
    client.issue(MODEL)
    client.post_actuals(MODEL, rows[rows["week"].isin(WEEKS[TRAINED : TRAINED + 2])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("--visits", type=int, default=3, help="After the first. With 0, only set up.")
    arguments = parser.parse_args()
    client = Client(arguments.url, progress=False)
    if MODEL not in [model["name"] for model in client.models()]:
        set_up(client, stores=100, items=300)
    if not arguments.visits:
        return
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(arguments.url)
        print(
            "| Page | First visit: shown, s | complete | Later (median): shown | complete |\n"
            + "|---" * 5
            + "|"
        )
        for name, (route, selector) in PAGES.items():
            visit = [f"#/models/{MODEL}{route}", selector]
            first, *later = (page.evaluate(VISIT, visit) for _ in range(1 + arguments.visits))
            print("|", name, *(f"| {one:.2f}" for one in (*first, *np.median(later, 0))), "|", flush=True)


if __name__ == "__main__":
    main()
