"""Every bash and python block of a page runs, in order, against a new service. The guides share one."""

import re
import runpy

import pytest

from tests.support.pages import BLOCK, GUIDES, ROOT, run, sources

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNABLE = [page for page in PAGES if {"bash", "python"} & dict(BLOCK.findall(page.read_text())).keys()]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_examples_run(page, start_service, sqlite_url, tmp_path):
    service = start_service(sqlite_url)
    run(page, service, tmp_path)
    assert service.http.get("/v1/jobs?status=failed").json()["items"] == []


def verdicts(text):
    return re.findall(r"^(Beats every baseline|Does not|Shows no skill)", text, re.MULTILINE)


def test_the_guides_run_and_reach_their_verdicts(start_service, sqlite_url, tmp_path):
    service = start_service(sqlite_url, env=sources(tmp_path))
    printed = {guide.stem: "".join(run(guide, service, tmp_path / guide.stem)) for guide in GUIDES}

    assert verdicts(printed["orders"])[0] == verdicts(printed["load"])[0] == "Beats every baseline"
    assert [verdict == "Beats every baseline" for verdict in verdicts(printed["returns"])] == [False, True]
    assert "Retrained, and promoted" in printed["production"]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_page_of_options_is_current():
    writer = runpy.run_path(str(ROOT / "docs" / "write_options.py"))
    assert writer["PAGE"].read_text() == writer["page"](), "Run `make docs`."
