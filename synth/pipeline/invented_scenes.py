"""An endless stream of scenes of invented marks, on which the base is pretrained.

Designs come in groups of look-alike families. Several groups are shown in turn, each design a few
dozen times, and then a group gives way to a new one. So tens of thousands of designs pass, while
the few hundred that are current can be compared with each other.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count

import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.images import resize
from decal.utils.rng import Rng
from synth.assets.invented import invent_family
from synth.pipeline.job import Job
from synth.planning.planner import Planner
from synth.recipe import load_recipe
from synth.rendering.compositing import render

SIDE = 256
_FAMILY_SIZES = (4, 4, 4, 4, 3, 3, 2, 2, 2, 2, 1, 1)
_GROUP = sum(_FAMILY_SIZES)
_LANES = 16
"""The number of groups that are current."""
_SCENES_PER_GROUP = 160
CURRENT_DESIGNS = _LANES * _GROUP
_RECIPE = {
    "objects": {"count": [5, 9], "size": [0.12, 0.55], "empty": 0.08, "distant": 0.05},
    "surface": {"caption": 0.15},
    "camera": {"low_resolution": 0, "defocus": 0.15},
    "decoys": {"count": 0},
}
"""Every mark is labelled, so there are no decoys."""
_ENLARGEMENTS = (1, 1, 1, 1, 1, 1.3, 1.6, 2)
"""A search enlarges small marks, so some scenes are rendered small and then enlarged."""


def _planner(seed: int, group: int) -> Planner:
    rng = Rng(seed, "pretraining", group)
    marks = [mark for size in _FAMILY_SIZES for mark in invent_family(rng, size)]
    classes = {f"#{number}": [mark] for number, mark in enumerate(marks)}
    return Job(classes, [], [], load_recipe(_RECIPE), (SIDE, SIDE), rng.getrandbits(31)).planner()


def invented_scenes(first: int = 0, seed: int = 0) -> Iterator[tuple[np.ndarray, list[Annotation]]]:
    """Yield RGB uint8 scenes of `SIDE` px, with labels whose `class_index` numbers the design.

    Args:
        seed: The same seed gives the same stream.
        first: The number of scenes to skip, as when a run is resumed.
    """
    planner_of = lru_cache(2 * _LANES)(_planner)
    for number in count(first):
        turn, lane = divmod(number, _LANES)
        # The lanes are staggered, so that their groups are replaced one at a time.
        generation, index = divmod(turn + lane * _SCENES_PER_GROUP // _LANES, _SCENES_PER_GROUP)
        group = generation * _LANES + lane
        planner = planner_of(seed, group)
        side = round(SIDE / Rng(seed, number).choice(_ENLARGEMENTS))
        planner.size_wh = side, side
        frame = render(planner.plan(index), planner.recipe.objects)
        scale = SIDE / len(frame.image)
        labels = [
            replace(
                label,
                class_index=group * _GROUP + label.class_index,
                box_xyxy=tuple(np.multiply(label.box_xyxy, scale)),
                polygons=[ring * scale for ring in label.polygons],
            )
            for label in frame.annotations
        ]
        yield resize(frame.image, (SIDE, SIDE)), labels
