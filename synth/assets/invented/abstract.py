"""Abstract symbols: a few simple shapes, repeated, mirrored, swept or cut."""

import math

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.invented.canvas import ACCENT, CLEAR, INKS, MAIN, SIDE, Canvas, turned
from synth.assets.invented.design import Design
from synth.assets.invented.outlines import arc, bezier, mirrored, normalised, polygon, star, sweep

Shapes = list[np.ndarray]


def _point(rng: Rng, reach: float = 1) -> tuple[float, float]:
    return rng.within(reach), rng.within(reach)


def _rotary(rng: Rng, detail: Rng) -> Shapes:
    """Petals, blades or rays round a centre."""
    folds, start = detail.choice([2, 3, 4, 4, 5, 5, 6, 7, 8, 10, 12]), rng.uniform(0.04, 0.4)
    width = min(1.0, 3.6 / folds) * rng.uniform(0.45, 0.9)
    kind = rng.random()
    if kind < 0.45 or folds < 4:
        path = bezier((0, -start), (rng.uniform(0.2, 0.9), -0.6), (rng.within(0.7), -1))
        blade = sweep(path, width * 0.8, rng.uniform(0.2, 0.8))
    elif kind < 0.6:
        blade = sweep(bezier((0, -start), (0, -1)), width, rng.uniform(0.3, 0.9))
    elif kind < 0.7:
        blade = polygon(24) * width / 2 + (0, -0.75)
    else:
        waist, skew = -rng.uniform(0.5, 1), rng.choice([0, rng.within(0.5)])
        blade = np.array([(0, -start), (width / 2, waist), (skew, -1), (-width / 2, waist)])
    shapes = [turned(blade, math.tau * fold / folds) for fold in range(folds)]
    if detail.happens(0.35):
        shapes.append(polygon(24) * max(0.12, start * 0.8))
    return shapes


def _sweeps(rng: Rng, detail: Rng) -> Shapes:
    """Tapered strokes side by side, as in waves and flames."""
    controls = np.array([(-1, 0), (-0.4, rng.within(1.3)), (0.4, rng.within(1.3)), (1, 0)])
    controls[1:3] += [_point(rng, 0.6), _point(detail, 0.4)]
    width, peak, shrink = rng.uniform(0.18, 0.45), rng.uniform(0.15, 0.85), rng.uniform(0.7, 1)
    fan, angle = rng.choice([0, 0.25]), rng.choice([0, -0.4, -0.8, 1.57]) + rng.within(0.2)
    shapes = []
    for number in range(detail.choice([1, 2, 2, 3, 3, 4])):
        path = turned(bezier(*controls) * shrink**number, fan * number) + (0, number * width * 1.2)
        shapes.append(turned(sweep(path, width, peak), angle))
    return shapes


def _crescents(rng: Rng, detail: Rng) -> Shapes:
    """Tapered arcs that chase each other or nest, as orbits do."""
    count, nested, squash = detail.randint(1, 3), rng.happens(0.5), rng.choice([1, 1, 0.7, 0.45])
    span, start, width = rng.uniform(2.2, 5), detail.uniform(0, 6), rng.uniform(0.18, 0.4)
    peak, tilt, shapes = rng.uniform(0.2, 0.8), rng.within(0.6), []
    for number in range(count):
        radius = 1 - 0.32 * number if nested else 1
        begin = start + (0 if nested else number * math.tau / count)
        path = arc(begin, begin + (span if nested else min(5.4, 6.6 / count)), 32) * radius
        shapes.append(turned(sweep(path, width * radius, peak) * (1, squash), tilt))
    if count < 3 and detail.happens(0.6):
        shapes.append((star(5, 0.42) if detail.happens(0.4) else polygon(32)) * 0.38 * squash)
    return shapes


