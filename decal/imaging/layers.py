"""Arithmetic on premultiplied uint8 RGBA."""

import math

import cv2
import numpy as np


def over(canvas: np.ndarray, layer: np.ndarray) -> None:
    """Lay premultiplied RGBA over an RGB or premultiplied RGBA `canvas` of its size, in place."""
    clear = cv2.bitwise_not(cv2.extractChannel(layer, 3))
    if canvas.shape[2] == 3:
        layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)
    behind = cv2.multiply(canvas, cv2.merge([clear] * canvas.shape[2]), scale=1 / 255)
    canvas[:] = cv2.add(behind, layer, dst=behind)


def inked(coverage: np.ndarray, colour: np.ndarray, opacity: float = 1) -> np.ndarray:
    """A layer of one colour, from (height, width) coverage."""
    shares = [level * opacity / 255 for level in colour.tolist()] + [opacity]
    return cv2.merge([cv2.convertScaleAbs(coverage, None, share) for share in shares])


def shifted(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
    """An image moved right by `x` and down by `y` pixels, which may be fractions."""
    return cv2.warpAffine(pixels, np.array([[1.0, 0, x], [0, 1, y]]), pixels.shape[1::-1])


def clip_to(
    frame: np.ndarray, layer: np.ndarray, left: int, top: int
) -> tuple[tuple[slice, slice], np.ndarray]:
    """The frame's region that a layer at (left, top) covers, and the part of the layer in it."""
    x, y = max(left, 0), max(top, 0)
    inside = layer[y - top : max(0, len(frame) - top), x - left : max(0, frame.shape[1] - left)]
    return (slice(y, y + len(inside)), slice(x, x + inside.shape[1])), inside


def grown(pixels: np.ndarray, radius: float) -> np.ndarray:
    """Dilate by a fractional radius, or erode by a negative one."""
    whole = math.ceil(abs(radius))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * whole + 1,) * 2)
    changed = (cv2.dilate if radius > 0 else cv2.erode)(pixels, disc)
    return cv2.addWeighted(changed, abs(radius) / whole, pixels, 1 - abs(radius) / whole, 0)
