"""Samples the pose of one object, and the shape of the surface that it lies on."""

import math

from decal.utils.rng import Rng
from synth.recipe import Geometry
from synth.rendering.warp import Warp


def sample_warp(rng: Rng, geometry: Geometry, long_side: float) -> Warp:
    """A random warp about the frame's origin.

    Args:
        rng: The source of the choices.
        geometry: The recipe's limits and probabilities.
        long_side: The object's, in pixels.
    """
    degrees = rng.within(geometry.rotation)
    if geometry.perspective:  # A view from the side tilts an object already, and most hang level.
        degrees *= rng.random()
    if rng.happens(geometry.any_angle):
        degrees += rng.choice([90, -90, rng.within(70), rng.within(70), rng.within(180)])
    elif geometry.any_angle and rng.happens(geometry.tilt):
        degrees += rng.choice([-1, 1]) * rng.uniform(20, 50)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    squeeze = 1 - abs(rng.mostly_small(geometry.foreshortening))
    scale_x, scale_y = (squeeze, 1.0) if rng.happens(0.7) else (1.0, squeeze)
    if rng.happens(geometry.mirror):
        scale_x = -scale_x
    shear_x = rng.within(geometry.shear)
    shear_y = rng.mostly_small(geometry.perspective)
    scale_x, scale_y = scale_x * long_side, scale_y * long_side
    across, down = 1.0, 1.0
    if rng.happens(geometry.glancing):  # A lid from the front, or a wall ahead.
        flattened = (rng.uniform(0.35, 0.6) / max(squeeze, 0.6)) ** 0.5
        across, down = rng.choice([(flattened, 1 / flattened), (1 / flattened, flattened)])
    matrix = (
        (across * (cos - sin * shear_y) * scale_x, across * (cos * shear_x - sin) * scale_y, 0),
        (down * (sin + cos * shear_y) * scale_x, down * (sin * shear_x + cos) * scale_y, 0),
        (rng.within(geometry.perspective), rng.mostly_small(geometry.perspective), 1),
    )

    wrap, sag, waves = 0.0, 0.0, []
    if rng.happens(geometry.cylinder):
        wrap, sag = rng.uniform(0.5, 1.35), rng.within(0.4)
    for _ in range(2 if rng.happens(geometry.folds) else 0):
        frequency, heading = rng.uniform(3, 12), rng.within(math.pi)
        along = frequency * math.cos(heading), frequency * math.sin(heading)
        shift = rng.within(0.2 / frequency), rng.within(0.2 / frequency)
        waves.append((*along, rng.within(math.pi), *shift))
    return Warp(matrix, wrap, sag, tuple(waves))
