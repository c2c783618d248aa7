"""index.html, opened from the disk in Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene
from browser import DESKTOP, PHONE, open_page, page_size_wh
from PIL import Image
from playwright.sync_api import expect
from reviews import clip, judged, photo, press, red_photos, save, wait_for_picture
from support import read_json

from decal import load_dataset, predict_files
from decal.results.page.document import read_content

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)
ODD_CLASS = "</script><img src=x onerror=alert(1)>\"'&amp;"
ODD_FILE = '<b>50% #1? "it\'s" %41 ü' + "long" * 20 + ".png"


def start_review(page):
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".card").first).to_be_visible()


def card(page, file):
    return page.locator(".card", has=page.get_by_title(file, exact=True))


@pytest.mark.parametrize("size_wh", [DESKTOP, PHONE])
def test_the_summary_leads_to_every_picture_and_moment(size_wh):
    photo(f"in/#dir?/{ODD_FILE}", RED, BLUE)
    photo("in/blank.png")
    clip("in/100% clip #2.mp4")
    first, second = Image.fromarray(scene()), Image.fromarray(scene((RED, BOX)))
    first.save("in/scan.pdf", save_all=True, append_images=[second], resolution=120)
    Path("in/<i>broken.jpg").write_text("no picture")
    predict_files("in", blob_detector([ODD_CLASS, "__proto__"]), "out")
    Path("out").rename("handed over #1")
    shutil.rmtree("in")

    with open_page("handed over #1/index.html", size_wh) as page:
        rows = [row.split() for row in page.locator("#totals tbody tr").all_inner_texts()]
        assert rows[0] == [*ODD_CLASS.split(), "3", "3", "1.5", "s"]
        assert rows[1] == ["__proto__", "2", "2", "1.5", "s"]
        assert page.locator("#no-hit li").all_inner_texts() == ["blank.png", "scan.pdf, page 1"]
        expect(page.locator("#unread bdi")).to_have_text("<i>broken.jpg")

        for place in (f"#dir?/{ODD_FILE}", "scan.pdf, page 2"):
            tile = page.locator("#class-0").get_by_title(place, exact=True)
            wait_for_picture(page, tile.locator("img"))
            tile.click()
            expect(page.locator("dialog[open] header bdi")).to_have_text(place)
            wait_for_picture(page, page.locator(".stage img"))
            press(page, "Escape")

        page.locator(".lane").get_by_label("0:01.5 to 0:03.0").click()
        page.wait_for_function(
            "v => v.readyState > 1 && Math.abs(v.currentTime - 1.5) < 0.01",
            arg=page.locator(".player video").element_handle(),
        )
        assert page_size_wh(page)[0] == size_wh[0]

        start_review(page)
        expect(page.locator(".reference h2")).to_have_text(ODD_CLASS)
        assert page_size_wh(page)[0] == size_wh[0]
        page.locator('.card [title*="clip #2.mp4, at"]').click()
        page.wait_for_function(
            "v => v.readyState > 1 && v.currentTime > 0.5 && v.currentTime < 2",
            arg=page.locator(".stage video").element_handle(),
        )
        page.locator("dialog[open]").get_by_text("Reject").click()
        press(page, "Escape")
        samples = load_dataset(save(page)).samples
    (frame,) = (one for one in samples if any(a.review == "rejected" for a in one.annotations))
    assert frame.path.name == "100% clip #2.mp4" and 0.5 <= frame.time < 2


def test_a_review_by_keys_is_the_predictions_with_verdicts():
    red_photos("in", [170, 200, 220, 250])
    photo("in/blue.png", BLUE)
    predict_files("in", blob_detector(), "out")
    with open_page("out/index.html") as page:
        start_review(page)
        expect(page.locator(".hint")).to_contain_text("--threshold 0.25")
        press(page, "x a a u n b Enter ArrowLeft Enter")
        expect(page.locator("dialog[open] header bdi")).to_have_text("220-2.png")
        press(page, "Escape")
        page.reload()
        expect(page.locator(".progress")).to_have_text("3 of 5 judged")
        press(page, "Shift+A")
        expect(page.locator(".reference h2")).to_have_text("blue")
        path = save(page)
    assert judged(path) == [
        ("170-0.png", "red", "rejected"),
        ("200-1.png", "red", "accepted"),
        ("220-2.png", "blue", "accepted"),
        ("250-3.png", "red", "accepted"),
    ]
    review = read_json(path)
    review["annotations"][2]["category_id"] = 1
    for annotation in review["annotations"]:
        annotation.pop("review", None)
    assert review == read_json("out/predictions.json")
    assert all(sample.path.parent.name == "in" for sample in load_dataset(path).samples)


def test_taps_on_a_phone_give_a_weighted_precision():
    red_photos("in", [170, 170, *[250] * 8])
    predict_files("in", blob_detector(), "out")
    with open_page("out/index.html", PHONE) as page:
        start_review(page)
        card(page, "170-0.png").get_by_label("Reject").click()
        card(page, "170-1.png").get_by_label("Rename").click()
        page.locator(".options").get_by_text("blue").click()
        card(page, "250-2.png").get_by_label("Accept").click()
        # One of the three is right, but it stands for eight of the ten.
        expect(page.locator(".estimates b")).to_have_text("80%")
        card(page, "250-3.png").get_by_label("Reject").click()
        expect(page.locator(".estimates b")).to_have_text("40%")
        page.get_by_role("button", name="Undo").click()
        page.get_by_text("Accept the other 7").click()
        expect(page.locator(".estimates p")).to_have_text("This class80%")
        expect(page.locator(".pager")).to_contain_text("All are judged")
        assert ("170-1.png", "blue", "accepted") in judged(save(page))


def test_judgements_keep_to_their_folder_and_their_photos():
    red_photos("in", [170, 200, 250])
    shutil.copy("in/170-0.png", "in/copy.png")
    for out in ("out", "other"):
        predict_files("in", blob_detector(), out)
    with open_page("out/index.html") as page:

        def visit(folder):
            page.goto(Path(folder, "index.html").absolute().as_uri())
            start_review(page)

        start_review(page)
        for file in ("copy.png", "200-1.png", "250-2.png"):
            card(page, file).get_by_label("Reject").click()
        first = save(page, "first.json")

        photo("in/0 new.png", RED, BLUE)
        photo("in/200-1.png", (200, 0, 0), seed=9)  # Another photo, with the same box and score.
        predict_files("in", blob_detector(), "out", threshold=0.3)
        page.get_by_text("Save review.json").click()
        expect(page.locator(".message")).to_contain_text("The results have changed")
        page.reload()
        kept = [("250-2.png", "red", "rejected"), ("copy.png", "red", "rejected")]
        assert judged(save(page)) == kept

        visit("other")
        expect(page.locator(".progress")).to_have_text("0 of 4 judged")
        page.locator("[type=file]").set_input_files("out/files.csv")
        expect(page.locator(".message")).to_have_text("files.csv is not a review.json.")
        page.locator("[type=file]").set_input_files(first)
        expect(page.locator(".message")).to_have_text("Loaded 3 judgements.")
        assert read_json(save(page)) == read_json(first)

        # A review that lies in the folder is left there, and is part of the next page.
        Path("third").mkdir()
        shutil.copy(first, "third/review.json")
        predict_files("in", blob_detector(), "third")
        visit("third")
        assert judged(save(page)) == kept
        assert Path("third/review.json").read_bytes() == first.read_bytes()


def test_five_thousand_files_are_shown_a_few_at_a_time():
    photo("in/a.png", RED, BLUE)
    predict_files("in", blob_detector(), "out")
    content = read_content(Path("out"))
    (source,), hits = content["sources"], content["hits"]
    content["sources"] = [source | {"name": f"{n:04}.png", "index": n} for n in range(5000)]
    content["hits"] = [hit | {"source": n} for n in range(4000) for hit in hits]
    before, tag, rest = Path("out/index.html").read_text().partition('"application/json">')
    after = rest[rest.index("</script>") :]
    Path("out/index.html").write_text(before + tag + json.dumps(content) + after)
    with open_page("out/index.html", PHONE) as page:
        assert page_size_wh(page)[1] < 3000
        page.get_by_text("12 of 1,000 shown").click()
        expect(page.locator("#no-hit li")).to_have_count(1000)
        page.get_by_label("Find a file by name").fill("3999")
        expect(page.locator(".tile bdi")).to_have_text(["3999.png"] * 2)
        start_review(page)
        press(page, "a " * 13)
        expect(page.locator(".review .chips small")).to_have_text(["12/4000", "1/4000"])


def test_a_search_with_no_hit_has_a_page():
    photo("blank.png")
    predict_files("blank.png", blob_detector(), "out")
    with open_page("out/index.html") as page:
        expect(page.locator("#no-hit li")).to_have_text("blank.png")
        page.get_by_role("link", name="Review").click()
        expect(page.get_by_text("There is nothing to review")).to_be_visible()
        press(page, "a u")
