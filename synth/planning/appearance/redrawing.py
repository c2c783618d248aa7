"""Samples how a mark is redrawn, and holds back what would make it another class."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.recipe import Redraw
from synth.rendering.redrawing import Redrawing
from synth.rendering.scene import Piece

_MOST_STRETCH = 1.35
_MOST_BEND = 0.05
_LEAST_PART_SCALE = 0.7
_MOST_PART_WEIGHT = 0.011
"""Inner parts spread no further than this, so that two dots never run into one."""
_SOLID_SHARE = 0.4
"""Solid marks are reproduced exactly more often than line art, which anyone can draw anew."""


def _weight_range(artwork: Artwork) -> tuple[float, float]:
    """How far the edges of strokes may move, as shares of the long side."""
    if artwork.is_plate:
        return 0, 0
    anatomy = artwork.anatomy
    most = min(0.8 * anatomy.stroke, 0.75 * anatomy.gap, 0.03)
    return -min(0.22 * anatomy.stroke, 0.015), most


def _may_hollow(artwork: Artwork) -> bool:
    return not artwork.is_plate and not artwork.anatomy.is_line_art


def _may_fill(artwork: Artwork) -> bool:
    return not artwork.is_plate and artwork.anatomy.is_line_art and bool(artwork.anatomy.inner)


def redraw(rng: Rng, piece: Piece, probabilities: Redraw, boldness: float) -> Piece:
    """Give a centred piece other strokes, proportions, local shape and parts.

    Args:
        rng: The source of the choices.
        piece: Artwork on the origin of its plane.
        probabilities: The probability of each change.
        boldness: From 0 to 1. Neighbours share it, as one hand draws them all.
    """
    artwork = piece.artwork
    if not any(vars(probabilities).values()):
        return piece
    # Decoys vary enough in their strokes. They are bent too, or bending would give a mark away.
    is_mark = piece.class_index is not None
    share = 1 if is_mark and _is_drawing(artwork) else _SOLID_SHARE

    def happens(probability: float) -> bool:
        return rng.happens(probability if probability == 1 else probability * share)

    redrawing = Redrawing()
    if is_mark:
        if happens(probabilities.stroke):
            thinnest, boldest = _weight_range(artwork)
            redrawing = Redrawing(weight=thinnest + (boldest - thinnest) * boldness**1.3)
        if (inner := artwork.anatomy.inner) and rng.happens(probabilities.parts):
            redrawing = _with_other_parts(rng, redrawing, artwork, inner.most_scale)
        elif inner and redrawing.weight > _MOST_PART_WEIGHT:
            redrawing = replace(redrawing, inner_scale_xy=(1, 1), inner_weight=_MOST_PART_WEIGHT)
    if rng.happens(probabilities.hollow) and _may_hollow(artwork):
        redrawing = replace(redrawing, hollow=rng.uniform(0.012, 0.028))
    elif rng.happens(probabilities.filled) and _may_fill(artwork):
        redrawing = replace(redrawing, filled=True)
    if redrawing != Redrawing():
        piece = replace(piece, redrawing=redrawing)
    if happens(probabilities.shape):
        bends = np.reshape([rng.within(_MOST_BEND) for _ in range(18)], (3, 3, 2))
        piece = replace(piece, redrawing=replace(redrawing, bends=bends))
    if happens(probabilities.proportions):
        width, height = artwork.extent_wh[0] * _MOST_STRETCH ** rng.within(1), artwork.extent_wh[1]
        x, y = width / max(width, height) / 2, height / max(width, height) / 2
        piece = replace(piece, rect=(-x, -y, x, y))
    return piece


def _is_drawing(artwork: Artwork) -> bool:
    """Whether it is a picture in lines or a framed figure, and no word, solid shape or plate."""
    anatomy = artwork.anatomy
    is_picture = anatomy.is_line_art and not artwork.is_lettered
    return not artwork.is_plate and (is_picture or anatomy.inner is not None)


def _with_other_parts(
    rng: Rng, redrawing: Redrawing, artwork: Artwork, most_scale: float
) -> Redrawing:
    if rng.happens(0.45):
        scale = rng.uniform(_LEAST_PART_SCALE, 1)
    else:
        scale = most_scale ** (rng.random() ** 1.5)
    thinnest, boldest = _weight_range(artwork)
    return replace(
        redrawing,
        inner_scale_xy=(scale * rng.uniform(0.8, 1.1), scale),
        inner_shift_xy=(rng.within(0.035), rng.within(0.05)),
        inner_weight=min(
            redrawing.weight / 2 + rng.uniform(thinnest, boldest / 3),
            _MOST_PART_WEIGHT * min(scale, 1),
        ),
    )


def safe_probabilities(
    probabilities: Redraw, artwork: Artwork, others: Sequence[Artwork]
) -> Redraw:
    """Turn off each change that would remove most of the difference from another class.

    Args:
        probabilities: The recipe's probabilities.
        artwork: What will be redrawn.
        others: The artwork of the classes that most resemble it.
    """
    if not others or not any(vars(probabilities).values()):
        return probabilities
    size_wh = [64 * side for side in artwork.extent_wh]
    own = _thumbnail(artwork.sampled_for(*size_wh))
    theirs = np.stack([_thumbnail(other.sampled_for(*size_wh)) for other in others])

    def distances(thumbnail: np.ndarray) -> np.ndarray:
        return np.square(theirs - thumbnail).mean((1, 2, 3)) ** 0.5

    before, unsafe = distances(own), set()
    for name, trial in _trials(artwork):
        nearer = distances(_thumbnail(trial.apply(artwork, *size_wh))) < 0.6 * before
        if name == "parts":  # Two dots stay two at any size.
            nearer &= [_part_count(other) in (0, _part_count(artwork)) for other in others]
        if nearer.any():
            unsafe.add(name)
    for other, distance in zip(others, before, strict=True):
        stretch = np.divide(*other.extent_wh) / np.divide(*artwork.extent_wh)
        if distance < 0.2 * own.std() and abs(math.log(stretch)) > 0.05:
            unsafe.add("proportions")
    return probabilities.model_copy(update=dict.fromkeys(unsafe, 0))


def _part_count(artwork: Artwork) -> int:
    return artwork.anatomy.inner.count if artwork.anatomy.inner else 0


def _trials(artwork: Artwork) -> list[tuple[str, Redrawing]]:
    """Samples from the range of each change that applies to the artwork, by its setting."""
    trials = []
    if not artwork.is_plate:
        thinnest, boldest = _weight_range(artwork)
        trials += [("stroke", Redrawing(weight)) for weight in (thinnest, boldest / 2, boldest)]
    if inner := artwork.anatomy.inner:
        scales = np.geomspace(_LEAST_PART_SCALE, inner.most_scale, 6).tolist()
        trials += [("parts", Redrawing(inner_scale_xy=(scale, scale))) for scale in scales]
    if _may_hollow(artwork):
        trials.append(("hollow", Redrawing(hollow=0.025)))
    if _may_fill(artwork):
        trials.append(("filled", Redrawing(filled=True)))
    return trials


def _thumbnail(pixels: np.ndarray) -> np.ndarray:
    """The ink, cropped and averaged to float32 (16, 16, 4)."""
    left, top, width, height = cv2.boundingRect((pixels[..., 3] > 32).view(np.uint8))
    ink = pixels[top : top + height, left : left + width] if width else pixels
    return cv2.resize(ink, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32)
