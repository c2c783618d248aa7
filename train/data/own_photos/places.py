"""What is known of one picture: the places where a model sees something, and the judgements."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.boxes import Box, boxes_of
from decal.inference.box_fusion import group_boxes


@dataclass(eq=False)
class Place:
    """One thing in a picture, with every guess at its class.

    Attributes:
        box_xyxy: The best guess's box, in the picture's pixels.
        scores: (classes + 1,). The last is for any class that the run doesn't train.
        polygons: The best guess's outline, if it has one.
        is_steady: False in a video for what belongs to no track.
        weight: How much evidence it is on its own. A track's places share a weight of 1.
    """

    box_xyxy: Box
    scores: np.ndarray
    polygons: list[np.ndarray] = field(default_factory=list)
    is_steady: bool = True
    weight: float = 1

    @property
    def class_index(self) -> int:
        return int(self.scores.argmax())

    @property
    def score(self) -> float:
        return float(self.scores.max())

    @property
    def rival_score(self) -> float:
        """The score of the second likeliest class."""
        return float(np.sort(self.scores)[-2])


@dataclass
class Picture:
    """A photo, a page or a frame.

    Attributes:
        file: A JPEG copy, in whose pixels all boxes are.
        places: What the teacher sees in it, or else what its review lists.
        reviewed: The detections that a review lists, judged or not.
        is_background_elsewhere: Whether what lies outside the places may be taught as background.
            That holds for an unlabelled picture that a teacher has searched.
    """

    file: Path
    places: list[Place] = field(default_factory=list)
    reviewed: list[Annotation] = field(default_factory=list)
    is_background_elsewhere: bool = False


def group_places(found: Sequence[Annotation], class_count: int) -> list[Place]:
    """Join the detections of each thing, whatever their classes. The best place comes first.

    Args:
        found: One picture's detections.
        class_count: The number of classes, less the background.
    """
    scores = np.array([1 if one.score is None else one.score for one in found])
    classes = np.array([one.class_index for one in found], int)
    leaders = group_boxes(boxes_of(found), scores, np.zeros(len(found)))
    places = []
    for leader in np.unique(leaders):
        place = Place(found[leader].box_xyxy, np.zeros(class_count + 1), found[leader].polygons)
        np.maximum.at(place.scores, classes[leaders == leader], scores[leaders == leader])
        places.append(place)
    return sorted(places, key=lambda place: -place.score)


def moved(label: Annotation, scale: float, origin_xy: Sequence[float] = (0, 0)) -> Annotation:
    """A label in the pixels of a cutting that starts at `origin_xy`, and is then scaled."""
    box = np.subtract(label.box_xyxy, np.tile(origin_xy, 2)) * scale
    polygons = [((ring - origin_xy) * scale).astype(np.float32) for ring in label.polygons]
    return replace(label, box_xyxy=tuple(box.tolist()), polygons=polygons, area=None)
