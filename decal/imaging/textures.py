"""Fields of light and texture, as uint8 gains in which 128 means no change."""

import math
from functools import cache

import cv2
import numpy as np

from decal.utils.rng import Rng

_SIDE = 128
_CLOTH = 384
_COUNT = 96


def apply_gain(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """Multiply the colours of RGB or premultiplied RGBA by a (height, width) gain."""
    planes = [gain] * 3 + [np.full_like(gain, 128)] * (image.shape[2] - 3)
    return cv2.multiply(image, cv2.merge(planes), scale=1 / 128)


def smooth_gain(rng: Rng, size_wh: tuple[int, int], strength: float) -> np.ndarray:
    """Soft patches or bands of light and shade, of `size_wh`, within plus or minus `strength`."""
    rows, columns = rng.randint(2, 6), rng.randint(2, 6)
    coarse = np.frombuffer(rng.randbytes(rows * columns), np.uint8).reshape(rows, columns)
    return cv2.resize(cv2.convertScaleAbs(coarse, None, strength, 128 - 128 * strength), size_wh)


@cache
def _texture(number: int) -> np.ndarray:
    """Grain, brushing, weave or stripes at some angle, around a mean of 128."""
    rng = Rng("texture", number)
    field = rng.arrays().normal(size=(_SIDE, _SIDE)).astype(np.float32)
    blur = rng.log_uniform(0.5, 5)
    field = cv2.GaussianBlur(field, (0, 0), blur, sigmaY=blur * rng.choice([1, 1, 5]))
    field /= field.std()
    if number % 2:
        ramp = np.arange(_SIDE, dtype=np.float32) * 2 * math.pi / rng.log_uniform(3, 24)
        rows = np.sin(ramp)[:, None]
        field = field / 2 + rng.choice(
            [2 * rows * np.sin(ramp), rows + np.sin(ramp), np.sign(rows)]
        )
    tile = (128 + 36 * field).clip(0, 255).astype(np.uint8)
    turn = cv2.getRotationMatrix2D((0, 0), rng.within(180), rng.uniform(0.9, 1.6))
    return cv2.warpAffine(tile, turn, (_CLOTH, _CLOTH), borderMode=cv2.BORDER_WRAP)


def texture_gain(rng: Rng, size_wh: tuple[int, int], strength: float) -> np.ndarray:
    """A material's texture, of `size_wh` pixels. A `strength` of 1 varies by about 30%."""
    cloth = _texture(rng.randrange(_COUNT))
    left, top = (int(rng.random() * max(0, _CLOTH - side)) for side in size_wh)
    piece = cv2.resize(cloth[top : top + size_wh[1], left : left + size_wh[0]], size_wh)
    return cv2.convertScaleAbs(piece, None, strength, 128 - 128 * strength)


def flat(colour: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """A uint8 image (height, width, channels) of one colour."""
    image = np.empty((size_wh[1], size_wh[0], len(colour)), np.uint8)
    return cv2.rectangle(image, (0, 0), size_wh, colour.tolist(), cv2.FILLED)


@cache
def _white_noise() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (_CLOTH, _CLOTH), np.uint8)


def speckle(rng: Rng, size_wh: tuple[int, int], pitch: float) -> np.ndarray:
    """uint8 noise of `size_wh`, from 0 to 255, in specks that are `pitch` pixels across."""
    width, height = (min(_CLOTH, max(1, round(side / pitch))) for side in size_wh)
    left, top = rng.randint(0, _CLOTH - width), rng.randint(0, _CLOTH - height)
    return cv2.resize(_white_noise()[top : top + height, left : left + width], size_wh)
