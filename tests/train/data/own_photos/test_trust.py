"""Which findings and judgements are learnt, and as what."""

from pathlib import Path

import numpy as np
import pytest

from decal.data.dataset import Annotation
from train.data.own_photos.calibration import estimate_precision, fit_threshold
from train.data.own_photos.places import Picture, Place
from train.data.own_photos.trust import class_bars, decide

BOX, PART, ELSEWHERE = (10, 10, 50, 50), (12, 12, 30, 30), (100, 10, 140, 50)


def picture(*scores, reviewed=(), box=BOX):
    return Picture(Path(), [Place(box, np.array([*scores, 0]))], list(reviewed))


def judged(verdict, box=BOX, class_index=0, score=0.9, **more):
    return Annotation(class_index, box, score=score, review=verdict, **more)


def verdicts(pictures):
    bars = class_bars(pictures, 2)
    return [decide(one, bars) for one in pictures]


def learnt(pictures):
    return [label.class_index for verdict in verdicts(pictures) for label in verdict.objects]


def false_alarms(count):
    """Scores as false alarms have them: many faint ones, and a few strong."""
    odds = (np.arange(0.5, count) / count) ** (-1 / 1.3) / 9
    return [picture(score, 0) for score in odds / (1 + odds)]


def test_the_strong_false_alarms_of_an_absent_class_are_not_learnt():
    alarms = false_alarms(200)
    assert sum(one.places[0].score > 0.65 for one in alarms) >= 5
    assert learnt(alarms + [picture(0, 0.6) for _ in range(5)]) == [1] * 5
    assert all(verdict.suspects for verdict in verdicts(alarms))


def test_marks_are_learnt_from_among_false_alarms():
    assert 40 <= len(learnt(false_alarms(200) + [picture(0.9, 0) for _ in range(40)])) <= 43


def test_a_lone_finding_proves_nothing():
    assert learnt([picture(0.99, 0)]) == []


def test_a_place_with_two_likely_classes_is_unknown():
    assert learnt([picture(0.9, 0) for _ in range(5)] + [picture(0.55, 0.4)]) == [0] * 5


def test_rejections_raise_their_class_s_bar():
    pictures = [picture(score, 0) for score in (0.95, 0.94, 0.93, 0.8, 0.7, 0.6)]
    assert len(learnt(pictures)) == 6
    pictures[3].reviewed = [judged("rejected")]
    assert len(learnt(pictures)) == 3


def test_a_class_that_is_often_renamed_has_only_its_judgements_learnt():
    pictures = [picture(0.95, 0) for _ in range(9)]
    renamed = judged("accepted", class_index=1, renamed=True)
    assert learnt(pictures + [picture(0.5, 0.3, reviewed=[renamed]) for _ in range(2)]) == [1, 1]


def test_a_rename_wins_over_the_teacher():
    pictures = [picture(0.95, 0) for _ in range(20)]
    pictures[0].reviewed = [judged("accepted", class_index=1, renamed=True)]
    assert [label.class_index for label in verdicts(pictures)[0].objects] == [1]


@pytest.mark.parametrize(
    ("one", "is_negative"),
    [
        (picture(0.9, 0.01, reviewed=[judged("rejected")]), True),
        (picture(0.7, 0.2, reviewed=[judged("rejected")]), False),
        (picture(0.7, 0.2, reviewed=[judged("rejected"), judged("rejected", class_index=1)]), True),
        (picture(0.9, 0, reviewed=[judged("accepted"), judged("rejected", class_index=1)]), False),
        (picture(0.9, 0, reviewed=[judged("accepted"), judged("rejected", PART)]), False),
        (picture(0.9, 0, reviewed=[judged("rejected", PART)]), False),
        (picture(0.9, 0, reviewed=[judged("accepted"), judged("rejected", ELSEWHERE)]), True),
    ],
)
def test_a_rejected_box_is_no_negative_where_a_mark_may_be(one, is_negative):
    assert len(verdicts([one])[0].negatives) == is_negative


def test_precision_is_not_skewed_by_judging_the_doubtful_ones():
    doubtful = [judged(verdict, score=0.4) for verdict in ("accepted", "rejected") * 20]
    sure = [judged("accepted") for _ in range(10)] + [judged(None) for _ in range(150)]
    assert estimate_precision(doubtful + sure) == pytest.approx(0.9)


@pytest.mark.parametrize("boundary", [0.25, 0.8])
def test_the_threshold_follows_the_judgements_despite_a_slip(boundary):
    scores = np.linspace(0.05, 0.99, 100)
    is_right = scores > boundary
    is_right[-1] = False
    assert fit_threshold(scores, is_right, 0.5) == pytest.approx(boundary, abs=0.06)
