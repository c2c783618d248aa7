"""The images that are made of a user's photos show no mark without its label."""

import json
from pathlib import Path

import numpy as np
import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene, write_clip
from PIL import Image
from reviews import OTHER_BOX, photo

from decal.data.formats import load_dataset
from decal.imaging.boxes import boxes_of
from decal.imaging.images import open_image
from decal.utils.errors import DecalError
from train import predict_files
from train.data.own_photos import reading
from train.data.own_photos.cuttings import fill_boxes, paint_out
from train.data.own_photos.lessons import FOUND, JUDGED, PASTED, PHOTOS, Lessons, make_lessons
from train.data.own_photos.sources import OwnPhotos
from train.data.own_photos.teacher import Teacher

NAMES = ["red", "blue"]
GREEN, FAINT_RED = (0, 240, 0), (75, 0, 0)


def lessons_of(*unlabelled, review=None, taught=True, **options):
    own = OwnPhotos([load_dataset(review)] if review else [], [], unlabelled)
    teacher = Teacher(blob_detector(), NAMES) if taught else None
    return make_lessons(Path("lessons"), *own.located(None), NAMES, teacher=teacher, **options)


def review_of(source, *verdicts):
    """Search `source`, and give its first detections these verdicts."""
    predict_files(source, blob_detector(), "results")
    coco = json.loads(Path("results/predictions.json").read_bytes())
    for annotation, verdict in zip(coco["annotations"], verdicts, strict=False):
        annotation["review"] = verdict
    Path("review.json").write_text(json.dumps(coco))
    return "review.json"


def unlabelled_pixels(sample, channel):
    """How many pixels outside the labels are clearly of one colour."""
    pixels = open_image(sample.path).astype(int)
    is_coloured = pixels[..., channel] - np.delete(pixels, channel, 2).max(2) > 60
    fill_boxes(is_coloured, boxes_of(sample.annotations), False, 0.3)
    return int(is_coloured.sum())


def classes_in(samples):
    return [label.class_index for sample in samples for label in sample.annotations]


def test_what_is_painted_out_leaves_no_trace():
    known = np.ones((120, 160), bool)
    fill_boxes(known, np.array([BOX]), False)
    assert (paint_out(scene((RED, BOX)), known) == paint_out(scene((BLUE, BOX)), known)).all()


@pytest.mark.parametrize("taught", [True, False])
def test_the_rest_of_a_reviewed_photo_is_never_background(taught):
    Path("photos").mkdir()
    missed = (GREEN, (100, 30, 120, 66))  # Within the cutting's reach.
    Image.fromarray(scene((RED, BOX), missed)).save("photos/a.png")
    Image.fromarray(scene((BLUE, BOX), missed)).save("photos/b.png")
    lessons = lessons_of(review=review_of("photos", "accepted", "rejected"), taught=taught)
    assert set(lessons.sets) == {JUDGED, FOUND, PASTED}
    accepted, rejected = lessons.sets[JUDGED]
    assert (classes_in([accepted]), classes_in([rejected])) == ([0], [])
    assert unlabelled_pixels(accepted, 0) == 0 < unlabelled_pixels(rejected, 2)
    assert not any(unlabelled_pixels(one, 1) for kind in lessons.sets.values() for one in kind)
    assert set(classes_in(lessons.sets[PASTED])) == {0}
    for sample in lessons.sets[PASTED]:
        for left, top, right, bottom in boxes_of(sample.annotations).astype(int):
            red, green, _ = open_image(sample.path)[top:bottom, left:right].mean((0, 1))
            assert red > green + 40


def test_sure_marks_that_a_review_leaves_unjudged_are_cut_out():
    for seed in range(4):
        photo(f"photos/{seed}.png", RED, seed=seed)
    lessons = lessons_of(review=review_of("photos", "accepted"))
    assert (len(lessons.sets[JUDGED]), len(lessons.sets[FOUND])) == (1, 4)
    assert PHOTOS not in lessons.sets


def test_neighbours_are_shown_only_with_their_labels():
    Path("photos").mkdir()
    Image.fromarray(scene((RED, BOX), (BLUE, (94, 30, 142, 66)))).save("photos/a.png")
    for verdicts, classes in ((["accepted"] * 2, 2), (["accepted"], 1)):
        sample = lessons_of(review=review_of("photos", *verdicts)).sets[FOUND][0]
        assert len(sample.annotations) == classes
        assert unlabelled_pixels(sample, 0) == unlabelled_pixels(sample, 2) == 0


