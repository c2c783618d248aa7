"""Samples the light, lens and sensor of one frame."""

from dataclasses import replace

from decal.imaging.camera import CameraParams
from decal.utils.rng import Rng
from synth.recipe import Camera


def sample_camera(rng: Rng, camera: Camera, is_page: bool, may_be_grey: bool) -> CameraParams:
    """Sample one frame's camera.

    Args:
        rng: The source of the choices.
        camera: The probability of each effect.
        is_page: Whether the frame shows a page, which is often rendered and not photographed.
        may_be_grey: Whether every class can be told without its colours.
    """
    if is_page and rng.happens(0.6):  # Rendered, not photographed.
        return CameraParams()

    def some(probability: float, low: float, high: float, otherwise: float = 0) -> float:
        return rng.uniform(low, high) if rng.happens(probability) else otherwise

    bend = rng.within(0.15)
    cast = some(camera.tone, 0, 0.15)
    usual = min(max(0, camera.exposure[0]), camera.exposure[1])
    params = CameraParams(
        lens=(bend, rng.choice([0, -bend])) if rng.happens(camera.lens) else None,
        shadows=some(camera.shadows, 0.1, 0.5),
        glare=some(camera.glare, 0.2, 0.7),
        stops=usual + (rng.uniform(*camera.exposure) - usual) * rng.random() ** 0.5,
        gamma=2 ** some(camera.tone, -0.4, 0.4),
        saturation=some(camera.tone, 0.6, 1.3, 1),
        balance=(1 + rng.within(cast), 1 + rng.within(cast / 2), 1 + rng.within(cast)),
        haze=some(camera.tone / 3, 0, 0.2),
        motion=some(camera.motion_blur, 2, 6),
        defocus=some(camera.defocus, 0.4, 1.3),
        resolution=some(camera.low_resolution, 0.4, 0.8, 1),
        noise=some(camera.noise, 1, 8),
        jpeg_quality=rng.randint(25, 80) if rng.happens(camera.jpeg) else None,
        seed=rng.getrandbits(32),
    )
    if may_be_grey and rng.happens(camera.monochrome):
        return replace(params, saturation=0, balance=(1, 1, 1))
    return params
