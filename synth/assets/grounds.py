"""What lies behind opaque artwork: a flat colour, a gradient or a checkerboard."""

from dataclasses import dataclass

import cv2
import numpy as np

_TOLERANCE = 24
"""How far JPEG noise takes a ground from its colour, in levels of 0-255."""
_MOST_CHECKER_CONTRAST = 110
"""More than this is a design, such as a chequered flag."""


@dataclass(frozen=True)
class Ground:
    """An estimate of an image's ground.

    Attributes:
        pixels: The image as it would be without the artwork, uint8 RGB (height, width, 3).
        cell: The side of a checkerboard's squares in pixels, or 0 for any other ground.
    """

    pixels: np.ndarray
    cell: int = 0

    @classmethod
    def flat(cls, rgb: np.ndarray, colour: np.ndarray | int) -> "Ground":
        """A ground of one `colour`, of the size of `rgb`."""
        row = np.full((1, rgb.shape[1], 3), colour, np.uint8)
        return cls(row.repeat(len(rgb), axis=0))

    @property
    def colour(self) -> np.ndarray:
        """The mean RGB, (3,)."""
        return border_of(self.pixels).mean(axis=0)

    @property
    def is_paper(self) -> bool:
        """Whether it is white or nearly so, or a checkerboard. Neither is ever part of a mark."""
        return bool(self.cell or self.colour.min() >= 215)

    @property
    def name(self) -> str:
        if self.cell:
            return "checkerboard"
        return "white" if self.colour.min() > 255 - _TOLERANCE else "plain"

    def distance(self, rgb: np.ndarray) -> np.ndarray:
        """How far each pixel of `rgb` is from the ground, uint8 (height, width)."""
        red, green, blue = cv2.split(cv2.absdiff(rgb, self.pixels))
        return np.maximum(np.maximum(red, green), blue)


def border_of(image: np.ndarray) -> np.ndarray:
    """The outermost pixels of `image`, (count, ...)."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def find_ground(rgb: np.ndarray) -> Ground | None:
    """Estimate the ground of uint8 `rgb` (height, width, 3) from its border, if it has one."""
    return _checkerboard(rgb) or _smooth(rgb) or _white_corners(rgb)


def _smooth(rgb: np.ndarray) -> Ground | None:
    """One colour along most of the border, or a gentle gradient along all of it."""
    border = border_of(rgb).astype(np.float32)
    median = np.median(border, axis=0)
    off_flat = np.abs(border - median).max(axis=1)
    if np.percentile(off_flat, 90) > 3 and (gradient := _gradient(rgb, border, off_flat)):
        return gradient
    return Ground.flat(rgb, median) if (off_flat < _TOLERANCE).mean() > 0.6 else None


def _gradient(rgb: np.ndarray, border: np.ndarray, off_flat: np.ndarray) -> Ground | None:
    """A quadratic surface, if it fits the border much better than one colour does."""
    height, width = rgb.shape[:2]
    across, down = np.meshgrid(*(np.linspace(-1, 1, n, dtype=np.float32) for n in (width, height)))
    x, y = border_of(across), border_of(down)
    terms = np.column_stack([np.ones_like(x), x, y, x * y, x * x, y * y])
    weights = np.linalg.lstsq(terms, border, rcond=None)[0]
    off_surface = np.abs(border - terms @ weights).max(axis=1)
    if off_surface.max() > _TOLERANCE or off_surface.mean() > 0.6 * off_flat.mean():
        return None
    channels = [
        w[0] + across * (w[1] + w[3] * down + w[4] * across) + down * (w[2] + w[5] * down)
        for w in weights.T
    ]
    return Ground(np.dstack([c.clip(0, 255).round().astype(np.uint8) for c in channels]))


def _white_corners(rgb: np.ndarray) -> Ground | None:
    """The white that a tightly cropped mark leaves around itself."""
    border = border_of(rgb)
    white = border.min(axis=1) > 255 - _TOLERANCE
    corners = rgb[[0, 0, -1, -1], [0, -1, 0, -1]].min(axis=1) > 255 - _TOLERANCE
    if corners.sum() >= 3 and white.mean() > 0.3:
        return Ground.flat(rgb, np.median(border[white], axis=0))
    return None


def _checkerboard(rgb: np.ndarray) -> Ground | None:
    """Two greys in squares of any size, sharp or resampled.

    About its mean, a checkerboard is a column of signs times a row of signs. Those two are
    fitted in turn, by least squares, to the pixels that could belong to it.
    """
    border = border_of(rgb)
    greys = border[np.ptp(border, axis=1) < _TOLERANCE, 1]
    if len(greys) < 0.4 * len(border) or min(rgb.shape[:2]) < 16:
        return None
    dark, light = np.percentile(greys, [15, 85]).tolist()
    if not 6 <= light - dark <= _MOST_CHECKER_CONTRAST:
        return None
    middle, amplitude = (dark + light) / 2, (light - dark) / 2
    near = Ground.flat(rgb, round(middle)).distance(rgb) < 1.3 * amplitude + 8
    weight = near.astype(np.float32)
    signs = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) - np.float32(middle)) / amplitude * weight
    row = signs[np.abs(signs.clip(-1, 1)).sum(axis=1).argmax()]
    row = max((row, signs[1], signs[-2]), key=lambda start: len(_sign_changes(start)))
    column, row = _fit_waves(signs, weight, row)
    cells = [_regular_spacing(column), _regular_spacing(row)]
    if not 0 < max(cells) <= 1.3 * min(cells) + 1:
        return None
    # Fit again without the white and grey parts of the artwork, which don't alternate.
    window = (2 * round(max(cells)),) * 2
    agreement = cv2.blur(signs * np.sign(np.outer(column, row)), window)
    weight *= agreement > 0.5 * cv2.blur(np.abs(signs), window)
    column, row = _fit_waves(signs * weight, weight, row)
    pattern = middle + amplitude * np.outer(column, row).clip(-1.3, 1.3)
    grey = pattern.clip(0, 255).round().astype(np.uint8)
    ground = Ground(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), round(max(cells)))
    error = np.abs(border_of(grey).astype(int) - border[:, 1])[border_of(near)]
    return ground if len(error) and np.percentile(error, 70) < 0.6 * amplitude else None


def _fit_waves(
    signs: np.ndarray, weight: np.ndarray, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The column and row whose product is nearest to `signs` where `weight` is 1, from a guess."""
    for _ in range(3):
        column = signs @ row / (weight @ (row * row) + 1e-3)
        column /= max(1e-3, np.percentile(np.abs(column), 75))
        row = column @ signs / ((column * column) @ weight + 1e-3)
    return column, row


def _sign_changes(wave: np.ndarray) -> np.ndarray:
    clear = np.flatnonzero(np.abs(wave) > 0.3)
    return clear[1:][np.diff(wave[clear] > 0)]


def _regular_spacing(wave: np.ndarray) -> float:
    """The distance between a square wave's changes of sign, or 0 if it has none."""
    steps = np.diff(_sign_changes(wave))
    if len(steps) < 2:
        return 0
    usual = float(np.median(steps))
    return usual if usual >= 2 and (np.abs(steps - usual) <= 1 + usual / 8).mean() > 0.8 else 0
