"""Finds, misses and false alarms."""

import pytest
from scoring import image_with, square

from train.evaluation.analysis import Analysis, Outcome


def test_each_object_and_detection_is_accounted_for():
    truth = [image_with(square(10), square(100), square(200, side=100))]
    found = [square(10, 0, 0.9), square(11, 0, 0.8), square(100, 1, 0.7), square(200, 0, 0.3, 100)]
    analysis = Analysis(truth, [found], threshold=0.5)
    assert (analysis.precision, analysis.recall) == pytest.approx((1 / 3, 1 / 3))
    assert analysis.confusion() == {(0, 0): 1, (0, 1): 1, (0, None): 1, (None, 0): 1}
    assert [a.outcome for a in analysis.false_alarms] == [Outcome.DUPLICATE, Outcome.WRONG_CLASS]
    assert analysis.best_f1() == pytest.approx(
        {"threshold": 0.3, "precision": 0.5, "recall": 2 / 3, "f1": 4 / 7}
    )
    sizes = [(row["from_px"], row["recall"]) for row in analysis.recall_by_size()]
    assert sizes == [(24, 0.5), (96, 0)]


def test_a_find_in_a_loose_box_is_right_and_a_slight_overlap_is_not():
    truth = [image_with(square(0, side=50), square(200, side=70))]
    analysis = Analysis(truth, [[square(0, 0, 0.95), square(200, 0, 0.9)]], threshold=0.5)
    assert [one.outcome for one in analysis.detections] == [Outcome.LOOSE, Outcome.UNLABELLED]
    assert [(t.score, t.iou) for t in analysis.loose_finds] == [(0.95, pytest.approx(0.36))]
    assert [miss.annotation for miss in analysis.misses] == truth[0].annotations[1:]
    assert (analysis.precision, analysis.recall, analysis.best_f1()["precision"]) == (0.5, 0.5, 1)


def test_detections_in_a_crowd_or_of_an_unscored_class_are_not_false():
    truth = [image_with(square(0), square(100), square(300, side=200, crowd=True))]
    found = [square(0, 0, 0.9), square(100, 1, 0.9), square(310, 0, 0.9), square(400, 0, 0.9)]
    analysis = Analysis(truth, [found], threshold=0.5, scored={0})
    assert (analysis.precision, analysis.recall) == (1, 0.5)
    assert analysis.confusion() == {(0, 0): 1, (0, 1): 1}


def test_no_threshold_parts_equal_scores():
    analysis = Analysis([image_with(square(0))], [[square(0, 0, 0.5), square(99, 0, 0.5)]], 0.9)
    assert analysis.best_f1()["precision"] == 0.5


@pytest.mark.parametrize(("score", "advised"), [(0.536, 0.53), (0.29, 0.29), (0.57, 0.57)])
def test_the_advised_threshold_keeps_the_find_that_it_counts(score, advised):
    best = Analysis([image_with(square(0))], [[square(0, 0, score)]], 0.9).advised()
    assert (best["threshold"], best["recall"]) == (advised, 1)


def test_nothing_found_scores_nothing():
    analysis = Analysis([image_with(square(0))], [[]], 0.5)
    assert (analysis.precision, analysis.recall, analysis.best_f1()["f1"]) == (0, 0, 0)
    assert analysis.detections == []
