"""Invents marks that resemble a given one: its own plate with another figure, or its colours."""

import cv2
import numpy as np

from synth.assets.artwork import Artwork
from synth.assets.invented.canvas import resized
from synth.assets.invented.design import Design
from synth.assets.invented.figures import sample_figure
from synth.assets.invented.marks import draw_mark
from synth.assets.invented.palettes import Palette
from synth.assets.resemblance import Plate, split_plate

# No numbers, arrows or dots: drawn otherwise, they would still mean what a target means.
_COMPACT = {"silhouette": 3, "abstract": 4, "letter": 2, "initials": 2, "lines": 1, "line icon": 1}
_WIDE = {"word": 5, "initials": 1}


def _main_colours(artwork: Artwork) -> list[np.ndarray]:
    """Up to three of its colours, the commonest first."""
    sample = cv2.cvtColor(cv2.resize(artwork.pixels, (48, 48)), cv2.COLOR_mRGBA2RGBA).reshape(-1, 4)
    colours = sample[sample[:, 3] >= sample[:, 3].max() * 0.8, :3]
    bins = (colours // 86) @ np.array([9, 3, 1])
    counts = np.bincount(bins)
    common = [one for one in np.argsort(-counts)[:3] if counts[one] > 0.1 * counts.max()]
    return [colours[bins == one].mean(0) for one in common]


def _blank(plate: Plate) -> np.ndarray:
    """The plate with a plain field and a plain rim, which keep no lettering of the target's."""
    bands = np.ceil(plate.depth).astype(np.int32)
    blank = plate.pixels.copy()
    blank[plate.field > 0] = plate.paper
    for band in np.unique(bands[plate.field == 0]):
        ring = bands == band
        blank[ring] = np.median(blank[ring], axis=0)
    blank[plate.field > 0] = plate.paper
    return cv2.GaussianBlur(blank, (3, 3), 0)


class Rivals:
    """Draws marks in the manner of one target. They may still come out too much like it."""

    def __init__(self, target: Artwork) -> None:
        self._aspect = target.extent_wh[0] / target.extent_wh[1]
        plate = split_plate(target)
        self._plate = plate._replace(pixels=_blank(plate)) if plate else None
        colours = _main_colours(target)
        if target.is_plate and len(colours) > 1:
            self._palette = Palette((colours[0], colours[0], colours[-1], colours[1]))
        else:
            main, accent, third = (colours * 3)[:3]
            self._palette = Palette((main, accent, third, None))
        if self._plate or target.is_plate:
            self._kinds = ["nameplate"] if self._aspect > 1.4 else ["badge", "line badge", "seal"]
        elif self._aspect > 2:
            self._kinds = ["wordmark"] * 3 + ["lockup" if target.is_lettered else "abstract"]
        elif target.is_lettered:
            self._kinds = ["lockup", "lockup", "wordmark", "abstract"]
        else:
            self._kinds = ["abstract", "abstract", "figure", "line badge"]

    def draw(self, design: Design) -> Artwork | None:
        """A rival, or None where the design's choices leave too little ink."""
        rng = design.fixed("rival")
        if self._plate and rng.happens(0.7):
            return _refigured(self._plate, design)
        mark = draw_mark(design, rng.choice(self._kinds), self._palette)
        if mark is None:
            return None
        height, width = mark.pixels.shape[:2]
        stretch = float(np.clip(self._aspect * height / width, 0.7, 1.45)) ** 0.5
        pixels = resized(mark.pixels, width * stretch, height / stretch)
        return Artwork(cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA))


def _refigured(plate: Plate, design: Design) -> Artwork | None:
    """A blank plate with a new figure, about where its own was."""
    left, top, width, height = cv2.boundingRect(plate.figure)
    room_wh = cv2.boundingRect(plate.field)[2:]
    box_wh = [
        np.clip(own, 0.5 * room, 0.8 * room)
        for own, room in zip((width, height), room_wh, strict=True)
    ]
    figure = sample_figure(design, _WIDE if box_wh[0] > 1.7 * box_wh[1] else _COMPACT)
    across, down = box_wh[0] / figure.shape[1], box_wh[1] / len(figure)
    across, down = min(across, 1.3 * down), min(down, 1.3 * across)
    size_wh = max(1, round(figure.shape[1] * across)), max(1, round(len(figure) * down))
    figure = cv2.resize(figure, size_wh, interpolation=cv2.INTER_AREA)
    shift = np.array(
        [[1, 0, left + (width - size_wh[0]) // 2], [0, 1, top + (height - size_wh[1]) // 2]], float
    )
    coverage = cv2.min(cv2.warpAffine(figure, shift, plate.field.shape[::-1]), plate.field)
    if cv2.countNonZero(coverage) < 0.06 * cv2.countNonZero(plate.field):
        return None
    share = coverage.astype(np.float32) / 255
    ink = np.full_like(plate.pixels, plate.ink)
    pixels = cv2.blendLinear(ink, plate.pixels, share, 1 - share)
    return Artwork(cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA))