def _chevrons(rng: Rng, detail: Rng) -> Shapes:
    """Stacked chevrons, or leaning bars."""
    thick, rise, count = rng.uniform(0.2, 0.5), rng.uniform(0.35, 1.1), detail.randint(1, 5)
    step, taper, tip = thick * rng.uniform(1.3, 1.8), rng.choice([0, 0.12, -0.2]), rng.random()
    if rng.happens(0.55):
        one = mirrored(np.array([(0, 0), (1, rise), (1, rise + thick * tip), (0, thick)]))
    else:
        lean, count = rng.choice([0, 0.3]) + rng.within(0.2), count + 1
        one = np.array([(-1 + lean, 0), (1 + lean, 0), (1, thick), (-1, thick)])
    shift, angle = rng.choice([0, 0, 0, 0.25]), detail.randrange(4) * math.pi / 2
    return [turned(one * (1 - taper * n, 1) + (shift * n, step * n), angle) for n in range(count)]


def _facets(rng: Rng, detail: Rng) -> Shapes:
    """Angular pieces with mirror or half-turn symmetry, as in stylised birds and letters."""
    flip, shapes = rng.choice([(-1, 1), (-1, 1), (-1, -1)]), []
    for source in (rng, detail)[: rng.randint(1, 2)][::-1]:
        corners = np.array([(source.randint(0, 4), source.randint(-4, 4)) for _ in range(4)]) / 4
        corners[0, 0], corners[1, 0] = 0, source.uniform(0.6, 1)
        corners += [(0, 0), (0, 0), (0, 0.3), (0, -0.3)]
        offsets = corners - corners.mean(0)
        corners = corners[np.argsort(np.arctan2(*offsets.T))] + (rng.choice([0, 0.05]), 0)
        shapes += [corners, corners * flip]
    return shapes


def _tiles(rng: Rng, detail: Rng) -> Shapes:
    """A grid of squares, discs, triangles and quarter discs."""
    square = polygon(4, 0.5) * math.sqrt(2)
    quarter = np.vstack([arc(0, math.pi / 2, 12) * 2, [(0, 0)]]) + (-1, 1)
    kinds = rng.sample([square, polygon(24), square[:3], quarter], rng.randint(1, 2))
    rows, columns, size = rng.randint(2, 3), rng.randint(2, 3), rng.choice([0.5, 0.45, 0.42])
    angle = rng.choice([0, 0, math.pi / 4])
    tiles = [
        turned(detail.choice(kinds), detail.randrange(4) * math.pi / 2) * size + (column, row)
        for row in range(rows)
        for column in range(columns)
    ]
    return [turned(tile, angle) for tile in detail.sample(tiles, len(tiles) - rng.randint(1, 2))]


def _blob(rng: Rng, detail: Rng) -> Shapes:
    """A smooth silhouette with lobes or spikes, as in leaves, crowns and splashes."""
    angles, radii = np.linspace(0, math.pi, 60), np.ones(60)
    for source in (rng, rng, detail):
        wave = np.cos(angles * source.randint(1, 7) / rng.choice([1, 2]))
        radii += source.within(0.55) * (np.abs(wave) if source.happens(0.6) else wave)
    half = arc(0, math.pi, 60) * np.maximum(radii, 0.15)[:, None]
    return [turned(mirrored(half), rng.choice([0, 0, rng.within(1)]))]


def _links(rng: Rng, detail: Rng) -> Shapes:
    """Rings, ovals or polygons that interlock."""
    ring = polygon(rng.choice([40, 40, 40, 3, 4, 6]), rng.choice([0, 0.5]))
    ring = np.vstack([ring, ring[:1]]) * (rng.choice([1, 1, 0.6, 0.45]), 1)
    link = np.vstack([ring, ring[::-1] * rng.uniform(0.7, 0.88)])
    count, gap = detail.randint(2, 5), detail.uniform(0.45, 0.8)
    if count < 4 and rng.happens(0.5):
        return [link + (2 * gap * number * ring.max(0)[0], 0) for number in range(count)]
    return [turned(link + (0, -gap), math.tau * number / count) for number in range(count)]


