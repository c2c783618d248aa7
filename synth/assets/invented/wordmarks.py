"""Marks that are mostly lettering: bare, decorated, on a plate, or beside a symbol."""

import math

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.invented.abstract import abstract_symbol
from synth.assets.invented.canvas import (
    ACCENT,
    CLEAR,
    INKS,
    MAIN,
    PAPER,
    SIDE,
    Canvas,
    crop,
    grown,
    resized,
    turned,
)
from synth.assets.invented.design import Design
from synth.assets.invented.emblems import badge, bare_figure, draw_plate
from synth.assets.invented.lettering import arched, lettering
from synth.assets.invented.outlines import Frame, arc, bezier, inset, polygon, star, sweep


def _name(design: Design) -> np.ndarray:
    """One word or two lines, sometimes bent."""
    rng = design.fixed("name layout")
    mask = lettering(design, "name", rng.choice([2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 8, 9]))
    if rng.happens(0.16):
        second, share = lettering(design, "second line", rng.randint(4, 9)), rng.uniform(0.6, 1)
        canvas = Canvas()
        height = canvas.place(mask, (0, -0.5), (1, 0.45))[1]
        below = min(0.4, share * len(second) / second.shape[1])
        canvas.place(second, (0, height + below - 0.45), (share, below))
        return canvas.mask()
    if rng.happens(0.13):
        bends = [(0.5, 0, 0), (0.25, 0, 0), (-0.3, 0, 0), (0, 0.3, 0), (0, 0, 0.4), (0, 0, -0.25)]
        return arched(mask, *rng.choice(bends))
    return mask


