"""A model's guesses are no labels, and a review's judgements are kept."""

import json
from pathlib import Path

import pytest
from labelled import (
    BOX,
    PHOTO,
    SIZE,
    coco,
    load_set,
    photos,
    write_set,
)

from decal.data.conversion import convert_dataset
from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats import check_images, load_dataset
from decal.data.formats import coco as coco_format
from decal.utils.errors import DecalError


def results(name, *changes, info=None, **beside):
    """Results as the first release wrote them, with one annotation for each of `changes`."""
    photo = write_set(photos("a.jpg"), "project/photos").absolute() / "a.jpg"
    labels = coco(str(photo))
    labels["annotations"] = [labels["annotations"][0] | change for change in changes]
    labels["info"] = {"description": "Made with Decal"} | (info or {})
    return write_set({name: labels} | beside, "project/out")


def scores(folder):
    return [a.score for sample in load_dataset(folder).samples for a in sample.annotations]


SCORED = ({"score": 0.9}, {"score": 0.02})


@pytest.mark.parametrize(
    "options",
    [{"metrics.json": {"threshold": 0.6}}, {"info": {"predictions": True, "threshold": 0.6}}],
)
def test_evaluates_low_scores_are_not_converted(options):
    folder = results("predictions.json", *SCORED, **options)
    assert load_dataset(folder).unreviewed
    assert scores(convert_dataset(folder, "coco", "labels")) == [0.9]
    assert load_dataset("labels").unreviewed


def test_low_scores_with_no_known_threshold_are_refused():
    with pytest.raises(DecalError, match=r"as low as 0\.02"):
        convert_dataset(results("predictions.json", *SCORED), "yolo", "labels")


def test_predicts_detections_serve_as_pre_labels():
    folder = results("predictions.json", *SCORED, **{"detections.csv": ""})
    assert scores(convert_dataset(folder, "coco", "labels")) == [0.9, 0.02]


def test_labels_with_scores_are_no_predictions():
    root = write_set(photos("a.jpg") | {"x.json": coco("a.jpg", score=0.02)})
    assert not load_dataset(convert_dataset(root, "coco", "labels")).predicted


def test_a_review_converts_to_its_accepted_detections():
    results("predictions.json", *SCORED)
    judged = [{"score": 0.02, "review": "accepted"}, {"score": 0.8, "review": "rejected"}]
    review = load_dataset(folder := results("review.json", *judged, {"score": 0.9}))
    assert [a.review for a in review.samples[0].annotations] == ["accepted", "rejected", None]
    assert (review.predicted, review.reviewed, review.unreviewed) == (True, True, False)
    assert scores(convert_dataset(folder, "coco", "labels")) == [0.02]
    with pytest.raises(DecalError, match="its review is 'maybe'"):
        load_dataset(results("review.json", {"review": "maybe"}))


def test_moved_results_find_their_photos_and_never_the_drawn_copies():
    results("predictions.json", *SCORED, **{"detections.csv": "", "a.jpg": PHOTO})
    Path("project").rename("moved")
    assert load_dataset("moved/out").samples[0].path == Path("moved/photos/a.jpg").absolute()
    Path("moved/photos/a.jpg").unlink()
    with pytest.raises(DecalError, match="missing"):
        check_images(load_dataset("moved/out"))


def test_pages_times_and_judgements_are_written_and_read_back():
    samples = [
        Sample(Path("set/a.pdf"), SIZE, [Annotation(0, BOX, score=0.5, review="rejected")], page=2),
        Sample(Path("set/a.mp4"), SIZE, time=0.0),
        Sample(Path("set/a.mp4"), SIZE, time=1.5),
    ]
    encoded = b"".join(coco_format.encode(Dataset(Path(), ["acme"], samples, predicted=True)))
    assert json.loads(encoded)["images"][1]["time"] == 0
    dataset = load_set({"a.pdf": b"", "a.mp4": b"", "review.json": encoded})
    assert [(s.path, s.page, s.time) for s in dataset.samples] == [
        (s.path, s.page, s.time) for s in samples
    ]
    assert dataset.samples[0].annotations[0].review == "rejected"


def test_choosing_classes_does_not_undo_a_review():
    labels = coco("a.jpg", "a.jpg", score=0.9) | {"info": {"predictions": True, "threshold": 0.5}}
    labels["categories"].append({"id": 2, "name": "other"})
    labels["annotations"][0] |= {"category_id": 2, "review": "accepted"}
    root = write_set(photos("a.jpg") | {"review.json": labels})
    assert scores(convert_dataset(root, "coco", "labels", classes="acme")) == []
