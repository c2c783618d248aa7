"""Decides what each picture may teach: its objects, its hard negatives, and what stays unknown."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.boxes import Box, box_iou, boxes_of, share_inside
from train.data.own_photos.places import Picture, Place
from train.data.own_photos.teacher import SAME_PLACE_IOU

_LOWEST_LABEL = 0.35
_CLEARER_SHARE = 0.6
_MOST_RIVAL = (0.1, 0.4)
"""The range of `Bar.most_rival`, within which it passes `_CLEARER_SHARE` of a class's findings."""
_SUSPECT_FROM = 0.05
"""The sum of a place's scores from which it is not taught as background."""

_CLUTTER_SCORES = (0.1, 0.3)
"""Nearly all the places with such a score are false alarms."""
_TAIL_EXPONENT = 1.3
"""The number of false alarms over a score falls as this power of the score's odds."""
_UNEXPLAINED_ALARMS = 0.3
"""Expected at any score, so that one or two lone findings prove nothing."""
_COST_OF_ALARM = 8
"""Learning one false alarm is taken to undo as much as learning this many marks."""
_MOST_WRONG_SHARE = 0.12
"""Of the judged findings that pass a bar."""
_UNRELIABLE_SHARE = 0.3
"""A class with a greater share of wrong ones among its judged findings has only those learnt."""

_RIVAL_SHARE_OF_MISREAD = 0.25
"""A rejected box may be a misread mark, if another class has this share of the remaining score."""
_LIKELY_MARK = 0.3


@dataclass
class Verdict:
    """What one picture teaches, in its pixels.

    Attributes:
        objects: The accepted detections, and then the teacher's trusted ones.
        negatives: The rejected detections that are surely no mark.
        suspects: The places that may be marks, and so are taught as nothing.
    """

    objects: list[Annotation]
    negatives: list[Annotation]
    suspects: list[Place]

    def likely_marks(self) -> list[Place]:
        """The suspects that are painted out even inside a negative."""
        return [place for place in self.suspects if place.score >= _LIKELY_MARK]


@dataclass(frozen=True)
class Bar:
    """What one class's findings must pass to become labels. By default none can.

    Attributes:
        lowest_score: From 0 to 1.
        most_rival: The second likeliest class's score, as a share of the place's own.
    """

    lowest_score: float = np.inf
    most_rival: float = 0

    def passes(self, place: Place) -> bool:
        """Whether `place` is steady, scores high enough, and is clearly of one class."""
        is_one_class = place.rival_score <= self.most_rival * place.score
        return place.is_steady and place.score >= self.lowest_score and is_one_class


def class_bars(pictures: Sequence[Picture], class_count: int) -> list[Bar]:
    """Each class's bar, and a last that nothing passes, for the classes that aren't trained.

    The scores bound the false discovery rate. The many faint false alarms of a class tell how
    many strong ones to expect, and the strong findings must far outnumber those. So nothing
    passes for a class that the pictures don't show, even where a few things are taken for it.
    Judgements can only raise a bar.
    """
    by_class: dict[int, list[tuple[Place, bool | None]]] = defaultdict(list)
    for picture in pictures:
        for place in picture.places:
            by_class[place.class_index].append((place, _is_right(place, picture.reviewed)))
    return [_bar(by_class[index]) for index in range(class_count)] + [Bar()]


def _bar(places: list[tuple[Place, bool | None]]) -> Bar:
    low, high = _CLUTTER_SCORES
    clutter = sum(place.weight for place, _ in places if low <= place.score < high)
    alarms_at_even_odds = clutter / (_tail(low) - _tail(high))
    strong = [pair for pair in places if pair[0].is_steady and pair[0].score >= _LOWEST_LABEL]
    answers = [is_right for _, is_right in strong if is_right is not None]
    if not strong or answers.count(False) > max(1, _UNRELIABLE_SHARE * len(answers)):
        return Bar()
    # A class that is hard to tell from another keeps its clearer findings all the same. If only
    # the other had real examples, the model would learn to take every real one for that.
    rivals = [place.rival_score / place.score for place, _ in strong]
    loosest = Bar(0, float(np.clip(np.quantile(rivals, _CLEARER_SHARE), *_MOST_RIVAL)))
    bar, best_worth, found, judged, wrong = Bar(), 0.0, 0.0, 0, 0
    for place, is_right in sorted(strong, key=lambda pair: -pair[0].score):
        found += place.weight
        if is_right is not None and loosest.passes(place):
            judged += 1
            wrong += int(not is_right)
        expected = alarms_at_even_odds * _tail(place.score) + _UNEXPLAINED_ALARMS
        worth = found - _COST_OF_ALARM * expected
        if worth > best_worth and wrong <= _MOST_WRONG_SHARE * judged:
            bar, best_worth = Bar(place.score, loosest.most_rival), worth
    return bar