def line_figure(rng: Rng, detail: Rng) -> Shapes:
    """Symmetric lines and curves, as in a badge of bent metal.

    Args:
        rng: The stream for the figure as a whole.
        detail: The stream for the stroke that a look-alike changes.
    """
    flip, width, shapes = rng.choice([(-1, 1)] * 3 + [(-1, -1)]), rng.uniform(0.1, 0.24), []
    for source in (detail, rng, rng)[: rng.randint(1, 3)]:
        start = source.choice([0, 0, 0.35]), source.choice([-1, -0.3, 0.3, 1])
        end = source.uniform(0.45, 1), -math.copysign(source.uniform(-0.2, 1), start[1])
        bend = source.uniform(0, 1), source.within(1)
        if source.happens(0.55):
            strokes = [sweep(bezier(start, bend, end), width * 1.3, source.uniform(0.05, 0.6))]
        else:
            legs = [np.array(leg) for leg in [(start, bend), (bend, end)]]
            sides = [turned(b - a, math.pi / 2) / (math.dist(a, b) + 1e-6) for a, b in legs]
            strokes = [
                np.vstack([leg + side * width / 2, leg[::-1] - side * width / 2])
                for leg, side in zip(legs, sides, strict=True)
            ] + [polygon(12) * width / 2 + bend]
        shapes += [one * sign for one in strokes for sign in ((1, 1), flip)]
    return shapes


_KINDS = {
    _rotary: 4,
    _sweeps: 3.5,
    _crescents: 2,
    _chevrons: 2,
    _facets: 2,
    _tiles: 1.3,
    _blob: 1.5,
    _links: 1.3,
    line_figure: 2,
}


def draw_shapes(shapes: Shapes, inks: tuple[int, ...] = (MAIN,)) -> Canvas:
    """The shapes, scaled together to fill a canvas, taking the inks in turn."""
    canvas, ends = Canvas(), np.cumsum([len(shape) for shape in shapes])
    for number, shape in enumerate(np.split(normalised(np.vstack(shapes)), ends[:-1])):
        canvas.fill(shape, inks[number % len(inks)])
    return canvas


def _cut_solid(rng: Rng, detail: Rng, inks: tuple[int, ...]) -> Canvas:
    """A disc or a polygon, parted by curved channels."""
    canvas, width = Canvas(), rng.uniform(0.08, 0.24)
    canvas.fill(normalised(polygon(rng.choice([48, 48, 3, 4, 4, 6]), rng.choice([0, 0.5]))))
    path = bezier((-1.4, rng.within(0.4)), _point(detail, 1.2), _point(detail, 1.2), (1.4, 0))
    angle, count = rng.uniform(0, math.pi), detail.randint(1, 3)
    beyond = Canvas()
    beyond.fill(turned(np.vstack([path, [(2, 2), (-2, 2)]]), angle), inks[-1])
    cv2.copyTo(beyond.pixels, cv2.min(beyond.pixels, canvas.pixels), canvas.pixels)
    for number in range(count):
        canvas.fill(sweep(turned(path - (0, number * 2.4 * width), angle), width * 1.2), CLEAR)
    return canvas


def abstract_symbol(design: Design) -> Canvas:
    """A symbol in up to three inks. Look-alikes change a count, a direction or one piece."""
    rng, detail = design.part("symbol", 0.6), design.part("symbol detail", 3)
    fixed = design.fixed("symbol")
    inks = fixed.choice([(MAIN,), (MAIN, ACCENT), (MAIN, MAIN, ACCENT, ACCENT), INKS])
    if fixed.happens(0.12):
        return _cut_solid(rng, detail, inks)
    kind = fixed.choices(list(_KINDS), list(_KINDS.values()))[0]
    canvas = draw_shapes(kind(rng, detail), inks)
    if fixed.happens(0.06):
        period = fixed.randint(20, 44)
        canvas.pixels[np.arange(SIDE) % period < period / 3] = CLEAR
    return canvas
