"""Marks built round a figure: badges, crests, seals, winged emblems and roundels."""

import math

import cv2
import numpy as np

from synth.assets.invented.canvas import (
    ACCENT,
    CLEAR,
    INKS,
    MAIN,
    PAPER,
    SIDE,
    THIRD,
    Canvas,
    grown,
    resized,
    turned,
)
from synth.assets.invented.design import Design
from synth.assets.invented.figures import sample_figure
from synth.assets.invented.lettering import lettering, round_the_top
from synth.assets.invented.outlines import Frame, bezier, inset, polygon, sample_frame, star, sweep

FIGURES = {
    "glyph": 3,
    "monogram": 1.5,
    "initials": 2,
    "silhouette": 4,
    "line icon": 1,
    "abstract": 4,
}
_FRAMES = {
    "circle": 6,
    "oval": 2,
    "upright oval": 0.6,
    "shield": 2.5,
    "square": 3,
    "squircle": 1,
    "diamond": 1,
    "polygon": 1.3,
    "trapezium": 0.5,
    "burst": 0.5,
    "triangle": 0.4,
    "wedge": 0.4,
}


def _frame(design: Design) -> Frame:
    rng = design.part("frame", 0.6)
    return sample_frame(rng, rng.choices(list(_FRAMES), list(_FRAMES.values()))[0])


def draw_plate(
    canvas: Canvas, design: Design, frame: Frame, thin: bool = False
) -> tuple[int, Frame]:
    """Draw a solid, rimmed or open plate.

    Args:
        canvas: What to draw on.
        design: The random choices.
        frame: The plate's outline.
        thin: Give it a narrow rim.

    Returns:
        The ink for a figure on it, and the frame that the figure may fill.
    """
    rng = design.fixed("plate")
    style, rim = rng.random(), rng.uniform(0.025, 0.06) if thin else rng.uniform(0.04, 0.13)
    canvas.fill(frame.points)
    if style < 0.35:
        return PAPER, frame
    inner = frame.scaled(1 - rim, 1 - rim)
    if style < 0.55:  # A keyline just inside the edge.
        canvas.fill(inset(frame.points, rim * 0.7), PAPER)
        canvas.fill(inset(frame.points, rim * 1.4), rng.choice([MAIN, MAIN, ACCENT]))
        return PAPER, inner
    if style < 0.67:
        canvas.fill(inset(frame.points, rim), ACCENT)
        return PAPER, inner
    canvas.fill(inset(frame.points, rim), PAPER if style < 0.87 else CLEAR)
    return rng.choice([MAIN, ACCENT]), inner


def bare_figure(design: Design) -> Canvas:
    """A pictogram, a glyph or a monogram on its own."""
    rng, canvas = design.fixed("bare"), Canvas()
    shares = {"silhouette": 6, "line icon": 2.5, "glyph": 3, "number": 0.6, "monogram": 2}
    figure = sample_figure(design, shares)
    if rng.happens(0.12):
        scale, radius = 120 / max(figure.shape), rng.randint(2, 5)
        figure = resized(figure, figure.shape[1] * scale, len(figure) * scale)
        canvas.place(grown(figure, radius), (0, 0), (1, 1))
        canvas.place(np.pad(figure, radius), (0, 0), (1, 1), PAPER)
    else:
        canvas.place(figure, (0, 0), (1, 1))
    return canvas


def stacked_figure(design: Design) -> Canvas:
    """A glyph above a pictogram."""
    canvas = Canvas()
    canvas.place(sample_figure(design, {"stack": 1}), (0, 0), (1, 1))
    return canvas


def badge(design: Design) -> Canvas:
    """A figure on a plate."""
    canvas = Canvas()
    ink, frame = draw_plate(canvas, design, _frame(design))
    canvas.place(sample_figure(design, FIGURES), frame.centre, frame.room_wh, ink, 1.15)
    return canvas