def test_pages_and_frames_are_reviewed_too():
    Path("inputs").mkdir()
    pages = [Image.fromarray(scene(*blobs)) for blobs in ([], [(BLUE, BOX)])]
    pages[0].save("inputs/scan.tif", save_all=True, append_images=pages[1:])
    write_clip("inputs/clip.mp4", (scene(*[(RED, BOX)] * (k > 8)) for k in range(20)))
    lessons = lessons_of(review=review_of("inputs", "accepted", "accepted"), taught=False)
    for sample, channel in zip(lessons.sets[JUDGED], (0, 2), strict=True):
        pixels = open_image(sample.path)
        assert pixels[len(pixels) // 2, pixels.shape[1] // 2, channel] > 200


def test_unlabelled_photos_are_labelled_or_painted_out(capsys):
    for seed in range(3):
        photo(f"photos/{seed}.png", RED, seed=seed)
    photo("photos/lone.png", BLUE)
    photo("photos/copy.png", BLUE)
    Path("photos/notes.txt").write_text("No photo.")
    Path("photos/broken.jpg").write_bytes(b"\xff\xd8")
    lessons = lessons_of("photos")
    assert (len(lessons.sets[PHOTOS]), classes_in(lessons.sets[PHOTOS])) == (4, [0, 0, 0])
    assert not any(unlabelled_pixels(one, 2) for one in lessons.sets[PHOTOS])
    assert "broken.jpg" in capsys.readouterr().err
    Path("lessons").rename("moved")
    stored = Lessons.read(Path("moved"))
    assert stored.is_searched
    assert all(sample.path.is_file() for sample in stored.sets[PHOTOS])


@pytest.mark.slow
def test_a_track_speaks_for_its_faint_frames_and_counts_once():
    for seed in range(3):
        photo(f"inputs/{seed}.png", RED, seed=seed)
    colours = [RED] * 20 + [FAINT_RED] * 8 + [RED] * 10
    write_clip("inputs/clip.mp4", (scene((one, BOX), (BLUE, OTHER_BOX)) for one in colours))
    pictures = lessons_of("inputs").sets[PHOTOS]
    assert len(pictures) >= 8
    assert classes_in(pictures) == [0] * len(pictures)
    assert min(open_image(one.path)[48, 64, 0] for one in pictures) < 100


def test_huge_inputs_are_bounded_by_count_and_by_time(monkeypatch, capsys):
    for seed in range(5):
        photo(f"photos/{seed}.png", seed=seed)
    assert len(lessons_of("photos", seconds=0).sets[PHOTOS]) == 1
    monkeypatch.setattr(reading, "MOST_PICTURES", 3)
    assert len(lessons_of("photos").sets[PHOTOS]) == 3
    assert capsys.readouterr().out.count("as many as this run has room for") == 2


@pytest.mark.parametrize("suffix", ["pdf", "tif"])
def test_some_pages_of_a_long_document_are_read(suffix, monkeypatch):
    monkeypatch.setattr(reading, "MOST_PICTURES", 4)
    monkeypatch.setattr(reading, "_LONG_SIDE", 160)
    first, *others = (Image.fromarray(scene((RED, BOX), seed=seed)) for seed in range(8))
    first.save(f"long.{suffix}", save_all=True, append_images=others, resolution=150)
    assert classes_in(lessons_of(f"long.{suffix}").sets[PHOTOS]) == [0] * 4


def test_a_source_with_nothing_readable_is_refused():
    Path("notes.txt").write_text("No photo.")
    with pytest.raises(DecalError, match="no readable image"):
        lessons_of("notes.txt")


def test_lost_photos_are_left_out_until_none_is_left(capsys):
    photo("photos/a.png", RED)
    photo("photos/b.png", BLUE)
    review = review_of("photos", "accepted", "accepted")
    photo("photos/a.png", RED, seed=1)
    assert classes_in(lessons_of(review=review, taught=False).sets[JUDGED]) == [1]
    assert "1 of the 2 files" in capsys.readouterr().err
    Path("photos/b.png").unlink()
    with pytest.raises(DecalError, match="Put it in its results folder"):
        lessons_of(review=review)
