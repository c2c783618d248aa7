"""Curves, and the outlines of plates and frames, as points from -1 to 1."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from decal.utils.rng import Rng

_STEPS = np.linspace(0, 1, 20)[:, None]


def arc(start: float = 0, end: float = math.tau, count: int = 64) -> np.ndarray:
    """`count` points on the unit circle, from `start` to `end` radians clockwise from the top."""
    angles = np.linspace(start, end, count)
    return np.column_stack([np.sin(angles), -np.cos(angles)])


def polygon(sides: int, phase: float = 0) -> np.ndarray:
    """A regular polygon with a corner at the top, or `phase` of a side further on."""
    start = phase * math.tau / sides
    return arc(start, start + math.tau, sides + 1)[:-1]


def star(points: int, inner: float) -> np.ndarray:
    """A star with so many `points` on the unit circle, and its notches at the radius `inner`."""
    return polygon(2 * points) * np.tile([1, inner], points)[:, None]


def bezier(*controls: tuple[float, float] | np.ndarray) -> np.ndarray:
    """The Bézier curve of any number of control points."""
    order = len(controls) - 1
    powers = np.arange(order + 1)
    counts = [math.comb(order, power) for power in powers]
    return (counts * _STEPS**powers * (1 - _STEPS) ** powers[::-1]) @ np.array(controls)


def sweep(path: np.ndarray, width: float, peak: float = 0.5) -> np.ndarray:
    """The outline of a stroke that is widest at the share `peak` of a path, and tapers away."""
    tangents = np.gradient(path, axis=0)
    normals = tangents[:, ::-1] * (1, -1) / (np.hypot(*tangents.T)[:, None] + 1e-9)
    along = np.interp(np.linspace(0, 1, len(path)), [0, peak, 1], [0, math.pi / 2, math.pi])
    offsets = normals * (width / 2 * np.sin(along))[:, None]
    return np.vstack([path + offsets, (path - offsets)[::-1]])


def mirrored(half: np.ndarray) -> np.ndarray:
    """A symmetric outline from its right half."""
    return np.vstack([half, half[::-1] * (-1, 1)])


def normalised(points: np.ndarray) -> np.ndarray:
    """The points, centred and scaled evenly to reach -1 and 1."""
    low, high = points.min(0), points.max(0)
    return (points - (low + high) / 2) * (2 / max((high - low).max(), 1e-6))


def inset(points: np.ndarray, distance: float, rounded: bool = False) -> np.ndarray:
    """The outline `points` moved inwards by `distance`, with sharp or `rounded` corners.

    A negative distance moves it outwards.
    """
    inner = shapely.Polygon(points).buffer(-distance, 4, join_style="round" if rounded else "mitre")
    if inner.is_empty or inner.geom_type != "Polygon":
        return points * (1 - distance)
    return shapely.get_coordinates(inner.exterior)


class Frame(NamedTuple):
    """An outline, with the centre and half the size of the box inside it that a figure can fill."""

    points: np.ndarray
    centre: tuple[float, float]
    room_wh: tuple[float, float]

    def scaled(self, across: float, down: float, shift: float = 0) -> "Frame":
        """The frame scaled about the origin, then moved down by `shift`."""
        return Frame(
            self.points * (across, down) + (0, shift),
            (self.centre[0] * across, self.centre[1] * down + shift),
            (self.room_wh[0] * across, self.room_wh[1] * down),
        )


def _shield(rng: Rng) -> Frame:
    top, shoulder = rng.choice([(-1, -1), (-1, -0.75), (-1, -0.85), (-0.85, -1)])
    brow = bezier((0, top), (0.5, rng.choice([top, shoulder, shoulder + 0.12])), (1, shoulder))
    side = bezier((1, shoulder), (rng.uniform(0.9, 1), 0.3), (rng.uniform(0.7, 1.1), 0.7), (0, 1))
    return Frame(mirrored(np.vstack([brow, side[1:]])), (0, -0.1), (0.68, 0.56)).scaled(
        rng.uniform(0.72, 0.95), 1
    )


def sample_frame(rng: Rng, kind: str) -> Frame:
    """A frame of the named kind, as large as the canvas."""
    square = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    match kind:
        case "circle":
            return Frame(polygon(64), (0, 0), (0.66, 0.66))
        case "oval":
            return Frame(polygon(64), (0, 0), (0.72, 0.62)).scaled(1, rng.uniform(0.55, 0.8))
        case "upright oval":
            return Frame(polygon(64), (0, 0), (0.64, 0.7)).scaled(rng.uniform(0.65, 0.85), 1)
        case "shield":
            return _shield(rng)
        case "squircle":
            circle = polygon(64)
            points = np.sign(circle) * np.abs(circle) ** rng.uniform(0.3, 0.65)
            return Frame(points, (0, 0), (0.72, 0.72)).scaled(1, rng.uniform(0.72, 1))
        case "burst":
            points = star(rng.randint(8, 24), rng.uniform(0.8, 0.9))
            return Frame(points, (0, 0), (0.56, 0.56))
        case "square":
            frame = Frame(square, (0, 0), (0.8, 0.8))
        case "diamond":
            frame = Frame(polygon(4), (0, 0), (0.47, 0.47))
        case "triangle":
            frame = Frame(normalised(polygon(3)), (0, 0.3), (0.42, 0.42))
        case "wedge":
            frame = Frame(normalised(polygon(3, 0.5)), (0, -0.3), (0.42, 0.42))
        case "trapezium":
            foot = rng.uniform(0.65, 0.85)
            points = square * [[1, 1], [1, 1], [foot, 1], [foot, 1]] * (1, rng.choice([1, 1, -1]))
            frame = Frame(points, (0, 0), (0.64, 0.74)).scaled(1, rng.uniform(0.65, 0.9))
        case _:
            points = normalised(polygon(rng.choice([5, 6, 6, 8]), rng.choice([0, 0.5])))
            frame = Frame(points, (0, 0), (0.58, 0.58))
    if rng.happens(0.5):
        radius = rng.uniform(0.06, 0.3 if kind == "square" else 0.16)
        return frame._replace(points=inset(inset(frame.points, radius), -radius, rounded=True))
    return frame
