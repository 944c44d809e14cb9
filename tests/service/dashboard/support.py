"""A small chain's weekly sales, and what the browser tests share."""

import numpy as np
import pandas as pd

MARKUP = '<img src=x onerror="alert(1)">'
WEEKS = pd.date_range("2024-01-01", periods=50, freq="W-MON")
TRAINED_WEEKS, HORIZON = 40, 4
SPEC = {
    "target": "units",
    "series": ["store", "item"],
    "horizon": HORIZON,
    "known_future": ["price"],
    "static": ["region"],
    "groups": [[], ["region"]],
    "estimator": {"kind": "linear"},
}
# Charts are drawn on a canvas, so this is how a test reads their axes.
RECORD_CANVAS_TEXT = """
    window.canvasText = [];
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        window.canvasText.push([String(text), x, y]);
        fillText.call(this, text, x, y);
    };
"""


def chain(weeks=slice(TRAINED_WEEKS), stores=56):
    """More series than one page lists. A price lower by 1 sells 40 more."""
    names = [*(f"S{number:03}" for number in range(1, stores)), MARKUP]
    levels = [names, ["SKU001", "SKU057"], WEEKS]
    frame = pd.MultiIndex.from_product(levels, names=["store", "item", "week"]).to_frame(index=False)
    random = np.random.default_rng(0)
    price = random.choice([5.0, 5.0, 5.0, 4.0], len(frame))
    frame = frame.assign(
        region=np.where(frame["store"].isin(names[:2]), "north", "south"),
        price=price,
        units=(100 + 40 * (5 - price) + random.normal(0, 3, len(frame))).round().astype(int),
    )
    return frame[frame["week"].isin(WEEKS[weeks])]


def plan(price, weeks=slice(TRAINED_WEEKS, None), stores=56):
    return chain(weeks, stores).drop(columns=["units", "region"]).assign(price=price)


def choose(page, label, path, frame=None):
    """Picks the file as a user does, after saving the frame under its name."""
    if frame is not None:
        frame.to_csv(path, index=False)
    page.get_by_label(label).set_input_files(path)


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label, exact=True).click()
    return pd.read_csv(download.value.path())


def column(page, table, header):
    """The texts under a header, once the page has settled."""
    grid = page.get_by_role("table", name=table)
    grid.wait_for()
    page.locator("[aria-busy=true]").first.wait_for(state="detached")
    return grid.locator(f'td[data-label="{header}"]').all_inner_texts()


def numbers(page, table, header):
    return [float(text.replace(",", "")) for text in column(page, table, header)]
