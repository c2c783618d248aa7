"""Samples the colours and the material of one object."""

import math

import numpy as np

from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.planning.colours import colour_against, painted_colour
from synth.recipe import Recipe
from synth.rendering.material import UNCHANGED, Material

_GREYS = np.array([[*LUMA, 0]] * 3)


def _recoloured(rng: Rng, artwork: Artwork, ground: np.ndarray, least: float) -> np.ndarray:
    """One ink, shades of grey, or two inks in place of the artwork's dark and light."""
    dark, light = artwork.luma_span
    wanted = least if rng.happens(0.3) else max(least, 0.3)
    ink = colour_against(rng, ground, wanted)
    if not artwork.is_plate and (light - dark < 60 or rng.happens(0.5)):
        return np.array([[0, 0, 0, level] for level in ink.tolist()])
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
    """A random finish for artwork of about `size` px across, on a surface of colour `ground`."""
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
    return Material(
        colours,
        shading=some(recipe.colour.shading, 0.05, 0.4),
        grain=some(recipe.colour.shading / 2, 0.1, 0.7),
        weight=some(surface.weight, -0.012 * size, 0.018 * size),
        outline=outline,
        outline_colour=rim,
        emboss=some(surface.emboss, 0.6, 0.8 + 0.015 * size),
        shadow=some(surface.shadow, 1, 1 + 0.05 * size),
        shadow_blur=rng.uniform(0.3, 0.5 + 0.02 * size) * bool(surface.shadow),
        light_angle=rng.within(math.pi),
        blur=some(surface.edges, 0.4, 0.7 + 0.012 * size),
        hard_edge=rng.happens(surface.edges / 8),
        seed=rng.getrandbits(32),
    )