def _tail(score: float) -> float:
    """The false alarms over `score`, for each one over 0.5."""
    return (max(0, 1 - score) / score) ** _TAIL_EXPONENT


def _is_right(place: Place, reviewed: Sequence[Annotation]) -> bool | None:
    """Whether a person agrees with the teacher about a place, or None if it isn't judged."""
    judged = _at(place.box_xyxy, [one for one in reviewed if one.review])
    if not judged:
        return None
    return any(one.review == "accepted" and one.class_index == place.class_index for one in judged)


def decide(picture: Picture, bars: Sequence[Bar]) -> Verdict:
    """Sort a picture's places and judgements, given `class_bars`. A person's word wins."""
    accepted = [one for one in picture.reviewed if one.review == "accepted"]
    rejected = [one for one in picture.reviewed if one.review == "rejected"]
    objects: list[Annotation] = []
    for label in sorted(accepted, key=lambda one: (not one.renamed, -(one.score or 0))):
        if not _at(label.box_xyxy, objects):
            objects.append(label)
    for place in picture.places:
        is_trusted = bars[place.class_index].passes(place)
        if is_trusted and not _overlaps(place.box_xyxy, objects + rejected, 0.5):
            objects.append(Annotation(place.class_index, place.box_xyxy, place.polygons))
    negatives: list[Annotation] = []
    for label in rejected:
        is_on_mark = _overlaps(label.box_xyxy, objects, 0.2) or _may_be_mark(label, picture)
        if not is_on_mark and not _at(label.box_xyxy, negatives):
            negatives.append(label)

    unsure = [place for place in picture.places if place.scores.sum() >= _SUSPECT_FROM]
    # The review may be of another model's detections, which the teacher doesn't all share.
    unsure += [Place(one.box_xyxy, np.array([0, one.score or 0])) for one in picture.reviewed]
    suspects = [
        place
        for place in unsure
        if not _at(place.box_xyxy, objects + negatives) and not _is_group(place, objects)
    ]
    return Verdict(objects, negatives, suspects)


def _may_be_mark(rejected: Annotation, picture: Picture) -> bool:
    """Whether a rejected box looks like a part of a mark, or like a mark of another class."""
    verdicts = _at(rejected.box_xyxy, picture.reviewed)
    ruled_out = sorted({one.class_index for one in verdicts if one.review == "rejected"})
    for place in picture.places:
        if _at(place.box_xyxy, [rejected]):
            remaining = 1 - place.scores[ruled_out].sum()
            rival = np.delete(place.scores, ruled_out).max()
            if rival >= max(_SUSPECT_FROM, _RIVAL_SHARE_OF_MISREAD * remaining):
                return True
        elif place.score >= _LIKELY_MARK:
            is_part = share_inside(np.array(rejected.box_xyxy), np.array(place.box_xyxy)) >= 0.5
            if is_part and _is_right(place, picture.reviewed) is None:
                return True
    return False


def _is_group(place: Place, objects: list[Annotation]) -> bool:
    """Whether a faint place is only a loose box around several objects."""
    inside = share_inside(boxes_of(objects), np.array(place.box_xyxy)) >= 0.8
    return place.score < _CLUTTER_SCORES[0] and int(inside.sum()) > 1


def _at(box: Box, labels: Sequence[Annotation]) -> list[Annotation]:
    """Those of `labels` that are in the same place as `box`."""
    ious = box_iou(np.array(box), boxes_of(labels))
    return [label for label, iou in zip(labels, ious, strict=True) if iou >= SAME_PLACE_IOU]


def _overlaps(box: Box, labels: Sequence[Annotation], share: float) -> bool:
    """Whether `share` of `box` lies in one of `labels`, or that share of one of them in `box`."""
    own, others = np.array(box), boxes_of(labels)
    return bool((np.maximum(share_inside(own, others), share_inside(others, own)) >= share).any())
