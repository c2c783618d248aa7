"""Samples the colours and the material of one object."""

import math
from dataclasses import replace

import numpy as np

from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.planning.appearance.colours import colour_against, painted_colour
from synth.recipe import Materials, Recipe
from synth.rendering.finishes import Finish
from synth.rendering.material import UNCHANGED, Material

_GREYS = np.array([[*LUMA, 0]] * 3)
_OTHER_COLOURS = {"chrome", "relief", "tone_on_tone", "neon"}
"""The materials that don't show a mark in its own colours."""
_SMALLEST_TEXTURED = 32
"""On fewer pixels than this, threads, specks and faint edges would only hide a mark."""
_PITCHES = {
    "chrome": (0.02, 0.06, 1.0),
    "relief": (0.015, 0.04, 1.0),
    "neon": (0.02, 0.06, 1.0),
    "screen": (0.02, 0.05, 2.5),
    "embroidery": (0.025, 0.06, 2.2),
    "woven": (0.025, 0.05, 1.4),
    "stamped": (0.015, 0.05, 1.0),
    "spread": (0.02, 0.045, 1.0),
}
"""Each finish's least and greatest pitch as shares of the mark's size, and its least in pixels."""


def _recoloured(rng: Rng, artwork: Artwork, ground: np.ndarray, least: float) -> np.ndarray:
    """One ink, shades of grey, or two inks in place of the artwork's dark and light."""
    dark, light = artwork.luma_span
    wanted = least if rng.happens(0.3) else max(least, 0.3)
    ink = colour_against(rng, ground, wanted)
    if not artwork.is_plate and (light - dark < 60 or rng.happens(0.5)):
        return _one_ink(ink)
    if light - dark < 30 or rng.happens(0.35):
        return _GREYS
    other = colour_against(rng, ink, 0.3)
    inks = sorted([ink, other], key=lambda colour: colour @ LUMA, reverse=rng.happens(0.15))
    slope = (inks[1] - inks[0]) / (light - dark)
    return np.column_stack([np.outer(slope, LUMA), inks[0] - slope * dark])


def _jittered(rng: Rng) -> np.ndarray:
    """The same hues, faded, tinted, and in more or less light than their surroundings."""
    saturation = rng.uniform(0.55, 1.15)
    mix = saturation * np.eye(3) + (1 - saturation) * LUMA
    gains = rng.log_uniform(0.5, 1.25) * np.array([1 + rng.within(0.1) for _ in range(3)])
    haze = abs(rng.mostly_small(0.3))
    return np.column_stack([mix * gains[:, None] * (1 - haze), np.full(3, haze * 200)])


