"""Lays pieces out on a group's plane: alone, in rows, with a caption or under a cover."""

from dataclasses import replace

import cv2
import numpy as np

from decal.imaging.boxes import Box
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.planning.decoys import plate_coverage
from synth.rendering.scene import Piece

_COVER_SIDE = 48


def centred(artwork: Artwork, class_index: int | None = None) -> Piece:
    """Artwork on the origin of its plane, with a long side of 1."""
    x, y = (side / 2 for side in artwork.extent_wh)
    return Piece(artwork, (-x, -y, x, y), class_index)


def hull(pieces: list[Piece]) -> Box:
    """The rectangle of the plane around some pieces."""
    left, top, right, bottom = zip(*(piece.rect for piece in pieces), strict=True)
    return min(left), min(top), max(right), max(bottom)


def set_in_line(row: list[tuple[Artwork, int | None]], gap: float) -> list[Piece]:
    """Set glyphs side by side, each as high on the line as it is in its file.

    Args:
        row: Each glyph's artwork and class index, from left to right.
        gap: The space between glyphs, as a share of the tallest one's height.
    """
    pieces, left = [], 0.0
    gap *= max(artwork.line_span[1] - artwork.line_span[0] for artwork, _ in row)
    for artwork, class_index in row:
        top, bottom = artwork.line_span
        right = left + (bottom - top) * artwork.extent_wh[0] / artwork.extent_wh[1]
        pieces.append(Piece(artwork, (left, top, right, bottom), class_index))
        left = right + gap
    low, high = np.reshape(hull(pieces), (2, 2))
    centre, long_side = np.tile((low + high) / 2, 2), (high - low).max()
    return [
        replace(piece, rect=tuple(((piece.rect - centre) / long_side).tolist())) for piece in pieces
    ]


def pack(rng: Rng, pieces: list[Piece], detail: Box | None) -> list[Piece]:
    """Set marks close together, as symbols are on a label. Plates may overlap, as cards do.

    Args:
        rng: The source of the choices.
        pieces: Centred pieces. Each keeps its size, so the row is longer than 1.
        detail: A part of each that stays in sight, in shares of its width and height.
    """
    is_wide = pieces[0].artwork.extent_wh[1] < 0.45
    axis = 1 if is_wide or rng.happens(0.1) else 0
    overlaps = pieces[0].artwork.is_plate and rng.happens(0.5)
    most = max(0, min(detail[axis], 1 - detail[axis + 2])) if detail else 0.5
    gap = -most * rng.uniform(0.2, 1) if overlaps else rng.log_uniform(0.04, 0.4)
    lengths = [piece.rect[axis + 2] - piece.rect[axis] for piece in pieces]
    gap *= min(lengths)
    start, packed = -(sum(lengths) + gap * (len(pieces) - 1)) / 2, []
    for piece, length in zip(pieces, lengths, strict=True):
        along, aside = start + length / 2, rng.mostly_small(0.25 if overlaps else 0.06)
        x, y = (aside, along) if axis else (along, aside)
        left, top, right, bottom = piece.rect
        packed.append(replace(piece, rect=(left + x, top + y, right + x, bottom + y)))
        start += length + gap
    return packed[:: rng.choice([1, -1])]


def caption(rng: Rng, words: Artwork, rect: Box, colour: np.ndarray) -> Piece:
    """The artwork `words`, in RGB `colour`, just above or below the marks on `rect`."""
    aspect = words.extent_wh[1] / words.extent_wh[0]
    length = rng.uniform(0.5, 1.4) * max(1, rect[2] - rect[0])
    height = min(length * aspect, 0.8 * (rect[3] - rect[1]))
    width, gap, x = height / aspect, rng.uniform(0.03, 0.15), rng.mostly_small(0.3)
    if rng.happens(0.3):  # Tucked into the mark's own box, as in many lockups.
        gap = -rng.uniform(0, 0.6) * min(height, 0.4 * (rect[3] - rect[1]))
    top = rect[3] + gap if rng.happens(0.75) else rect[1] - gap - height
    coloured = Artwork.from_coverage(words.pixels[..., 3], colour)
    return Piece(coloured, (x - width / 2, top, x + width / 2, top + height))


def cover(rng: Rng, rect: Box, photo: np.ndarray) -> Piece:
    """Something that hides up to half of `rect` from one side, or a thin pole across it.

    Args:
        rng: The source of the choices.
        rect: The mark's rectangle of the plane.
        photo: uint8 RGB (height, width, 3), a patch of which gives the cover its look.
    """
    x, y = (rng.randint(0, side - _COVER_SIDE) for side in photo.shape[1::-1])
    patch = photo[y : y + _COVER_SIDE, x : x + _COVER_SIDE]
    artwork = Artwork(cv2.merge([patch, plate_coverage(rng, (_COVER_SIDE, _COVER_SIDE))]))
    if rng.happens(0.25):
        start = rng.uniform(0.1, 0.8)
        along = start, start + rng.uniform(0.04, 0.12)
    else:
        hidden = rng.uniform(0.15, 0.5)
        along = rng.choice([(-0.25, hidden), (1 - hidden, 1.25)])
    across = rng.uniform(-0.4, 0.1), rng.uniform(0.9, 1.4)
    lies_along_x = rng.random() * (rect[2] - rect[0] + rect[3] - rect[1]) < rect[2] - rect[0]
    xs, ys = (along, across) if lies_along_x else (across, along)
    return Piece(artwork, part_of(rect, (xs[0], ys[0], xs[1], ys[1])))


def part_of(rect: Box, shares: Box) -> Box:
    """The part of `rect` that a box in shares of its width and height stands for."""
    left, top, right, bottom = rect
    width, height = right - left, bottom - top
    x, y, x2, y2 = shares
    return left + x * width, top + y * height, left + x2 * width, top + y2 * height