def line_badge(design: Design) -> Canvas:
    """A thin figure that reaches the ring or the oval round it, as if cast in one piece."""
    rng, canvas, inside = design.fixed("line badge"), Canvas(), Canvas()
    outline = design.part("frame", 0.6)
    kinds = ["circle"] * 3 + ["oval"] * 4 + ["squircle", "trapezium", "shield", "polygon"]
    frame = sample_frame(outline, outline.choice(kinds))
    inner = inset(frame.points, rng.uniform(0.06, 0.14))
    canvas.fill(frame.points)
    canvas.fill(inner, rng.choice([CLEAR, PAPER]))
    figure = sample_figure(design, {"lines": 5, "glyph": 2, "abstract": 2, "initials": 0.7})
    reach = inner.max(0) * rng.uniform(0.75, 1.03)
    canvas.place(figure, (0, 0), (reach[0], reach[1]), MAIN, 1.9)
    inside.fill(frame.points, 255)
    canvas.pixels &= inside.pixels
    return canvas


def crest(design: Design) -> Canvas:
    """A shield or a disc with a divided field, a figure, and often a name across it."""
    rng, canvas, field = design.fixed("crest"), Canvas(), Canvas()
    frame = sample_frame(rng, rng.choice(["shield"] * 4 + ["upright oval", "circle"]))
    if rng.happens(0.25):
        frame = frame.scaled(0.86, 0.86, 0.14)
        stars = design.part("stars").randint(0, 2)
        for place in range(-stars, stars + 1):
            canvas.fill(star(5, 0.45) * 0.12 + (place * 0.27, -0.87), THIRD)
    division = design.part("field")
    angle, bands = division.choice([0, 0, 0.7, -0.7, math.pi / 2]), division.choice([1, 2, 3, 5, 7])
    field.pixels[:] = ACCENT
    for number in range(1, bands, 2):
        left, right = 2 * number / bands - 1, 2 * (number + 1) / bands - 1
        band = np.array([(left, -2), (right, -2), (right, 2), (left, 2)])
        field.fill(turned(band, angle), PAPER if bands > 3 else THIRD)
    canvas.fill(frame.points)
    canvas.fill(inset(frame.points, 0.05), PAPER)
    canvas.fill(inset(frame.points, rng.uniform(0.05, 0.11)), 255)
    cv2.copyTo(field.pixels, (canvas.pixels == 255).view(np.uint8), canvas.pixels)
    (x, y), (width, height) = frame.centre, frame.room_wh
    if rng.happens(0.6):
        span = frame.points[:, 0].max() * rng.choice([0.9, 1.0])
        canvas.box((0, y - height * 0.72), (span, 0.19))
        name = lettering(design, "name", rng.randint(3, 7))
        canvas.place(name, (0, y - height * 0.72), (span * 0.8, 0.13), PAPER, 1.3)
        y, width, height = y + height * 0.5, width * 0.8, height * 0.7
    if bands > 3:
        canvas.disc((x, y), min(width, height) * 1.05)
        width = height = min(width, height) * 0.75
    figure = sample_figure(design, {"silhouette": 5, "glyph": 1, "monogram": 1})
    canvas.place(figure, (x, y), (width, height), PAPER)
    return canvas