def sample_material(
    rng: Rng, recipe: Recipe, artwork: Artwork, recolour: float, ground: np.ndarray, size: float
) -> Material:
    """Sample the colours, shading and edges of flat artwork.

    Args:
        rng: The source of the choices.
        recipe: The probability of each effect.
        artwork: What they are for.
        recolour: The probability that it has other colours than its own.
        ground: The RGB of the surface behind it, 0-255.
        size: About how many pixels it is across.
    """
    surface = recipe.surface
    colours, palette = UNCHANGED, rng.branch()
    # A design in several colours keeps them more often than one in a single ink.
    if rng.happens(recolour**3 if artwork.is_plate else recolour):
        colours = _recoloured(palette, artwork, ground, recipe.objects.min_contrast)
    elif rng.happens(recipe.colour.jitter):
        colours = _jittered(palette)

    def some(probability: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.happens(probability) else 0

    outline = some(surface.outline, 0.7, 1 + 0.035 * size)
    rim = colour_against(palette, painted_colour(artwork, colours), 0.3) if outline else None
    shadow = some(surface.shadow, 1, 1 + 0.05 * size)
    shadow_blur = rng.uniform(0.3, 0.5 + 0.02 * size)
    return Material(
        colours,
        shading=some(recipe.colour.shading, 0.05, 0.4),
        grain=some(recipe.colour.shading / 2, 0.1, 0.7),
        weight=some(surface.weight, -0.012 * size, 0.018 * size),
        outline=outline,
        outline_colour=rim,
        emboss=some(surface.emboss, 0.6, 0.8 + 0.015 * size),
        depth=some(surface.extrusion, 0.02 * size, 0.12 * size),
        shadow=shadow,
        shadow_blur=shadow_blur if shadow else 0,
        shadow_opacity=rng.uniform(0.4, 0.9),
        light_angle=rng.within(math.pi),
        blur=some(surface.edges, 0.4, 0.7 + 0.012 * size),
        hard_edge=rng.happens(surface.edges / 8),
        seed=rng.getrandbits(32),
    )


def sample_finish(
    rng: Rng, probabilities: Materials, artwork: Artwork, size: float, may_recolour: bool
) -> str | None:
    """The name of one of a recipe's `materials`, or None for flat ink.

    Args:
        rng: The source of the choices.
        probabilities: The probability of each material.
        artwork: What it is for.
        size: About how many pixels it is across.
        may_recolour: Whether its class can be told without its colours.
    """
    total = sum(vars(probabilities).values())
    names, weights = (
        [*vars(probabilities), None],
        [*vars(probabilities).values(), max(0, 1 - total)],
    )
    (name,) = rng.choices(names, weights)
    if name in _OTHER_COLOURS and not may_recolour:
        return None
    if name == "stamped" and artwork.is_plate:
        return None
    return name if size >= _SMALLEST_TEXTURED or name in ("chrome", "neon") else None


def with_finish(
    rng: Rng, material: Material, name: str, artwork: Artwork, ground: np.ndarray, size: float
) -> Material:
    """Make a flat material into one that `sample_finish` named.

    Args:
        rng: The source of the choices.
        material: What `sample_material` gave.
        name: One of a recipe's `materials`.
        artwork: What it is for.
        ground: The RGB of the surface behind it, 0-255.
        size: About how many pixels it is across.
    """
    colours, tint, angle = material.colours, ground, rng.within(math.pi)
    if name == "tone_on_tone":
        return replace(material, colours=_tone_on_tone(rng, artwork, ground), outline_colour=None)
    if name == "chrome":
        metal = np.array([235.0, 195, 110]) if rng.happens(0.08) else np.full(3, 225.0)
        mirrored = rng.uniform(0, 0.45)
        tint = (metal * (1 - mirrored) + ground * mirrored) * rng.uniform(0.7, 1.1)
        colours = _metal(rng, artwork, tint)
        angle = math.pi / 2 + rng.mostly_small(2)  # Light mostly comes from above.
    elif name == "relief":
        colours, tint = UNCHANGED, (ground * rng.uniform(0.8, 1.2) + rng.within(8)).clip(0, 255)
    elif name == "neon" and not artwork.is_plate:
        ink = rng.colour() + 1
        colours = _one_ink(ink * 255 / ink.max())
    elif name in ("woven", "screen"):
        angle = rng.choice([0, math.pi / 2]) + rng.mostly_small(0.5)
    low, high, least = _PITCHES[name]
    pitch = max(least, size * rng.uniform(low, high))
    finish = Finish(name, pitch, rng.uniform(0.35, 1), angle, tint, rng.getrandbits(32))
    return replace(
        material, colours=colours, finish=finish, emboss=0, grain=0, depth=0, outline_colour=None
    )


def _one_ink(colour: np.ndarray) -> np.ndarray:
    return np.array([[0, 0, 0, level] for level in colour.tolist()])


def _metal(rng: Rng, artwork: Artwork, tint: np.ndarray) -> np.ndarray:
    """Colours for chrome: an enamelled plate's own, or shades of the metal's `tint`."""
    dark, light = artwork.luma_span
    is_on_light = light - dark >= 60 and artwork.mean_colour @ LUMA > (dark + light) / 2
    if artwork.is_plate and is_on_light and rng.happens(0.45):
        # What is printed dark on a light plate is cast as bright metal on dark enamel.
        slope = -0.85 * tint / (light - dark)
        return np.column_stack([np.outer(slope, LUMA), tint - slope * dark])
    if artwork.is_plate and rng.happens(0.6):
        return _jittered(rng)
    if light - dark < 60 or (not artwork.is_plate and rng.happens(0.4)):
        return _GREYS if artwork.is_plate else _one_ink(tint)
    slope = tint * rng.uniform(0.3, 0.9) / (light - dark)
    return np.column_stack([np.outer(slope, LUMA), tint - slope * light])


def _tone_on_tone(rng: Rng, artwork: Artwork, ground: np.ndarray) -> np.ndarray:
    """Colours that are only a little lighter or darker than the ground."""
    step, brightness = rng.uniform(20, 45), ground @ LUMA
    if brightness > 200 or (brightness > 60 and rng.happens(0.5)):
        step = -step
    if not artwork.is_plate:
        return _one_ink((ground + step).clip(0, 255))
    dark, light = artwork.luma_span
    slope = np.full(3, 1.5 * abs(step) / max(light - dark, 30))
    return np.column_stack([np.outer(slope, LUMA), ground + min(0, 1.5 * step) - slope * dark])
