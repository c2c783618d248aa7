"""What is scored, what is refused, and what is written."""

import gc
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from scoring import save_dataset, square
from scripted import ScriptedDetector
from support import read_json

from decal.data.formats import load_dataset
from decal.utils.errors import DecalError
from train.evaluation.evaluator import evaluate_detector

NAMES = ["dhl", "ups", "gls"]
LABELS = [square(10, 0), square(100, 1), square(200, 2)]


def perfect(names=NAMES, threshold=0.5):
    return ScriptedDetector(names, [[replace(label, score=0.9) for label in LABELS]], threshold)


def test_ap25_is_printed_and_stored_beside_ap50(capsys):
    detector = ScriptedDetector(NAMES, [[square(10, 0, 0.9), square(300, 0, 0.02)]])
    evaluate_detector(save_dataset("data", ["dhl"], [square(10, side=50)]), detector, "scores")
    said = capsys.readouterr().out
    assert "box AP 0.0, AP50 0.0, AP25 100.0" in said
    assert "1 find in a loose box" in said
    assert "1 image. Open" in said
    metrics = read_json("scores/metrics.json")
    assert (metrics["boxes"]["ap25"], metrics["boxes"]["per_class_ap25"]) == (100, {"dhl": 100})
    assert (metrics["precision"], metrics["recall"], metrics["best_f1"]["f1"]) == (1, 1, 1)
    stored = load_dataset("scores/predictions.json")
    assert (stored.unreviewed, stored.threshold, len(stored.samples[0].annotations)) == (
        True,
        0.5,
        2,
    )


@pytest.mark.parametrize("any_class", [False, True])
def test_right_finds_of_classes_that_are_not_chosen_are_no_false_alarms(any_class):
    data = save_dataset("data", NAMES, LABELS)
    result = evaluate_detector(data, perfect(), classes="UPS", any_class=any_class)
    assert (result.analysis.precision, result.boxes.ap, len(result.analysis.targets)) == (1, 100, 1)


def test_a_class_is_scored_only_if_the_labels_list_it(capsys):
    result = evaluate_detector(save_dataset("data", NAMES[:2], LABELS[:1]), perfect())
    assert "the labels have no such class: gls." in capsys.readouterr().out
    assert {one.name: len(one.false_alarms) for one in result.classes()} == {"dhl": 0, "ups": 1}


def test_names_match_whatever_their_case(capsys):
    result = evaluate_detector(save_dataset("data", ["DHL", "Ups", "GLS"], LABELS), perfect())
    assert result.boxes.per_class_ap25 == dict.fromkeys(NAMES, 100)
    assert "Not scored" not in capsys.readouterr().out


def test_a_class_with_boxes_alone_has_no_mask_score():
    labels = [square(10, 0, outlined=True), *LABELS[1:]]
    result = evaluate_detector(save_dataset("data", NAMES, labels), perfect())
    assert (result.masks.ap50, list(result.masks.per_class)) == (100, ["dhl"])


def test_the_training_split_is_scored_only_when_it_is_asked_for():
    save_dataset("data/train", NAMES, LABELS)
    with pytest.raises(DecalError, match=r"no val split.*--split"):
        evaluate_detector("data", perfect())
    assert "train split" in evaluate_detector("data", perfect(), split="train").report


@pytest.mark.parametrize(
    ("file", "review", "reason"),
    [
        ("predictions.json", None, "not labels"),
        ("review.json", "accepted", "accepts 1 of 1 judged"),
    ],
)
def test_a_models_detections_are_no_truth(file, review, reason):
    guesses = [replace(square(10, 0, 0.9), review=review), square(100, 1, 0.8)]
    results = save_dataset("results", NAMES, guesses, file=file, predicted=True)
    for source in (results, results / file):
        with pytest.raises(DecalError, match=reason):
            evaluate_detector(source, perfect(), "scores")
    assert not Path("scores").exists()


def test_out_may_not_hold_the_labels_and_a_failed_run_keeps_the_earlier_one():
    data = save_dataset("data", NAMES, LABELS)
    with pytest.raises(DecalError, match="overlaps"):
        evaluate_detector(data, perfect(), data)
    assert sorted(path.name for path in data.iterdir()) == ["0.jpg", "annotations.json"]

    evaluate_detector(data, perfect(), "scores")
    before = {path: path.read_bytes() for path in Path("scores").glob("[!.]*")}
    stopping = perfect()
    stopping.search = lambda *_, **__: sys.exit(1)
    with pytest.raises(SystemExit):
        evaluate_detector(data, stopping, "scores")
    assert {path: path.read_bytes() for path in Path("scores").glob("[!.]*")} == before


@pytest.mark.slow
def test_memory_hardly_grows_with_the_images():
    def peak(images):
        data = save_dataset(f"data{images}", NAMES, *[[square(10, outlined=True)]] * images)
        found = [square(10, 0, 0.9)] + [square(7 * n, 1, 0.02, 60) for n in range(40)]
        detector = ScriptedDetector(NAMES, [found] * images)
        gc.collect()
        tracemalloc.start()
        evaluate_detector(data, detector)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert (peak(50) - peak(10)) / 40 < 10_000
