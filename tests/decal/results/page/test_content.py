"""What a search writes for the page and for a review."""

import base64
import io
import os
from pathlib import Path

import numpy as np
import pytest
from blobs import BLUE, RED, blob_detector
from PIL import Image
from reviews import clip, photo, red_photos
from support import read_json

from decal import load_dataset, predict_files
from decal.data.kept_artwork import KeptArtwork, Variant
from decal.imaging.images import encode_png
from decal.results.page.document import read_content
from decal.utils.fingerprint import fingerprint


def test_each_track_has_a_frame_in_the_predictions():
    clip("in/clip.mp4")
    photo("in/wall.png", RED)
    predictions = predict_files("in", blob_detector(), "out")
    content, coco = read_content(Path("out")), read_json("out/predictions.json")
    assert [(one["hits"], one["files"]) for one in content["classes"]] == [(2, 2), (1, 1)]
    annotations = {one["id"]: one for one in coco["annotations"]}
    for hit in content["hits"]:
        annotation = annotations[hit["id"]]
        image = coco["images"][annotation["image_id"] - 1]
        assert (annotation["bbox"], image.get("time")) == (hit["box"], hit.get("time"))
        assert annotation["segmentation"]
        assert hit.get("start", 0) <= hit.get("time", 0) < hit.get("end", 1)
        crop = np.asarray(Image.open(Path("out", hit["crop"])))
        centre = crop[len(crop) // 2, crop.shape[1] // 2].tolist()
        assert centre == pytest.approx([RED, BLUE][hit["class"]], abs=20)
    times = [image.get("time") for image in coco["images"]]
    for dataset in (predictions, load_dataset(predictions)):
        assert [sample.time for sample in dataset.samples] == times


def test_the_predictions_lead_to_their_files_after_a_move():
    photo("project/photos/a/wall.png", RED)
    predict_files("project/photos", blob_detector(), "project/runs/out")
    Path("project").rename("moved")
    (image,) = read_json("moved/runs/out/predictions.json")["images"]
    path = Path(os.path.normpath(Path("moved/runs/out", image["relative_path"])))
    assert path == Path("moved/photos/a/wall.png")
    assert (
        image["fingerprint"] == fingerprint(path) != fingerprint(Path("moved/runs/out/a/wall.jpg"))
    )


def test_doubtful_hits_come_first_and_every_band_has_a_turn():
    red_photos("in", [250, 250, 250, 170, 170, 120, 200])
    predict_files("in", blob_detector(), "out", threshold=0.3)
    assert [hit["band"] for hit in read_content(Path("out"))["hits"]] == [6, 7, 4, 9, 6, 9, 9]


def test_the_models_artwork_is_shown_and_white_ink_on_dark(capsys):
    photo("a.png", RED, BLUE)
    detector = blob_detector()
    white = Variant(name="white", png=encode_png(np.full((20, 40, 4), 255, np.uint8)))
    Path("model/artwork.json").write_text(KeptArtwork(classes={"red": [white]}).model_dump_json())
    predict_files("a.png", detector, "out")
    red, blue = read_content(Path("out"))["classes"]
    shown = Image.open(io.BytesIO(base64.b64decode(red["artwork"][0].partition(",")[2])))
    assert max(shown.getpixel((1, 1))) < 70 < 230 < min(shown.getpixel((32, 22)))
    assert not blue["artwork"] and Path("out", blue["bestCrop"]).is_file()
    Path("model/artwork.json").write_text("{")
    predict_files("a.png", detector, "out")
    assert "The page shows no artwork" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["{", "[]", '{"annotations": [1]}'])
def test_a_rerun_leaves_even_a_damaged_review(text, capsys):
    photo("in/a.png", RED)
    predict_files("in", blob_detector(), "out")
    Path("out/review.json").write_text(text)
    predict_files("in", blob_detector(), "out", threshold=0.3)
    assert Path("out/review.json").read_text() == text
    assert "is not a review" in capsys.readouterr().err


def test_the_page_shows_no_path_of_this_machine():
    photo("in/a.png", RED)
    Path("in/broken.jpg").write_text("no picture")
    predict_files(Path("in").absolute(), blob_detector(), "out")
    review = (
        Path("out/predictions.json").read_text().replace('"score"', '"review":"accepted","score"')
    )
    Path("out/review.json").write_text(review)
    predict_files(Path("in").absolute(), blob_detector(), "out")
    assert read_content(Path("out"))["review"]["images"][0]["file_name"] == "a.png"
    assert Path.cwd().name not in Path("out/index.html").read_text()