def _ornament(canvas: Canvas, rng: Rng, width: float, height: float) -> None:
    """A stroke or a small shape beside lettering that has this half size."""
    side, kind = rng.choice([1, 1, -1]), rng.randrange(6)
    if kind < 2:
        level, sag = side * (height + 0.07), side * rng.uniform(0.05, 0.35)
        path = bezier((-width * rng.uniform(0.4, 1), level), (0, level + sag), (width, level))
        canvas.fill(sweep(path, rng.uniform(0.05, 0.12), rng.uniform(0.15, 0.85)), ACCENT)
    elif kind == 2:
        for sign in (side, -side)[: rng.randint(1, 2)]:
            canvas.box((0, sign * (height + 0.07)), (width, rng.uniform(0.012, 0.035)), ACCENT)
    elif kind == 3:
        shape = rng.choice([star(5, 0.42), star(4, 0.3), polygon(24) * 0.7, polygon(4)])
        count, x = rng.choice([1, 1, 3]), rng.choice([0, rng.within(width - 0.3)])
        for number in range(count):
            canvas.fill(shape * 0.11 + (x + 0.24 * (number - count // 2), -height - 0.13), ACCENT)
    elif kind == 4:
        start = rng.uniform(0, math.tau)
        orbit = arc(start, start + rng.uniform(3, 5.8), 40) * (0.95, min(0.9, height * 1.5 + 0.12))
        canvas.fill(turned(sweep(orbit, 0.08, rng.uniform(0.2, 0.8)), rng.uniform(-0.2, 0)), ACCENT)
    else:
        for number in range(3):
            centre = (number - 1) * width * 0.68, side * (height + 0.09)
            canvas.box(centre, (width * 0.31, 0.035), INKS[number])


def wordmark(design: Design) -> Canvas:
    """Lettering with no plate."""
    rng, mask, canvas = design.fixed("wordmark"), _name(design), Canvas()
    style, ornament = rng.random(), design.part("ornament", 0.7)
    decorated = ornament.happens(0.27)
    room_wh = (0.86, 0.55) if decorated else (1, 1)
    if style < 0.15:  # An outline, with or without letters inside it.
        mask = resized(mask, 280, 280 * len(mask) / mask.shape[1]) if mask.shape[1] > 280 else mask
        radius = rng.randint(2, 6)
        width, height = canvas.place(grown(mask, radius), (0, 0), room_wh, rng.choice(INKS))
        canvas.place(np.pad(mask, radius), (0, 0), room_wh, PAPER)
    elif style < 0.19:  # A drop shadow.
        canvas.place(np.pad(mask, ((5, 0), (5, 0))), (0, 0), room_wh, ACCENT)
        width, height = canvas.place(np.pad(mask, ((0, 5), (0, 5))), (0, 0), room_wh)
    else:
        width, height = canvas.place(mask, (0, 0), room_wh)
    if 0.19 < style < 0.39:  # Letters in several colours.
        count, letters = cv2.connectedComponents(canvas.pixels.T.copy(), ltype=cv2.CV_16U)
        split = rng.choice([2, count // 2 + 1, count - 1])
        inks = np.where(np.arange(count) < split, ACCENT, MAIN)
        inks = np.resize(INKS, count) if style < 0.23 else inks
        inks[0] = CLEAR
        canvas.pixels = inks.astype(np.uint8).take(letters).T.copy()
    elif 0.39 < style < 0.47:  # Speed stripes.
        stripes, reach = rng.choice([1, 1, 2, 3, 5]), rng.choice([0, 0, 0.8])
        for level in np.linspace(-height, height, stripes + 2)[1:-1]:
            canvas.box((-reach, level), (1, height * 0.2 / (stripes + 1)), CLEAR)
    if decorated:
        _ornament(canvas, ornament, width, height)
    return canvas


def nameplate(design: Design) -> Canvas:
    """Lettering on a box, an oval, a lozenge or a ribbon."""
    rng, mask, canvas = design.fixed("nameplate"), _name(design), Canvas()
    aspect = len(mask) / mask.shape[1]
    shape = design.part("plate", 0.7).choice(["box"] * 3 + ["oval"] * 3 + ["pill", "lean", "tip"])
    height = min(1, aspect * 0.8 + rng.uniform(0.1, 0.26))
    points, room = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]), 0.86
    if shape == "oval":
        points, room, height = polygon(64), 0.76, min(1, height + rng.uniform(0.05, 0.2))
    elif shape == "lean":
        points, room = points * (0.88, 1) - points[:, ::-1] * (0.12, 0), 0.74
    elif shape == "tip":
        corner, end = rng.choice([(0.8, 1), (1, 0.85)])
        half = [(corner, -1), (end, 0), (corner, 1)]
        points, room = np.vstack([half, -np.array(half)]), 0.74
    elif rng.happens(0.2):
        height = 1 if rng.happens(0.7) else 0.7
    points = points * (1, height)
    if shape == "pill":
        radius = height * rng.uniform(0.3, 0.95)
        points, room = inset(inset(points, radius), -radius, rounded=True), 0.8
    frame = Frame(points, (0, 0), (room, height * min(room, 0.7)))
    ink, frame = draw_plate(canvas, design, frame, thin=True)
    canvas.place(mask, frame.centre, frame.room_wh, ink, 1.15)
    return canvas


def lockup(design: Design) -> Canvas:
    """A symbol above or beside a name."""
    rng, canvas = design.fixed("lockup"), Canvas()
    symbol = crop(rng.choices([abstract_symbol, bare_figure, badge], [5, 3, 2])[0](design).pixels)
    name, ink = lettering(design, "name", rng.randint(4, 8)), rng.choice([MAIN, ACCENT, ACCENT])
    aspect, symbol_aspect = len(name) / name.shape[1], len(symbol) / symbol.shape[1]
    if rng.happens(0.5):
        span = rng.uniform(0.75, 1)
        text = min(0.3, span * aspect)
        height = min(rng.uniform(0.3, 0.8), 0.95 - text, symbol_aspect)
        side = rng.choice([1] * 6 + [-1])
        canvas.inlay(symbol, (0, -side * (text + 0.04)), (1, height))
        canvas.place(name, (0, side * (height + 0.04)), (span, text), ink)
        return canvas
    width = min(0.42, rng.uniform(1.1, 2.2) * aspect / symbol_aspect / (1 + 1.5 * aspect))
    width, side = max(width, 0.16), rng.choice([1] * 4 + [-1])
    canvas.inlay(symbol, (side * (width - 1), 0), (width, 0.5))
    canvas.place(name, (side * (width + 10 / SIDE), 0), (1 - width - 10 / SIDE, 0.4), ink)
    return canvas
