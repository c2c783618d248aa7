"""What a mark is made of, when it is not flat ink: metal, relief, thread, light or worn print.

Each finish changes the look of a premultiplied RGBA layer, and leaves the mark where it is.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.layers import inked, over, shifted
from decal.imaging.textures import apply_gain, smooth_gain, speckle
from decal.utils.rng import Rng

_WHITE, _BLACK = np.full(3, 255.0), np.zeros(3)
_REACHES = {"neon": 2.5, "chrome": 1, "relief": 1, "woven": 1.5, "spread": 1}
"""How far each finish draws outside the mark, in pitches."""


@dataclass(frozen=True)
class Finish:
    """One of `FINISHES`, with its parameters."""

    name: str
    pitch: float
    """The width of a bevel, a thread, a screen's pixel or a glow, in frame pixels."""
    strength: float
    """From 0 to 1."""
    angle: float
    """The direction of the light, or across the threads, in radians."""
    tint: np.ndarray
    """The RGB of the surface that a relief is pressed into."""
    seed: int
    """Selects the pattern of reflections or wear."""

    @property
    def reach(self) -> float:
        """How far it draws outside the mark, in frame pixels."""
        return _REACHES.get(self.name, 0) * self.pitch

    def apply(self, layer: np.ndarray, is_plate: bool) -> np.ndarray:
        """Finish a premultiplied uint8 RGBA layer (height, width, 4), which may be overwritten."""
        return FINISHES[self.name](layer, self, is_plate)


