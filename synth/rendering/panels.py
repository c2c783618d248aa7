"""Paints the cloth, paint, plate or grille behind a mark."""

import math
from functools import reduce

import cv2
import numpy as np

from decal.imaging.layers import inked, over
from decal.imaging.textures import apply_gain, flat, smooth_gain, texture_gain
from decal.utils.rng import Rng
from synth.rendering.scene import Bands, Panel

_NEAREST = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP


def paint_panel(image: np.ndarray, panel: Panel, allowed: np.ndarray | None) -> None:
    """Paint a panel onto a frame, in place.

    Args:
        image: The uint8 RGB frame (height, width, 3).
        panel: What to paint.
        allowed: Boolean (height, width): where it may lie. None allows everywhere.
    """
    reach = 2 + panel.feather
    x, y, width, height = cv2.boundingRect(panel.outline_xy.astype(np.int32))
    left, top = (max(0, int(edge - 2 * reach)) for edge in (x, y))
    right, bottom = (max(0, int(edge + 2 * reach)) for edge in (x + width, y + height))
    region = image[top:bottom, left:right]
    if not region.size:
        return
    rng, size_wh = Rng(panel.seed), (region.shape[1], len(region))
    outline = [((panel.outline_xy - (left, top)) * 16).astype(np.int32)]
    coverage = cv2.fillPoly(np.zeros(region.shape[:2], np.uint8), outline, 255, cv2.LINE_AA, 4)
    paint = flat(panel.colour, size_wh)
    if panel.bands:
        paint = _banded(paint, panel.bands)
    if panel.rim_colour is not None:
        rim = panel.rim_colour.tolist()
        cv2.polylines(paint, outline, True, rim, panel.rim_width, cv2.LINE_AA, 4)
    if panel.feather:
        coverage = cv2.blur(
            cv2.dilate(coverage, None, iterations=int(panel.feather)), (int(2 * reach),) * 2
        )
    if allowed is not None:
        coverage *= allowed[top:bottom, left:right]
    if panel.shading:
        behind = cv2.blur(cv2.cvtColor(region, cv2.COLOR_RGB2GRAY), (9, 9))
        gain = smooth_gain(rng, size_wh, panel.shading * 0.6)
        gain = cv2.addWeighted(gain, 1, behind, panel.shading, -panel.shading * cv2.mean(behind)[0])
        if panel.grain:
            gain = cv2.multiply(gain, texture_gain(rng, size_wh, panel.grain), scale=1 / 128)
        paint = apply_gain(paint, gain)
    over(region, cv2.cvtColor(cv2.merge([paint, coverage]), cv2.COLOR_RGBA2mRGBA))


def _banded(paint: np.ndarray, bands: Bands) -> np.ndarray:
    """Blend towards the bands' colour, by a profile that repeats across the paint."""
    size_wh = paint.shape[1], len(paint)
    step = len(bands.profile) / bands.period

    def across(angle: float) -> np.ndarray:
        matrix = np.array([[step * math.cos(angle), step * math.sin(angle), 0], [0, 0, 0]])
        return cv2.warpAffine(
            bands.profile[None], matrix, size_wh, flags=_NEAREST, borderMode=cv2.BORDER_WRAP
        )

    cover = reduce(cv2.max, map(across, bands.angles))
    over(paint, inked(cv2.blur(cover, (2, 2)), bands.colour))
    return paint
