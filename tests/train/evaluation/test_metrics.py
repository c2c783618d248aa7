"""Average precision."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scoring import image_with, square

from decal.data.dataset import Dataset
from decal.data.formats import coco
from train.evaluation.metrics import average_precision

NAMES = ["a", "b", "never labelled"]


def random_squares(rng, count, scored):
    """On a coarse grid and with few scores, so that overlaps and scores tie."""
    return [
        square(
            4 * int(rng.integers(10)),
            int(rng.integers(3 if scored else 2)),
            float(rng.integers(1, 9)) / 10 if scored else None,
            int(rng.choice([24, 28, 32])),
            top=4 * int(rng.integers(3)),
            outlined=True,
            crowd=not scored and rng.random() < 0.15,
        )
        for _ in range(count)
    ]


def as_coco(samples):
    index = COCO()
    index.dataset = json.loads(b"".join(coco.encode(Dataset(Path(), NAMES, samples))))
    index.createIndex()
    return index


@pytest.mark.parametrize("kind", ["bbox", "segm"])
@pytest.mark.parametrize("seed", range(4))
def test_the_values_are_pycocotools(kind, seed):
    rng = np.random.default_rng(seed)
    truth = [image_with(*random_squares(rng, count, False)) for count in (0, 3, 8, 8, 5)]
    found = [random_squares(rng, count, True) for count in (4, 0, 20, 12, 9)]
    scores = average_precision(truth, found, NAMES, masks=kind == "segm")

    scorer = COCOeval(as_coco(truth), as_coco([image_with(*one) for one in found]), kind)
    scorer.params.iouThrs = np.append(0.25, scorer.params.iouThrs)
    scorer.evaluate()
    scorer.accumulate()
    by_iou = 100 * scorer.eval["precision"][:, :, :2, 0, -1].mean(1)
    expected = np.array([by_iou[0], by_iou[1], by_iou[1:].mean(0)])
    assert [scores.ap25, scores.ap50, scores.ap] == pytest.approx(expected.mean(1))
    assert scores.of_class("b") == pytest.approx(expected[:, 1])
    assert scores.of_class("never labelled") is None


def test_a_loose_box_counts_for_ap25_alone():
    scores = average_precision([image_with(square(0, side=50))], [[square(0, 0, 0.9)]], NAMES)
    assert (scores.ap25, scores.ap50, scores.per_class_ap25) == (100, 0, {"a": 100})


@pytest.mark.parametrize("masks", [False, True])
def test_150_perfect_detections_score_100(masks):
    labels = [square(40 * (n % 15), top=40 * (n // 15), outlined=True) for n in range(150)]
    found = [replace(label, score=0.9) for label in labels]
    assert average_precision([image_with(*labels)], [found], NAMES, masks).ap == 100


def test_a_box_with_no_polygon_is_no_missed_mask_and_its_find_no_false_one():
    truth = [image_with(square(0, outlined=True), square(100), square(200), square(300, 1))]
    found = [square(0, 0, 0.6, outlined=True), square(104, 0, 0.9, outlined=True)]
    scores = average_precision(truth, [found], NAMES, masks=True)
    assert (scores.ap, list(scores.per_class)) == (100, ["a"])
