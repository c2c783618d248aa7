"""The figure that stands alone or in a frame: a glyph, a number, a pictogram, an arrow or dots."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from synth.assets.invented.abstract import abstract_symbol, draw_shapes, line_figure
from synth.assets.invented.canvas import Canvas, crop, grown, resized, turned
from synth.assets.invented.design import Design
from synth.assets.invented.icons import sample_icon
from synth.assets.invented.lettering import lettering, set_line
from synth.assets.invented.outlines import arc, bezier, mirrored, polygon
from synth.assets.invented.typefaces import sample_face


def _glyph(design: Design) -> np.ndarray:
    """One letter or digit, in any face and script."""
    rng, vocabulary = design.part("glyph", 4), design.vocabulary
    script = vocabulary.script(design.fixed("script"))
    if script != "latin":
        character = vocabulary.word(rng, script, 1).upper()
    elif design.fixed("glyph").happens(0.3):
        character = vocabulary.digit(rng)
    else:
        character = vocabulary.letter(rng)
    if design.fixed("glyph case").happens(0.15):
        character = character.lower()
    return set_line(character, design.face("glyph", script, 0.5))


def _letter(design: Design) -> np.ndarray:
    letter = design.vocabulary.letter(design.part("letter", 4))
    return set_line(letter, sample_face(design.fixed("letter"), "plain"))


def _number(design: Design) -> np.ndarray:
    """Up to three digits, of which look-alikes change one."""
    rng, vocabulary = design.fixed("number"), design.vocabulary
    digits = [vocabulary.digit(rng) for _ in range(rng.choice([1, 2, 2, 2, 2, 3]))]
    if len(digits) > 1 and rng.happens(0.5) and not vocabulary.banned:
        digits[-1] = rng.choice("0005")
    digits[rng.choice([0, 0, 0, -1])] = vocabulary.digit(design.part("number", 5))
    design.words.append("".join(digits))
    unit = rng.choice("°°%+tm") if rng.happens(0.15) and not vocabulary.banned else ""
    return set_line("".join(digits) + unit, sample_face(rng, "plain"))


def _monogram(design: Design) -> np.ndarray:
    """Two or three initials that overlap, each cutting a gap in the last."""
    rng = design.fixed("monogram")
    face = design.face("monogram", "latin", 0.7)
    initials = design.word("monogram", "latin", rng.choice([2, 2, 2, 3])).upper()
    step, drop = rng.uniform(0.45, 0.9), rng.choice([0, 0, 18, 30])
    gap, mask, left = rng.choice([0, 2, 3]), np.zeros((260, 460), np.uint8), 0
    for number, initial in enumerate(initials):
        letter = set_line(initial, face)
        region = mask[number * drop :, left:][: len(letter) + 2 * gap, : letter.shape[1] + 2 * gap]
        region[:] = cv2.max(cv2.subtract(region, grown(letter, gap)), np.pad(letter, gap))
        left += round(letter.shape[1] * step)
    return crop(mask)


def _arrow(design: Design) -> np.ndarray:
    """A straight, bent, forked or circling arrow."""
    rng, course = design.fixed("arrow"), design.part("arrow", 4)
    width, head, notch = rng.uniform(0.13, 0.28), rng.uniform(0.26, 0.38), rng.choice([0, 0.1])
    straight = np.array([(0, 0.85), (0, -0.45)])
    bent = bezier((-0.1, 0.85), (-0.1, -0.2), (-0.1, -0.25), (0.5, -0.25))
    back = np.vstack([[(-0.35, 0.8)], arc(-1.57, 1.57, 12) * 0.35 - (0, 0.4), [(0.35, 0.2)]])
    branch = bent + np.where(bent < 0.5, (0, 0.35), 0)
    paths = course.choice(
        [[turned(straight, course.randrange(8) * math.pi / 4)]] * 4
        + [[bent], [bent], [back], [straight - (0.1, 0), branch]]
        + [[straight - (0.4, 0), (0.4, 0) - straight], [arc(0.6, 5.2, 24) * 0.6]]
    )
    canvas, flip = Canvas(), (course.choice([1, -1]), 1)
    tip = mirrored(np.array([(0, -0.45), (head, notch), (0, 0)]))
    for path in paths:
        across, down = path[-1] - path[-2]
        canvas.stroke(path * flip, width)
        canvas.fill((turned(tip, math.atan2(across, -down)) + path[-1]) * flip)
    return canvas.mask()


def _tally(design: Design) -> np.ndarray:
    """A few dots or bars, at one size whatever their number, so the mask is not cropped."""
    rng, count = design.fixed("tally"), design.part("tally", 5)
    canvas, radius = Canvas(), rng.uniform(0.15, 0.22)
    number, kind = count.choice([1, 1, 2, 2, 3, 3, 4]), rng.random()
    if count.happens(0.2):
        kind = count.random()
    offsets = (np.arange(number) - (number - 1) / 2) * min(0.62, 2.1 / number)
    if kind < 0.6:
        centres = [(x, 0) for x in offsets] if number < 4 else polygon(4, 0.5) * 0.5
        for centre in centres:
            canvas.disc(centre, radius)
    else:
        angle = count.choice([0, math.pi / 2, math.pi / 2, math.pi / 4])
        for x in offsets:
            canvas.stroke(turned(np.array([(x, -0.7), (x, 0.7)]) * 0.85, angle), radius * 0.8)
    return canvas.pixels * np.uint8(255)


def _stack(design: Design) -> np.ndarray:
    """A glyph above a pictogram."""
    top = _number(design) if design.fixed("stack").happens(0.4) else _glyph(design)
    canvas, share = Canvas(), design.fixed("stack share").uniform(0.48, 0.6)
    canvas.place(top, (0, share - 1), (0.5, share - 0.04))
    canvas.place(sample_icon(design.part("icon", 3), True), (0, share), (0.45, 0.96 - share))
    return canvas.mask()


def _lines(design: Design) -> np.ndarray:
    mask = draw_shapes(line_figure(design.part("lines"), design.part("line", 3))).mask()
    return resized(mask, 200, 200)


_FIGURES = {
    "glyph": _glyph,
    "letter": _letter,
    "number": _number,
    "monogram": _monogram,
    "arrow": _arrow,
    "tally": _tally,
    "stack": _stack,
    "lines": _lines,
    "initials": lambda design: lettering(design, "initials", design.fixed("count").randint(2, 3)),
    "word": lambda design: lettering(design, "label", design.fixed("count").randint(4, 5)),
    "silhouette": lambda design: sample_icon(design.part("icon", 3), True),
    "line icon": lambda design: sample_icon(design.part("icon", 3), False),
    "abstract": lambda design: abstract_symbol(design).mask(),
}


def sample_figure(design: Design, shares: Mapping[str, float]) -> np.ndarray:
    """A figure as a mask. `shares` gives the odds of each kind, by its name."""
    kind = design.part("figure kind", 0.4).choices(list(shares), list(shares.values()))[0]
    figure = _FIGURES[kind](design)
    design.figures.append(figure)
    return figure
