"""Samples the cloth, paint, plate or grille behind a mark."""

import math

import cv2
import numpy as np

from decal.imaging.boxes import Box
from decal.utils.rng import Rng
from synth.planning.appearance.colours import colour_against
from synth.planning.decoys import plate_outline
from synth.recipe import Surface
from synth.rendering.scene import Bands, Panel, Piece
from synth.rendering.warp import Warp

_SHIELD = np.array(
    [(0, -1.1), (1, -0.95), (1, 0.1), (0.7, 0.8), (0, 1.3), (-0.7, 0.8), (-1, 0.1), (-1, -0.95)]
)


def sample_panel(
    rng: Rng, warp: Warp, rect: Box, colour: np.ndarray, printed: bool, bands: Bands | None
) -> Panel:
    """A panel of any shape around a rectangle of a warp's plane.

    Args:
        rng: The source of the choices.
        warp: The plane's place in the frame.
        rect: What the panel must hold.
        colour: Its RGB, 0-255.
        printed: Whether it is part of a page, and so has no shading or wear.
        bands: Bars or reflections across it.
    """
    left, top, right, bottom = rect
    outline = plate_outline(rng).tolist()
    # Other shapes than a rectangle need more room at the corners.
    room = 1 if outline[0] == [-1, -1] else 1.3 if len(outline) > 8 else 1.6
    half_x, half_y = (
        room * (side / 2 + rng.log_uniform(0.04, 0.5)) for side in (right - left, bottom - top)
    )
    points = (
        ((left + right) / 2 + x * half_x, (top + bottom) / 2 + y * half_y) for x, y in outline
    )
    rim = colour_against(rng, colour, 0.2) if rng.happens(0.2) else None
    worn = not printed
    return Panel(
        np.array(warp.project(points)),
        colour,
        rim,
        feather=rng.uniform(2, 10) if worn and rim is None and rng.happens(0.4) else 0,
        grain=rng.log_uniform(0.1, 1) if worn and rng.happens(0.5) else 0,
        shading=rng.uniform(0, 0.5) if worn else 0,
        seed=rng.getrandbits(32),
        bands=bands,
        rim_width=rng.randint(2, 8),
    )


def sample_border(
    rng: Rng, warp: Warp, piece: Piece, ground: np.ndarray, ink: np.ndarray, size: float
) -> Panel:
    """A ring, a shield or a patch that only just holds a mark, as on a button or a badge.

    Args:
        rng: The source of the choices.
        warp: The plane's place in the frame.
        piece: The mark.
        ground: The RGB inside the border, 0-255.
        ink: The mark's RGB, which the border often shares.
        size: About how many pixels the mark is across.
    """
    left, top, right, bottom = piece.rect
    half_wh = np.array([right - left, bottom - top]) / 2
    outline = _SHIELD if rng.happens(0.25) else plate_outline(rng)
    # Badges are rounder than most marks, whose corners are mostly empty.
    half_wh += (half_wh.max() - half_wh) * rng.random()
    width = rng.uniform(0.04, 0.16)
    half_wh = half_wh * rng.uniform(1.1, 1.4) + width / 2
    points = outline * half_wh + ((left + right) / 2, (top + bottom) / 2)
    rim = ink if rng.happens(0.6) else colour_against(rng, ground, 0.2)
    return Panel(
        np.array(warp.project(points.tolist())),
        ground,
        rim,
        feather=0,
        grain=0,
        shading=rng.uniform(0, 0.5),
        seed=rng.getrandbits(32),
        rim_width=max(2, round(width * size)),
    )


def sample_ground(
    rng: Rng, surface: Surface, finish: str | None, warp: Warp, size: float
) -> tuple[np.ndarray, Bands | None] | None:
    """A grille, glossy paint, or the plain ground that a material needs. Mostly None.

    Args:
        rng: The source of the choices.
        surface: The probabilities of a grille and of gloss.
        finish: The mark's material, if it is not flat ink.
        warp: The mark's plane, with which bands are level.
        size: About how many pixels the mark is across.

    Returns:
        The panel's RGB, 0-255, and its bands.
    """
    if finish in ("relief", "tone_on_tone"):
        return rng.colour(), None
    if finish == "neon":
        return rng.colour() * 0.25, None
    odds = 6 if finish == "chrome" else 1  # Metal badges mostly sit on grilles and paintwork.
    if rng.happens(odds * surface.grille):
        return rng.colour() * 0.15, _sample_grille(rng, warp, size)
    if rng.happens(odds * surface.gloss):
        return rng.colour() * rng.uniform(0.4, 1), _sample_gloss(rng, warp, size)
    return None


def _roll(warp: Warp) -> float:
    """The angle of the plane's horizontal lines in the frame, in radians."""
    (x, y), (x2, y2) = warp.project([(0, 0), (0.1, 0)])
    return math.atan2(y2 - y, x2 - x)


def _sample_grille(rng: Rng, warp: Warp, size: float) -> Bands:
    """Bars or a mesh behind a mark that is `size` pixels across, level with its `warp`."""
    profile = np.zeros(16, np.uint8)
    profile[: rng.randint(2, 7)] = rng.randint(50, 220)
    slant = rng.uniform(0.8, 1.2)
    turns = rng.choice([(math.pi / 2,), (math.pi / 2,), (0,), (slant, -slant)])
    period = max(3, size * rng.log_uniform(0.12, 0.7))
    angles = tuple(_roll(warp) + turn for turn in turns)
    return Bands(profile, period, angles, np.full(3, rng.uniform(120, 240)))


def _sample_gloss(rng: Rng, warp: Warp, size: float) -> Bands:
    """Reflections in the paint behind a mark that is `size` pixels across."""
    levels = np.array([[rng.random() ** 2 * 190 for _ in range(9)]], np.uint8)
    profile = cv2.resize(levels, (96, 1))[0]
    profile[rng.randrange(96) :] //= 3  # A crease in the surface ends a reflection sharply.
    colour = np.array([205.0, 220, 235]) if rng.happens(0.6) else np.zeros(3)
    angle = _roll(warp) + math.pi / 2 + rng.mostly_small(0.4)
    return Bands(profile, size * rng.uniform(2, 5), (angle,), colour)