def seal(design: Design) -> Canvas:
    """A ring with lettering round it and a figure inside."""
    rng, canvas = design.fixed("seal"), Canvas()
    inner, dark = rng.uniform(0.54, 0.66), rng.happens(0.6)
    canvas.fill(star(rng.randint(16, 32), 0.93) if rng.happens(0.15) else polygon(64))
    if not dark:
        canvas.disc((0, 0), 0.92, PAPER)
    canvas.disc((0, 0), inner, PAPER if dark else MAIN)
    middle = rng.choice([PAPER, ACCENT])
    canvas.disc((0, 0), inner - 0.04, middle)
    ink = PAPER if dark else MAIN
    top = round_the_top(lettering(design, "name", rng.randint(4, 10)), inner + 0.07, 0.86)
    canvas.pixels[: SIDE // 2][top > 120] = ink
    if rng.happens(0.6):
        motto = lettering(design, "motto", rng.randint(4, 8))[::-1].copy()
        canvas.pixels[SIDE // 2 :][round_the_top(motto, inner + 0.08, 0.85)[::-1] > 120] = ink
    else:
        count = design.part("stars").randint(1, 5)
        for number in range(count):
            small = star(5, 0.45) * 0.11 + (0, (inner + 0.93) / 2)
            canvas.fill(turned(small, (number - (count - 1) / 2) * 0.4), ink)
    room = inner * 0.64
    figure = sample_figure(design, FIGURES)
    canvas.place(figure, (0, 0), (room, room), ACCENT if middle == PAPER else PAPER)
    return canvas


def winged(design: Design) -> Canvas:
    """A small badge between wings or laurels."""
    rng, wings, canvas = design.fixed("winged"), design.part("wings"), Canvas()
    size, feathers, lift = rng.uniform(0.26, 0.4), wings.randint(2, 5), wings.uniform(0, 0.5)
    if rng.happens(0.25):
        size, leaf = 0.62, sweep(bezier((0, 0), (0, -0.3)), 0.11)
        shapes = [
            turned(turned(leaf, lean) + (0.83, 0), angle)
            for angle in np.linspace(1.45, -0.7 - lift, feathers + 5)
            for lean in (0.35, -0.6)
        ]
    else:
        step, shapes, straight = rng.uniform(0.07, 0.11), [], rng.happens(0.5)
        for number in range(feathers):
            reach, y = 1 - number * 0.55 / feathers, (number - feathers / 2) * step
            tip = y - lift * reach**2
            bar = [(0, y), (reach, tip), (reach - 0.07, tip + step * 0.72), (0, y + step * 0.72)]
            curve = sweep(bezier((0, y), (reach * 0.7, y + 0.05), (reach, tip)), step, 0.4)
            shapes.append(np.array(bar) if straight else curve)
    for shape in shapes:
        canvas.fill(shape, ACCENT)
        canvas.fill(shape * (-1, 1), ACCENT)
    canvas.inlay(badge(design).pixels, (0, 0), (size, size))
    return canvas


def roundel(design: Design) -> Canvas:
    """Rings with spokes, holes or teeth, like a wheel, a bolt or a knob."""
    rng, count, canvas = design.fixed("roundel"), design.part("spokes", 3), Canvas()
    edge = rng.choice([polygon(64)] * 4 + [polygon(6), star(rng.randint(10, 30), 0.88)])
    rim = rng.uniform(0.62, 0.84)
    canvas.fill(edge, rng.choice([MAIN, THIRD]))
    canvas.disc((0, 0), rim, PAPER)
    folds, style = count.choice([4, 5, 5, 6, 7, 8, 10, 12]), design.part("spoke").random()
    width = rng.uniform(0.25, 0.6) * 2 / folds
    if style < 0.3:
        canvas.disc((0, 0), rim - 0.05, ACCENT)
        shape, ink = polygon(16) * min(0.16, width * 0.9) + (0, -rim * 0.62), PAPER
    elif style < 0.5:
        shape, ink = sweep(bezier((0, 0), (0.4, -0.4), (0, -rim - 0.1)), width * 1.4), ACCENT
    else:
        tip = width * rng.uniform(0.2, 1)
        corners = [(width / 2, 0), (tip, -rim - 0.02), (-tip, -rim - 0.02), (-width / 2, 0)]
        shape, ink = np.array(corners), ACCENT
    for fold in range(folds):
        canvas.fill(turned(shape, fold * math.tau / folds), ink)
    hub = design.part("hub")
    radius = hub.uniform(0.14, 0.34)
    canvas.disc((0, 0), radius, hub.choice(INKS))
    canvas.fill(polygon(hub.choice([4, 6, 24, 24])) * radius * hub.uniform(0.4, 0.8), PAPER)
    return canvas