def _slope(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """How far a bevelled mark faces the light, as uint8 in which 128 is level."""
    height = cv2.extractChannel(layer, 3)
    if is_plate:  # The design stands on the plate.
        height = cv2.addWeighted(height, 0.3, cv2.cvtColor(layer, cv2.COLOR_RGBA2GRAY), 0.9, 0)
    height = cv2.GaussianBlur(height, (0, 0), finish.pitch / 2)
    x, y = finish.pitch * math.cos(finish.angle), finish.pitch * math.sin(finish.angle)
    kernel = np.array([[0, -y, 0], [-x, 0, x], [0, y, 0]], np.float32) * 0.3
    return cv2.filter2D(height, -1, kernel, delta=128)


def _chrome(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Environment mapping: the bevel's slope looks up bands of bright sky and dark ground."""
    rng, alpha = Rng(finish.seed), cv2.extractChannel(layer, 3)
    curve = smooth_gain(rng, (layer.shape[1], len(layer)), 0.6)
    facing = cv2.addWeighted(_slope(layer, finish, is_plate), 1, curve, 1, -128)
    bands = np.array([[10, 20, 50, 110, 190, 240, 290, 320, 330]], np.float32)
    bands += rng.arrays().uniform(-70, 70, bands.shape).astype(np.float32)
    bands = 190 + (cv2.resize(bands, (256, 1)) - 190) * finish.strength
    mirrored = cv2.LUT(facing, cv2.convertScaleAbs(bands.clip(min=0), None, 0.7))
    metal = apply_gain(layer, mirrored)
    depth = finish.pitch * 0.6
    edge = shifted(alpha, depth * math.cos(finish.angle), depth * math.sin(finish.angle))
    beneath = inked(edge, _BLACK, 0.75 * finish.strength)
    over(beneath, cv2.min(metal, cv2.merge([alpha] * 4)))
    return beneath


def _relief(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Pressed into the surface: only its lit and shaded edges show it."""
    slope, gain = _slope(layer, finish, is_plate), 1 + 2 * finish.strength
    pressed = inked(cv2.extractChannel(layer, 3), finish.tint, 0.85)
    for sign, colour, opacity in ((1, _WHITE, 0.55), (-1, _BLACK, 0.7)):
        edges = cv2.addWeighted(slope, sign * gain, slope, 0, -128 * sign * gain)
        over(pressed, inked(edges, colour, opacity))
    return pressed


def _threads(layer: np.ndarray, pitch: float, angle: float) -> np.ndarray:
    """Parallel stripes from 0 to 255, `pitch` pixels apart, of a layer's size."""
    height, width = layer.shape[:2]
    step_x, step_y = 16 * math.cos(angle) / pitch, 16 * math.sin(angle) / pitch
    matrix = np.array([[step_x, step_y, 0], [0, 0, 0]])
    wave = np.array([[0, 20, 75, 140, 195, 230, 250, 255, 255, 250, 230, 195, 140, 75, 20, 0]])
    return cv2.warpAffine(
        wave.astype(np.uint8),
        matrix,
        (width, height),
        flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_WRAP,
    )


def _faded(layer: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A layer whose opacity is multiplied by (height, width) uint8, in which 255 keeps it."""
    return cv2.multiply(layer, cv2.merge([kept] * 4), scale=1 / 255)


def _spread(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Edges that wander, as ink does along fibres."""
    alpha = cv2.extractChannel(layer, 3)
    soft = cv2.GaussianBlur(layer, (0, 0), finish.pitch / 2.5)
    noise = speckle(Rng(finish.seed), (layer.shape[1], len(layer)), finish.pitch)
    gain = cv2.convertScaleAbs(noise, None, 1.3, 30)
    rough = cv2.multiply(soft, cv2.merge([gain] * 4), scale=1 / 128)
    return cv2.copyTo(layer, cv2.inRange(alpha, 200, 255), rough)


def _embroidery(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Satin stitch: raised, with a sheen along each thread and a frayed edge."""
    threads = _threads(layer, finish.pitch, finish.angle)
    alpha = cv2.extractChannel(layer, 3)
    sheen = cv2.addWeighted(_slope(layer, finish, is_plate), 0.6, threads, 0.35, -5)
    stitched = apply_gain(cv2.addWeighted(layer, 0.8, cv2.merge([alpha] * 4), 0.2, 0), sheen)
    core = cv2.erode(alpha, None)
    return _faded(cv2.min(stitched, cv2.merge([alpha] * 4)), cv2.max(threads, core | 110))


def _woven(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Stepped along the weft, and broken where the warp crosses it."""
    height, width = layer.shape[:2]
    cells_wh = max(2, round(width / finish.pitch)), max(2, round(height / finish.pitch))
    cells = cv2.resize(cv2.blur(layer, (round(finish.pitch),) * 2), cells_wh)
    if not is_plate:
        cells = cv2.convertScaleAbs(cells, None, 1.25)
    stepped = cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    threads = _threads(layer, finish.pitch * 1.5, finish.angle)
    depth = (0.3 if is_plate else 0.8) * finish.strength
    return _faded(stepped, cv2.convertScaleAbs(threads, None, depth * 1.2, 255 * (1 - depth)))


def _stamped(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Patchy ink with specks missing, from a stamp or from wear."""
    rng, size_wh = Rng(finish.seed), (layer.shape[1], len(layer))
    specks, patches = speckle(rng, size_wh, finish.pitch), smooth_gain(rng, size_wh, 0.5)
    kept = cv2.addWeighted(specks, 2, patches, 1, -60 - 140 * finish.strength)
    return _faded(layer, cv2.max(kept, 50))


def _screen(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """Lit pixels with dark gaps, which bloom."""
    grid = cv2.min(
        *(_threads(layer, finish.pitch, finish.angle + turn) for turn in (0, math.pi / 2))
    )
    depth = 0.6 * finish.strength
    lit = apply_gain(layer, cv2.convertScaleAbs(grid, None, depth, 150 - 150 * depth))
    return cv2.addWeighted(lit, 0.7, cv2.blur(layer, (3, 3)), 0.45, 0)


def _neon(layer: np.ndarray, finish: Finish, is_plate: bool) -> np.ndarray:
    """An overexposed core in a halo of its own colour."""
    side = 2 * round(finish.pitch) + 1
    halo = cv2.blur(cv2.blur(layer, (side, side)), (side, side))
    core = layer
    if not is_plate:
        white = cv2.merge([cv2.extractChannel(layer, 3)] * 4)
        core = cv2.addWeighted(layer, 1 - 0.7 * finish.strength, white, 0.7 * finish.strength, 0)
    glowing = cv2.convertScaleAbs(halo, None, 0.5 + 0.6 * finish.strength)
    over(glowing, core)
    return glowing


FINISHES: dict[str, Callable[[np.ndarray, Finish, bool], np.ndarray]] = {
    "chrome": _chrome,
    "relief": _relief,
    "embroidery": _embroidery,
    "woven": _woven,
    "stamped": _stamped,
    "spread": _spread,
    "screen": _screen,
    "neon": _neon,
}
