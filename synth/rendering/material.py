"""A mark's colours, shading and edges, and the finish that it has."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.layers import grown, inked, over, shifted
from decal.imaging.textures import apply_gain, smooth_gain, texture_gain
from decal.utils.rng import Rng
from synth.rendering.finishes import Finish

UNCHANGED = np.eye(3, 4)


@dataclass(frozen=True)
class Material:
    """Lengths are in frame pixels, and zero turns an effect off."""

    colours: np.ndarray
    """A 3x4 map from (red, green, blue, 1) to the new colour, in 0-255."""
    shading: float = 0
    grain: float = 0
    weight: float = 0
    outline: float = 0
    outline_colour: np.ndarray | None = None
    emboss: float = 0
    depth: float = 0
    """How far the sides of a solid mark show behind its face."""
    shadow: float = 0
    shadow_blur: float = 0
    shadow_opacity: float = 0.65
    light_angle: float = 0
    blur: float = 0
    hard_edge: bool = False
    seed: int = 0
    finish: Finish | None = None

    @property
    def margin(self) -> int:
        """The room that the effects need around the artwork."""
        reach = abs(self.weight) + self.outline + self.depth + self.shadow
        reach += 2 * (self.shadow_blur + self.blur)
        return 2 + math.ceil(reach + (self.finish.reach if self.finish else 0))

    def apply(self, layer: np.ndarray, is_plate: bool) -> tuple[np.ndarray, np.ndarray]:
        """Give warped artwork this material.

        Args:
            layer: Premultiplied uint8 RGBA (height, width, 4), with `margin` clear pixels around.
            is_plate: Whether the design lies in the colours, and not in the outline.

        Returns:
            The layer to paste, and the mark's own alpha (height, width) for its label. That has
            no shadow, glow, sides or outline, and no gaps where threads or wear break the ink.
        """
        size_wh = layer.shape[1], len(layer)
        if self.weight:
            layer = _reweighted(layer, self.weight, is_plate)
        if self.colours is not UNCHANGED:
            layer = _repainted(layer, self.colours)
        if self.shading:
            layer = apply_gain(layer, smooth_gain(Rng(self.seed), size_wh, self.shading))
        if self.grain:
            layer = apply_gain(layer, texture_gain(Rng(self.seed + 1), size_wh, self.grain))
        if self.hard_edge:
            layer = cv2.cvtColor(layer, cv2.COLOR_mRGBA2RGBA)
            layer[..., 3] = np.where(layer[..., 3] >= 128, 255, 0)
            layer = cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA)
        alpha = cv2.extractChannel(layer, 3)
        if self.finish:
            layer = self.finish.apply(layer, is_plate)
        light = math.cos(self.light_angle), math.sin(self.light_angle)
        if self.emboss:
            layer = _embossed(layer, alpha, light[0] * self.emboss, light[1] * self.emboss)
        if self.outline_colour is not None:
            layer = _on_top(layer, inked(grown(alpha, self.outline), self.outline_colour))
        if self.depth:
            layer = _extruded(layer, self.depth, Rng(self.seed + 2))
        if self.shadow:
            cast = shifted(alpha, light[0] * self.shadow, light[1] * self.shadow)
            cast = cv2.GaussianBlur(cast, (0, 0), self.shadow_blur)
            layer = _on_top(layer, inked(cast, np.zeros(3), self.shadow_opacity))
        if self.blur:
            layer = cv2.GaussianBlur(layer, (0, 0), self.blur)
        return layer, alpha


def _repainted(layer: np.ndarray, colours: np.ndarray) -> np.ndarray:
    if not colours[:, :3].any():  # One ink, which needs none of the slow four-channel transform.
        return inked(cv2.extractChannel(layer, 3), colours[:, 3])
    rows = [[*mix, offset / 255] for *mix, offset in colours.tolist()]
    return cv2.transform(layer, np.array([*rows, [0, 0, 0, 1]]))


def _on_top(layer: np.ndarray, beneath: np.ndarray) -> np.ndarray:
    over(beneath, layer)
    return beneath


def _reweighted(layer: np.ndarray, radius: float, is_plate: bool) -> np.ndarray:
    """Bolder or thinner strokes. On a plate the light or dark parts spread, within its outline."""
    changed = grown(layer, radius)
    if is_plate:
        solid = grown(cv2.extractChannel(layer, 3), -math.ceil(abs(radius))) == 255
        return cv2.copyTo(changed, solid.view(np.uint8), layer)
    keeps_strokes = cv2.sumElems(changed)[3] > 0.65 * cv2.sumElems(layer)[3]
    return changed if keeps_strokes else layer


def _extruded(layer: np.ndarray, depth: float, rng: Rng) -> np.ndarray:
    """Sweep the face back in one direction, and darken the sides that this leaves."""
    angle, sides = rng.within(math.pi), layer.copy()
    for step in (depth / 8, depth / 8, depth / 4, depth / 2):  # Each doubles the sweep.
        sides = _on_top(sides, shifted(sides, step * math.cos(angle), step * math.sin(angle)))
    shade = rng.uniform(0.25, 0.8)
    return _on_top(layer, cv2.multiply(sides, np.array([shade, shade, shade, 1])))


def _embossed(layer: np.ndarray, alpha: np.ndarray, x: float, y: float) -> np.ndarray:
    """A highlight on the edges that face the light, and shade on the others."""
    for side, colour in ((1, np.full(3, 255.0)), (-1, np.zeros(3))):
        edge = cv2.subtract(alpha, shifted(alpha, side * x, side * y))
        over(layer, inked(edge, colour, 0.6))
    layer[..., 3] = alpha
    return layer
