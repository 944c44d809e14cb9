"""Runs the README and the guides, puts what they print into their text blocks, and takes the pictures again.

A text block keeps its choice of lines: each is replaced by the next printed line that is like it.
"""

import json
import re
import shutil
import tempfile
import textwrap
from difflib import SequenceMatcher
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from tests.support.pages import BLOCK, GUIDES, ROOT, run, sources
from tests.support.processes import Service, run_leadtime

_LEAST_LIKENESS = 0.6
_WIDTH = 116
_WRAPPED = re.compile(r"^((?:\S+ ){12,}\S*[^.\s])\n", re.MULTILINE)  # words, and no full stop
_CUT = "…"
_CHANGE = json.dumps([{"store": "centre", "week": "2027-02-08", "price": 3.9}])
_PAST = "Past forecasts and what happened"
# Each picture's address, and its card, or else the height of the page to keep.
_PICTURES: dict[str, tuple[str, str | int]] = {
    "images/forecast": (f'models/demand/forecast?series=["centre"]&changes={_CHANGE}', 1230),
    "images/overview": ("models/drill", 1065),
    "images/train": ("train/chain", 1545),
    "guides/images/orders": ('models/chain/forecast?series=["centre","coffee"]', "units: centre · coffee"),
    "guides/images/load": ("models/load", "Latest forecast"),
    "guides/images/returns": ("jobs/{backtest}", "Predictions and what happened"),
    "guides/images/production": ('models/drill/accuracy?series=["market"]', _PAST),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        service = Service(folder, f"sqlite:///{folder}/leadtime.db", env=sources(folder)).wait_until_ready()
        try:
            for page in (ROOT / "README.md", *GUIDES):
                _rewrite(page, run(page, service, folder / page.stem))
            _take_pictures(service, folder)
        finally:
            service.kill()


def _rewrite(page: Path, printed: list[str]) -> None:
    outputs = iter(printed)

    def block(match: re.Match[str]) -> str:
        return f"```text\n{_chosen(match[2], next(outputs))}```" if match[1] == "text" else match[0]

    page.write_text(BLOCK.sub(block, page.read_text()))


def _chosen(shown: str, printed: str) -> str:
    lines = iter(re.sub(r"\b([0-9a-f]{8})[0-9a-f]{24}\b", rf"\1{_CUT}", printed).splitlines())
    chosen = ""
    for old in _WRAPPED.sub(r"\1 ", shown).splitlines():
        new = old if old in ("", _CUT) else next((line for line in lines if _are_alike(old, line)), None)
        if new is None:
            raise SystemExit(f"Nothing like this line was printed, so edit it by hand:\n{old}\n\n{printed}")
        is_long_sentence = len(new) > _WIDTH and new.endswith(".")
        chosen += (textwrap.fill(new, _WIDTH) if is_long_sentence else new.rstrip()) + "\n"
    return chosen


def _are_alike(*lines: str) -> bool:
    old, new = (re.sub(r"─+", "─", re.sub(r"[-+]?\d[\d.,]*", "0", line)).split() for line in lines)
    return SequenceMatcher(None, old, new).ratio() >= _LEAST_LIKENESS


def _take_pictures(service: Service, folder: Path) -> None:
    key = run_leadtime(service.database_url, "keys", "create", "pictures", "--role", "admin").stdout.strip()
    service.http.headers["Authorization"] = f"Bearer {key}"
    plan = (folder / "README" / "future.csv").read_bytes()
    service.http.put("/v1/models/demand/plan", files={"file": plan}).raise_for_status()
    jobs = service.http.get("/v1/jobs", params={"model": "study"}).json()["items"]
    backtest = next(job["id"] for job in jobs if job["kind"] == "backtest")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (address, part) in _PICTURES.items():
            page = browser.new_page(
                viewport={"width": 1100, "height": part if isinstance(part, int) else 900}
            )
            page.add_init_script(f"sessionStorage.setItem('leadtime-key', '{key}')")
            page.goto(f"{service.url}/#/{address.replace('{backtest}', backtest)}")
            _settle(page)
            subject = page if isinstance(part, int) else page.get_by_role("region", name=part)
            subject.screenshot(path=ROOT / "docs" / f"{name}.png")


def _settle(page: Page) -> None:
    page.locator("canvas").first.wait_for()
    page.wait_for_load_state("networkidle")
    page.wait_for_function("() => !document.querySelector('[aria-busy=true], .loading')")


if __name__ == "__main__":
    main()
