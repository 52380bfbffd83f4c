"""The page as a reader gets it."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

pytestmark = pytest.mark.slow

OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def test_the_page_is_whole_linked_and_legible_on_a_laptop_and_a_phone(results, browser):
    marked = {"outside_data": True, "supervision": "none"}
    best = results.add(
        "net", 6, conditions=marked, name="A_network_with_a_long_name_" * 3, command="vfbench a=1"
    )
    for noise in (1, 2):
        results.add(f"m{noise}", 2, noise=noise, timings={}, figures={"template_bytes": 0})
    results.add("broken", status="failed", reason="x" * 300)
    (best / "faces").mkdir()
    (best / "faces/errors.html").write_text("<title>The errors</title>")
    address = (results.report().folder / "index.html").as_uri()

    for width in (1440, 400):
        page, requests = browser.new_page(viewport={"width": width, "height": 900}), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto(address)
        assert page.evaluate(OVERFLOW) <= 0

        ranking, roc = page.locator(".ranking").bounding_box(), page.locator("img:visible").bounding_box()
        assert ranking["y"] + ranking["height"] < roc["y"]
        points = page.locator(".points:visible").bounding_box()
        if width > 820:
            assert roc["x"] + roc["width"] <= points["x"]
            assert points["y"] < roc["y"] + roc["height"]
        else:
            assert roc["width"] > 0.75 * width
        # Its text is not shrunk.
        assert roc["width"] > 0.75 * page.locator("img:visible").evaluate("image => image.naturalWidth") > 0
        tie = page.locator(".ranking tbody").nth(1).get_by_role("cell", name="3", exact=True)
        for cell in (page.locator(".ranking .mark"), page.locator(".main").first, tie):
            box = cell.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= width
        assert not page.get_by_text("no difference shown").first.is_visible()

        command = page.get_by_text("vfbench a=1")
        assert not command.is_visible()
        page.locator(".ranking summary").first.click()
        assert command.is_visible()
        assert page.get_by_text(f"vfbench groups results/runs/{best.name}").is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.evaluate(OVERFLOW) <= 0
        assert [url for url in requests if not url.startswith("data:")] == [address]

    links = [urlsplit(link) for link in page.evaluate("[...document.links].map(link => link.href)")]
    files = {Path(url2pathname(link.path)) for link in links}
    assert [file for file in files if not file.exists()] == []
    assert files >= {best, *results.root.glob("report/*/*")}
    assert all(page.locator(f"[id='{link.fragment}']").count() == 1 for link in links if link.fragment)
    page.get_by_role("link", name="faces/errors.html").click()
    page.wait_for_url("**/errors.html")
    assert page.title() == "The errors"


def test_the_first_screen_answers_for_every_board_and_links_to_it(results, no_charts, browser):
    results.add("alone", dataset="a_first_by_name")
    for dataset, skills in (("clear", (5, 1, 0.5)), ("close", (2.2, 2))):
        for noise, skill in enumerate(skills):
            results.add(f"{dataset}{noise}", skill, noise=noise, dataset=dataset)
    address = (results.report().folder / "index.html").as_uri()
    for width, height in ((1280, 720), (390, 700)):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto(address)
        answers = page.locator(".summary li").all()
        clear, close, alone = (answer.inner_text() for answer in answers)
        assert "clear0 leads" in clear
        assert "points ahead of clear1" in clear
        assert "The lead is real" in clear
        assert "may be chance" in close
        assert "alone is the only run" in alone
        for answer in answers:
            box = answer.bounding_box()
            assert box["y"] + box["height"] <= height
            assert box["x"] + box["width"] <= width
        links = [(answer.get_by_role("link"), answer.get_by_role("link").inner_text()) for answer in answers]
        links.append((page.get_by_role("link", name="Make a table for a paper"), "A table for a paper"))
        for link, title in links:
            link.click()
            heading = page.locator(":target h2")
            assert heading.inner_text() == title
            assert -1 <= heading.bounding_box()["y"] < height


def test_a_long_ranking_folds_after_its_first_block(results, no_charts, browser):
    for blur in range(9):
        for method in "ab":
            results.add(method, probe={"blur": blur} if blur else None, shape={"folds": 1})
    page = browser.new_page()
    page.goto((results.report().folder / "index.html").as_uri())
    assert page.locator(".run:visible").count() == 2
    page.get_by_text("All 18 runs").click()
    assert page.locator(".run:visible").count() == 18
