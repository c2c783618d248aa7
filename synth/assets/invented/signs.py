"""Marks that come in systems, where a small detail is the meaning: signs and line symbols."""

import numpy as np

from synth.assets.invented.canvas import ACCENT, CLEAR, MAIN, PAPER, THIRD, Canvas
from synth.assets.invented.design import Design
from synth.assets.invented.figures import sample_figure
from synth.assets.invented.outlines import Frame, bezier, inset, mirrored, sample_frame

_SIGN_FRAMES = ["circle"] * 5 + ["triangle"] * 3 + ["diamond", "square"] * 2 + ["polygon", "wedge"]
_SIGN_FIGURES = {"silhouette": 5, "number": 3, "arrow": 3, "letter": 1, "word": 0.6, "tally": 0.4}
_SYMBOL_FRAMES = ["circle", "square", "trapezium"] * 2 + ["triangle", "diamond", "polygon"]
_SYMBOL_FIGURES = {"tally": 5, "number": 3.5, "letter": 2, "line icon": 1, "arrow": 0.5}


def _cross_out(canvas: Canvas, strokes: int, reach: np.ndarray, width: float, ink: int) -> None:
    for sign in (1, -1)[:strokes]:
        canvas.stroke(np.array([-reach, reach]) * (1, sign), width, ink)


def sign(design: Design) -> Canvas:
    """A rimmed or solid plate with a pictogram, a number or an arrow, sometimes struck through."""
    rng, outline, canvas = design.fixed("sign"), design.part("frame", 0.3), Canvas()
    kind = outline.choice(_SIGN_FRAMES)
    frame = sample_frame(outline, kind)
    canvas.fill(frame.points, PAPER)
    edge, rimmed = rng.choice([0, 0.025, 0.045]), rng.happens(0.6)
    canvas.fill(inset(frame.points, edge) if edge else frame.points)
    room = 0.95
    if rimmed:
        rim = rng.uniform(0.12, 0.21) if kind in ("circle", "triangle", "wedge") else 0.06
        canvas.fill(inset(frame.points, edge + rim), PAPER)
        room = 1 - edge - rim * (1 if kind == "circle" else 1.4)
    room_wh = frame.room_wh[0] * room, frame.room_wh[1] * room
    figure = sample_figure(design, _SIGN_FIGURES)
    canvas.place(figure, frame.centre, room_wh, ACCENT if rimmed else PAPER, 1.15)
    if kind in ("circle", "square", "polygon"):
        strokes = design.part("crossed", 0.8).choice([0, 0, 0, 0, 0, 1, 1, 2])
        reach = np.array(frame.room_wh) * 0.94
        _cross_out(canvas, strokes, reach, rng.uniform(0.08, 0.14), MAIN if rimmed else THIRD)
    return canvas


def _vessel(design: Design) -> Frame:
    """An outline like that of a pot, a bell, a house or a bag."""
    rng = design.part("frame", 0.4)
    top, foot, height = rng.uniform(0.5, 1), rng.uniform(0.65, 1), rng.uniform(0.6, 0.85)
    peak = rng.choice([-1, -1, -0.65])
    brim = -1 if peak > -1 else rng.choice([-1, -0.5])
    lid = bezier((0, peak), (top * rng.uniform(0.3, 1), rng.choice([peak, brim])), (top, brim))
    side = bezier((top, brim), (rng.choice([1, (top + foot) / 2]), 0), (foot, 1))
    points = mirrored(np.vstack([lid, side[1:]]))
    return Frame(points, (0, 0.16), (0.58, 0.58)).scaled(1 / points[:, 0].max(), height)


def line_symbol(design: Design) -> Canvas:
    """A thin outline with dots, bars or digits inside, bars below, or a cross over it."""
    rng, canvas = design.fixed("line symbol"), Canvas()
    if rng.happens(0.3):
        frame = _vessel(design)
    else:
        outline = design.part("frame", 0.4)
        frame = sample_frame(outline, outline.choice(_SYMBOL_FRAMES))
    frame, width = frame.scaled(0.82, 0.82, -0.14), rng.uniform(0.035, 0.095)
    canvas.fill(frame.points)
    canvas.fill(inset(frame.points, width), CLEAR)
    (left, top), (right, bottom) = frame.points.min(0), frame.points.max(0)
    room_wh, extra = frame.room_wh, design.part("extra", 0.7).random()
    if extra < 0.15:  # A second outline inside the first.
        nested = sample_frame(rng, rng.choice(["circle", "circle", "diamond", "square"]))
        size = min(room_wh) * 1.05
        nested = nested.scaled(size, size, frame.centre[1])
        canvas.stroke(nested.points, width, closed=True)
        room_wh = nested.room_wh
    elif extra < 0.3:  # A straight or wavy line across the top.
        across = np.linspace(-1, 1, 40)
        wave = np.cos(across * np.pi * rng.choice([0, 2, 3, 4])) * 0.04
        level = frame.centre[1] - room_wh[1]
        canvas.stroke(np.column_stack([across * room_wh[0] * 1.15, level + wave]), width)
        room_wh = room_wh[0], room_wh[1] * 0.7
    if not design.part("empty", 0.5).happens(0.08):
        figure = sample_figure(design, _SYMBOL_FIGURES)
        canvas.place(figure, frame.centre, (room_wh[0] * 0.88, room_wh[1] * 0.88))
    for number in range(design.part("bars", 2).choice([0, 0, 0, 0, 1, 1, 2])):
        canvas.box((0, bottom + (number + 0.8) * (width + 0.06)), (right * 0.85, width / 2))
    strokes = design.part("crossed", 1.2).choice([0] * 8 + [1, 2, 2])
    for one, other in [(top, bottom), (bottom, top)][:strokes]:
        canvas.stroke(np.array([(left - 0.06, one), (right + 0.06, other)]), width)
    return canvas
