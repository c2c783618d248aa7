"""The evaluation report, as text and in a real browser."""

from dataclasses import replace
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import pytest
from browser import PHONE, open_page, page_size_wh
from scoring import save_dataset, square
from scripted import ScriptedDetector

from synth.recipe import load_recipe
from train.evaluation.evaluator import evaluate_detector

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "loosely_labelled_" * 5, *(f"class {n}" for n in range(20)), "weakest"]


@pytest.fixture
def evaluation():
    """The last class has 15 misses, the second a loose find, and the first a false alarm."""
    right = [square(10 + 35 * index, index) for index in range(len(NAMES))]
    missed = [square(10 + 35 * n, len(NAMES) - 1, top=60) for n in range(15)]
    found = [replace(label, score=0.9) for label in right]
    found += [square(600, 1, 0.95, top=60), square(800, 0, 0.7, top=60)]
    labels = [*right, *missed, square(600, 1, side=50, top=60)]
    data = save_dataset("my photos", NAMES, labels, size_wh=(900, 120))
    return evaluate_detector(data, ScriptedDetector(NAMES, [found]), "scores")


def test_the_report_stands_alone_and_keeps_names_as_text(evaluation):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page := Path("scores/report.html").read_text(encoding="utf-8"))
    assert page == evaluation._repr_html_()
    assert SCRIPT in texts
    assert {"img", "polyline", "table"} <= {tag for tag, _ in tags}
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert all(attributes["src"].startswith("data:") for tag, attributes in tags if tag == "img")
    places = {f"#{attributes['id']}" for _, attributes in tags if "id" in attributes}
    assert {attributes["href"] for tag, attributes in tags if tag == "a"} <= places


@pytest.mark.parametrize("found", [[], [square(10, 0, 0.9)]])
def test_a_model_that_finds_nothing_or_everything_gets_a_report(found):
    data = save_dataset("data", ["a"], [square(10)])
    report = evaluate_detector(data, ScriptedDetector(["a"], [found])).report
    assert ("improved.toml" in report, "no errors" in report) == (not found, bool(found))


@pytest.mark.slow
def test_on_a_phone_it_leads_from_the_weakest_class_to_a_remedy(evaluation):
    with open_page("scores/report.html", PHONE) as page:
        width, height = page_size_wh(page)
        assert width == PHONE[0]
        assert height < 7000
        heading = page.inner_text("dl")
        assert all(part in heading for part in ("model", "my photos", str(date.today().year)))

        weakest = page.locator("#weakest")
        assert weakest.locator("h2").inner_text() == "Weakest class: weakest"
        assert weakest.locator("h3").inner_text() == "Misses: the worst 12 of 15"
        assert "15 misses of weakest" in weakest.locator("li").inner_text()
        assert weakest.locator("img").first.bounding_box()["y"] < PHONE[1]

        weakest.get_by_role("link", name="recipe").click()
        assert 0 < page.locator("pre.recipe").bounding_box()["y"] < PHONE[1]
        Path("improved.toml").write_text(page.inner_text("pre.recipe"))
        assert load_recipe("improved.toml") != load_recipe()
        assert "decal evaluate 'my photos'" in page.inner_text("pre.commands")

        page.locator("nav").get_by_role("link", name="Classes").click()
        page.locator("table.classes").get_by_role("link", name=NAMES[1]).click()
        opened = page.locator("details[open]")
        nav = page.locator("nav").bounding_box()
        assert opened.locator("summary").bounding_box()["y"] >= nav["y"] + nav["height"]
        assert opened.locator("h3").inner_text() == "Right finds in a loose box: 1"
        label, detection = (opened.locator(f"rect.{kind}") for kind in ("label", "detection"))
        assert label.bounding_box()["width"] > 1.3 * detection.bounding_box()["width"]
        assert opened.locator("span.label").inner_text() == f"label: {NAMES[1]}"
        assert opened.locator("span.detection").inner_text() == f"detection: {NAMES[1]} 0.95"
        assert page_size_wh(page)[0] == PHONE[0]

        curve = page.locator(".curves svg").first
        assert curve.locator("text").all_text_contents().count("0.5") == 2
        recall = float(curve.locator("circle").get_attribute("cx")) / 100
        assert recall == pytest.approx(evaluation.analysis.recall, abs=0.001)
