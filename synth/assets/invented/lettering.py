"""Sets words as masks: in a line, or bent round a circle."""

import math
from functools import cache

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.invented.canvas import SIDE, crop, resized, slanted
from synth.assets.invented.design import Design
from synth.assets.invented.typefaces import EM, Face, glyph
from synth.assets.invented.words import visual_order


def set_line(text: str, face: Face, tracking: float = 0, bounce: float = 0) -> np.ndarray:
    """One line as a cropped mask.

    Args:
        text: The characters.
        face: Their typeface.
        tracking: Space added between letters, in ems.
        bounce: How far every other letter is raised, in ems.
    """
    pen, placed = 0.0, []
    for number, character in enumerate(visual_order(text)):
        mask, left, top, advance = glyph(face, character)
        placed.append((mask, round(pen) + left, top - round(number % 2 * bounce * EM)))
        pen += advance + (0 if face.joined else tracking * EM)
    left, top = min(x for _, x, _ in placed), min(y for _, _, y in placed)
    right = max(x + mask.shape[1] for mask, x, _ in placed)
    bottom = max(y + len(mask) for mask, _, y in placed)
    line = np.zeros((bottom - top, right - left), np.uint8)
    for mask, x, y in placed:
        region = line[y - top :, x - left :][: len(mask), : mask.shape[1]]
        np.maximum(region, mask, out=region)
    return crop(line)


def _cased(rng: Rng, word: str, face: Face) -> str:
    cased = rng.choices([word.upper(), word.capitalize(), word], [55, 27, 18])[0]
    if face.joined:
        return word.capitalize()
    return word.upper() if len(word) < 4 and rng.happens(0.7) else cased


def lettering(design: Design, name: str, length: int) -> np.ndarray:
    """A word in a style of its own, as a mask. Look-alikes change its letters or its face.

    Args:
        design: The random choices.
        name: Which part of the mark it is, such as "motto".
        length: Its number of letters.
    """
    rng = design.fixed(f"{name} style")
    script = design.vocabulary.script(design.fixed("script"))
    face = design.face(name, script)
    word = _cased(rng, design.word(name, script, length), face)
    tracking = rng.choices([-0.06, -0.025, 0, 0.05, 0.2], [2, 4, 4, 2, 1])[0]
    line = set_line(word, face, tracking, 0.09 if rng.happens(0.04) and not face.joined else 0)
    if rng.happens(0.35):
        line = resized(line, line.shape[1] * rng.log_uniform(0.72, 1.4), len(line))
    if rng.happens(0.14):
        line = crop(slanted(line, rng.uniform(0.15, 0.35)))
    return line


def arched(mask: np.ndarray, rise: float, tilt: float = 0, bulge: float = 0) -> np.ndarray:
    """Bend a mask. The amounts are shares of its height.

    Args:
        mask: uint8 coverage, (height, width).
        rise: How far its middle is raised.
        tilt: How far its right end is raised.
        bulge: How much taller its middle is.
    """
    height, width = mask.shape
    margin = math.ceil(height * (abs(rise) + abs(tilt) + abs(bulge)))
    across = np.linspace(-1, 1, width, dtype=np.float32)
    hump = 1 - across**2
    down = np.arange(-margin, height + margin, dtype=np.float32)[:, None] - height / 2
    rows = (down + height * (rise * hump + tilt * across)) / (1 + bulge * hump) + height / 2
    columns = np.tile(np.arange(width, dtype=np.float32), (len(rows), 1))
    return crop(cv2.remap(mask, columns, rows, cv2.INTER_LINEAR))


@cache
def _polar() -> tuple[np.ndarray, np.ndarray]:
    """The angle from straight up and the radius of each pixel in the top half of a canvas."""
    axis = np.linspace(-1, 1, SIDE, dtype=np.float32)
    x, y = np.meshgrid(axis, axis[: SIDE // 2])
    return np.arctan2(x, -y), np.hypot(x, y)


def round_the_top(mask: np.ndarray, inner: float, outer: float) -> np.ndarray:
    """`mask` bent between the radii `inner` and `outer`, as a canvas's top half."""
    height, width = mask.shape
    span = min(2.9, 1.15 * width / height * (outer - inner) * 2 / (outer + inner))
    angle, radius = _polar()
    columns = angle * (width / span) + width / 2
    rows = (outer - radius) * (height / (outer - inner))
    return cv2.remap(mask, columns, rows, cv2.INTER_LINEAR)
