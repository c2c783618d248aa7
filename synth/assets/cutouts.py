"""Deciding what in a file is the mark, and what is its page, its ground or dirt."""

import cv2
import numpy as np

from decal.imaging.images import open_image, shrink_to
from synth.assets.grounds import Ground, border_of, find_ground
from synth.assets.matting import INK_DISTANCE, matte

CUTOUTS = ("auto", "ground", "white", "none")
MAX_SIDE = 4096
_KEPT = "kept whole (--cutout ground cuts it out)"
_SPECK_SHARE = 0.005
"""A part with less of the ink than this is a speck, if it also lies apart from the rest."""
_SPECK_GAP = 0.2
"""How far apart, as a share of the mark's long side."""


def cut_out(rgba: np.ndarray, mode: str = "auto") -> tuple[np.ndarray, str | None]:
    """Remove what isn't the mark.

    Args:
        rgba: Straight uint8 (height, width, 4).
        mode: `auto` removes a ground but keeps plates and signs, `ground` removes a plate's
            colour too, `white` removes all white from opaque artwork, and `none` removes nothing.

    Returns:
        Straight RGBA, and for artwork on an opaque rectangle, what was done with it in words.
    """
    if mode == "none":
        return rgba, _KEPT if rgba[..., 3].min() == 255 else None
    if _opaque_page(rgba[..., 3]) is None:
        return remove_specks(rgba), None
    rgba = shrink_to(rgba, MAX_SIDE)
    page = _opaque_page(rgba[..., 3]) or np.s_[:, :]
    rgb = open_image(rgba)  # On white.
    on_page = np.ascontiguousarray(rgb[page])
    fills_canvas = on_page.size > 0.85 * rgb.size
    ground = Ground.flat(on_page, 255) if mode == "white" else find_ground(on_page)
    if ground and mode == "auto" and _is_plate(on_page, ground, fills_canvas):
        ground = None
    if ground:
        if not ground.cell and ground.pixels.min() >= 253:  # Ink may overhang a white page.
            on_page, ground = rgb, Ground.flat(rgb, ground.colour.round())
        cut = matte(on_page, ground, keep_signs=mode != "white")
        # With nothing on it, a rectangle with a transparent margin is itself the mark.
        if cut[..., 3].any() or rgba[..., 3].min() == 255:
            decision = f"cut out from its {ground.name} background (--cutout none keeps it)"
            return remove_specks(cut), decision
    return remove_specks(rgba), _KEPT if rgba[..., 3].min() == 255 else None


def _opaque_page(alpha: np.ndarray) -> tuple[slice, slice] | None:
    """The opaque rectangle, with square corners, on which nearly all of the artwork lies."""
    opaque = (alpha >= 250).view(np.uint8)
    spans = []
    for axis in (1, 0):
        counts = cv2.reduce(opaque, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
        full = np.flatnonzero(counts >= 0.6 * counts.max())
        spans.append(slice(full[0], full[-1] + 1))
    page = opaque[spans[0], spans[1]]
    if min(page.shape) < 8 or not page.all() or page.size < 0.97 * cv2.countNonZero(opaque):
        return None
    return spans[0], spans[1]


def _is_plate(rgb: np.ndarray, ground: Ground, fills_canvas: bool) -> bool:
    """Whether the ground is part of the design, as a sign's colour is."""
    if ground.is_paper and fills_canvas:
        return False
    ink = (cv2.medianBlur(ground.distance(rgb), 3) > INK_DISTANCE).view(np.uint8)
    if not ink.any() or border_of(ink).mean() > 0.02:
        return True
    if ground.is_paper:
        return False
    return not (fills_canvas and _has_wide_margins(ink, ground))


def _has_wide_margins(ink: np.ndarray, ground: Ground) -> bool:
    """A mark floats on a backdrop, whereas a plate's design fills its plate."""
    boxes, _ = _parts_of_the_mark(ink * np.uint8(255))
    size = np.array(ink.shape[::-1])
    low, high = boxes[:, :2].min(axis=0) / size, boxes[:, 2:].max(axis=0) / size
    span = high - low
    if span.max() <= 0.5:
        return True
    if np.abs((low + high) / 2 - 0.5).max() > 0.1:  # Placed in a corner by design.
        return False
    if np.ptp(ground.colour) < 24:  # Black and grey are the usual backdrops for light artwork.
        return bool(span.max() <= 0.85 and span.prod() <= 0.5)
    return bool(span.max() <= 0.72 and span.prod() <= 0.38)


def remove_specks(rgba: np.ndarray) -> np.ndarray:
    """Clear tiny parts of straight `rgba` (height, width, 4) that lie far from the mark."""
    alpha = np.ascontiguousarray(rgba[..., 3])
    if not alpha.any():
        return rgba
    boxes, has_specks = _parts_of_the_mark(alpha)
    if not has_specks:
        return rgba
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    clean = np.zeros_like(rgba)
    clean[top:bottom, left:right] = rgba[top:bottom, left:right]
    return clean


def _parts_of_the_mark(alpha: np.ndarray) -> tuple[np.ndarray, bool]:
    """The boxes of the connected parts that aren't specks, xyxy (count, 4), and if any were."""
    ink = (alpha > alpha.max() // 32).view(np.uint8)
    stats = cv2.connectedComponentsWithStats(ink)[2]
    corners, sizes, areas = stats[1:, :2], stats[1:, 2:4], stats[1:, cv2.CC_STAT_AREA]
    boxes = np.hstack([corners, corners + sizes])
    kept = areas >= min(_SPECK_SHARE * areas.sum(), areas.max() / 4)
    while not kept.all():  # Small parts near the mark join it: dots, a tagline, a trademark sign.
        low, high = boxes[kept, :2].min(axis=0), boxes[kept, 2:].max(axis=0)
        gaps = np.maximum(low - boxes[:, 2:], boxes[:, :2] - high).max(axis=1)
        # Dust must be closer, or a chain of it would lead out to the edge of the canvas.
        reach = np.minimum(_SPECK_GAP * (high - low).max(), 8 * sizes.max(axis=1))
        near = gaps <= reach
        if (near == kept).all():
            break
        kept = near
    return boxes[kept], not kept.all()
