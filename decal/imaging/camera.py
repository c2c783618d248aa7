"""What light, lens and sensor do to a whole frame."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import imagecodecs
import numpy as np

from decal.imaging.images import LUMA, encode_jpeg, scaled_size_wh
from decal.imaging.textures import apply_gain, smooth_gain
from decal.utils.rng import Rng


@dataclass(frozen=True)
class CameraParams:
    """The camera's settings for one frame. The defaults change nothing."""

    lens: tuple[float, float] | None = None
    """Radial terms: positive is barrel, negative is pincushion, and opposite signs moustache."""
    shadows: float = 0
    glare: float = 0
    stops: float = 0
    gamma: float = 1
    saturation: float = 1
    balance: tuple[float, float, float] = (1, 1, 1)
    haze: float = 0
    motion: float = 0
    defocus: float = 0
    resolution: float = 1
    noise: float = 0
    jpeg_quality: int | None = None
    seed: int = 0


def distort(
    image: np.ndarray, owners: np.ndarray, lens: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Bend a frame and its map of objects alike, keeping the frame full.

    Args:
        image: uint8 RGB (height, width, 3).
        owners: uint8 (height, width), which numbers each pixel's object.
        lens: The radial terms, as in `CameraParams`.
    """
    height, width = owners.shape
    columns, rows = math.ceil(width / 8) + 2, math.ceil(height / 8) + 2
    x, y = np.meshgrid(np.arange(columns) * 8 - 4 - width / 2, np.arange(rows) * 8 - 4 - height / 2)
    radius2 = (x * x + y * y) * 4 / (width**2 + height**2)
    scale = 1 + lens[0] * radius2 + lens[1] * radius2**2
    scale /= scale[radius2 >= min(width, height) ** 2 / (width**2 + height**2)].max()
    coarse = np.dstack([x * scale + (width - 1) / 2, y * scale + (height - 1) / 2])
    source = cv2.resize(coarse.astype(np.float32), None, fx=8, fy=8)[8 : 8 + height, 8 : 8 + width]
    return (
        cv2.remap(image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
        cv2.remap(owners, source, None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE),
    )


def develop(image: np.ndarray, params: CameraParams) -> np.ndarray:
    """Apply all `params` but the lens to `image`, uint8 RGB (height, width, 3). Nothing moves."""
    rng, size_wh = Rng(params.seed), (image.shape[1], len(image))
    if params.shadows:
        image = apply_gain(image, _shadows(rng, size_wh, params.shadows))
    if params.glare:
        glare = _glare(rng, size_wh, params.glare)
        image = cv2.add(image, cv2.multiply(~image, cv2.merge([glare] * 3), scale=1 / 255))
    if params.motion:
        image = cv2.filter2D(image, -1, _streak(params.motion, rng.within(math.pi)))
    if params.defocus:
        image = cv2.GaussianBlur(image, (0, 0), params.defocus)
    image = grade(image, params)
    if params.resolution < 1:
        small_wh = scaled_size_wh(image, params.resolution)
        image = cv2.resize(cv2.resize(image, small_wh), size_wh)
    if params.noise:
        image = add_noise(image, params.noise, rng)
    if params.jpeg_quality:
        image = imagecodecs.jpeg8_decode(encode_jpeg(image, params.jpeg_quality))
    return image


def grade(image: np.ndarray, params: CameraParams) -> np.ndarray:
    """Give a uint8 RGB `image` the exposure, balance, saturation, gamma and haze of `params`."""
    if params.stops or params.saturation != 1 or params.balance != (1, 1, 1):
        mix = params.saturation * np.eye(3) + (1 - params.saturation) * LUMA
        image = cv2.transform(image, mix * np.array(params.balance)[:, None] * 2**params.stops)
    if params.gamma != 1 or params.haze:
        curve = np.linspace(0, 1, 256) ** params.gamma * (1 - params.haze) + params.haze * 0.7
        image = cv2.LUT(image, (curve * 255).round().astype(np.uint8))
    return image


@cache
def _noise(tiles: int) -> np.ndarray:
    """Grain around a mean of 128, which repeats every 256 px."""
    noise = np.random.default_rng(0).normal(128, 24, (256, 256, 4))
    tile = (0.7 * noise[..., 3:] + 0.7 * noise[..., :3] - 51.2).clip(0, 255).astype(np.uint8)
    return np.tile(tile, (tiles, tiles, 1))


def add_noise(image: np.ndarray, deviation: float, rng: Rng) -> np.ndarray:
    """uint8 RGB with sensor noise of about `deviation` levels. `rng` shifts the pattern."""
    height, width = image.shape[:2]
    top, left = rng.randrange(256), rng.randrange(256)
    noise = _noise(max(height, width) // 256 + 2)[top : top + height, left : left + width]
    return cv2.addWeighted(image, 1, noise, deviation / 24, -128 * deviation / 24)


def _shadows(rng: Rng, size_wh: tuple[int, int], strength: float) -> np.ndarray:
    """Uneven light, with the edges of a few cast shadows."""
    gain = smooth_gain(rng, (160, 160), strength)
    for _ in range(rng.randint(0, 3)):
        corners = rng.arrays().integers(-40, 200, (3, 2), dtype=np.int32)
        shade = cv2.fillPoly(np.full_like(gain, 255), [corners], 255 * (1 - strength), cv2.LINE_AA)
        gain = cv2.multiply(gain, cv2.blur(shade, (rng.randint(1, 6),) * 2), scale=1 / 255)
    return cv2.resize(gain, size_wh)


def _glare(rng: Rng, size_wh: tuple[int, int], strength: float) -> np.ndarray:
    spots = np.zeros((120, 120), np.uint8)
    for _ in range(rng.randint(2, 8)):
        centre = rng.randrange(120), rng.randrange(120)
        axes = rng.randint(3, 40), rng.randint(1, 8)
        cv2.ellipse(spots, centre, axes, rng.within(90), 0, 360, 255 * strength, cv2.FILLED)
    return cv2.resize(cv2.GaussianBlur(spots, (0, 0), rng.uniform(1, 4)), size_wh)


def _streak(length: float, angle: float) -> np.ndarray:
    """A blur kernel, symmetric about its centre so that nothing moves."""
    kernel = np.zeros((7, 7), np.float32)
    for step in np.linspace(-length / 2, length / 2, 13):
        kernel[3 + round(step * math.sin(angle)), 3 + round(step * math.cos(angle))] += 1 / 13
    return kernel
