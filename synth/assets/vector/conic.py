"""Figma's angular gradients, which it exports as CSS in a `foreignObject`."""

import math
import re
from xml.etree.ElementTree import Element

import numpy as np

from synth.assets.vector.css import style_of
from synth.assets.vector.css_values import Token, parse_colour, split_commas, words

_SIDE = 768
_TURNS = {"deg": 1 / 360, "turn": 1, "rad": 1 / math.tau, "grad": 1 / 400, "%": 1 / 100}


def conic_gradient(foreign: Element) -> np.ndarray | None:
    """Draw a `foreignObject` that is filled by one centred conic gradient.

    Returns:
        Straight uint8 RGBA, to be stretched over the element. None if it holds anything else.
    """
    if len(foreign) != 1 or len(foreign[0]) or "".join(foreign.itertext()).strip():
        return None
    style = style_of(foreign[0])
    background = words(style.pop("background", "") or style.pop("background-image", ""))
    if len(background) != 1 or getattr(background[0], "lower_name", "") != "conic-gradient":
        return None
    try:
        opacity = float(style.pop("opacity", 1))
        if style != {"width": "100%", "height": "100%"}:
            return None
        width, height = (float(foreign.attrib[name]) for name in ("width", "height"))
        start, positions, colours = _parse_stops(split_commas(background[0].arguments))
    except (ValueError, LookupError):
        return None
    across = np.linspace(-1, 1, _SIDE)
    turns = (np.arctan2(across * width, -across[:, None] * height) / math.tau - start) % 1
    rgba = np.dstack([np.interp(turns, positions, channel) for channel in colours.T])
    return np.rint(255 * rgba * (1, 1, 1, opacity)).clip(0, 255).astype(np.uint8)


def _parse_stops(arguments: list[str]) -> tuple[float, np.ndarray, np.ndarray]:
    """The starting angle and each stop's position, in turns, and the stops' RGBA in 0-1."""
    start = 0.0
    if heading := re.fullmatch(r"from\s+(\S+)(\s+at 50% 50%)?", arguments[0]):
        start, arguments = _turns(words(heading[1])[0]), arguments[1:]
    positions, colours = [], []
    for stop in arguments:
        first, *angles = words(stop)
        if (colour := parse_colour(first.serialize())) is None:
            raise ValueError(stop)
        for position in [_turns(angle) for angle in angles] or [math.nan]:
            positions.append(position)
            colours.append(colour)
    # Stops with no position are spread evenly between those that have one.
    for index, default in ((0, 0.0), (-1, 1.0)):
        if math.isnan(positions[index]):
            positions[index] = default
    given = np.flatnonzero(~np.isnan(positions))
    spread = np.interp(range(len(positions)), given, np.take(positions, given))
    return start, np.maximum.accumulate(spread), np.array(colours)


def _turns(angle: Token) -> float:
    if angle.type not in ("dimension", "percentage", "number"):
        raise ValueError(angle.serialize())
    return angle.value * _TURNS[angle.lower_unit if angle.type == "dimension" else "%"]
