"""The picture behind each scene, and the part of it where objects may go."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from decal.imaging.images import IMAGE_SUFFIXES, open_image, resize, scaled_size_wh
from decal.utils.errors import DecalError
from decal.utils.files import find_files
from decal.utils.rng import Rng, in_turn
from synth import recipe
from synth.planning.decoys import Decoys
from synth.planning.procedural import Pages, SizeWH, clutter, stock_crop
from synth.rendering.scene import Backdrop

_MASK_ENDING = ".mask.png"
_VIEWS_PER_DECODING = 5


@dataclass(frozen=True)
class Photo:
    """A background file, and the mask of where objects may go on it."""

    path: Path
    mask: Path | None = None


def find_photos(root: Path) -> list[Photo]:
    """The photos below `root`. `NAME.mask.png` is no photo: it belongs to `NAME.*` beside it."""
    paths = find_files(root, IMAGE_SUFFIXES)
    masks = {str(p).lower(): p for p in paths if p.name.lower().endswith(_MASK_ENDING)}
    return [
        Photo(path, masks.get(str(path.with_suffix(_MASK_ENDING)).lower()))
        for path in paths
        if str(path).lower() not in masks
    ]


def _open_for(path: Path, size_wh: SizeWH, vary: bool) -> np.ndarray:
    """A photo at no more than its views need. Views that don't vary are then mere crops."""
    pixels = open_image(path, enough=max(size_wh))
    cover_wh = scaled_size_wh(pixels, max(np.divide(size_wh, pixels.shape[1::-1])))
    if not vary and math.prod(cover_wh) < 4 * math.prod(size_wh):
        return resize(pixels, cover_wh)
    scale = 1.5 * max(size_wh) / min(pixels.shape[:2])
    return resize(pixels, scaled_size_wh(pixels, scale)) if scale < 0.7 else pixels


class Backgrounds:
    """The source of backdrops.

    Args:
        photos: The user's photos, which are taken in turn.
        settings: The recipe's `backgrounds`.
        seed: It decides the order of the photos.
        decoys: The source of the words on pages.
    """

    def __init__(
        self, photos: list[Photo], settings: recipe.Backgrounds, seed: int, decoys: Decoys
    ) -> None:
        self._photos = photos
        self._settings = settings
        self._seed = seed
        self._pages = Pages(decoys)
        self._opened = lru_cache(16)(_open_for)
        self.unreadable: dict[Path, str] = {}
        """Why each photo that was tried, and passed over, could not be read."""

    def sample(self, rng: Rng, index: int, size_wh: SizeWH) -> Backdrop:
        """The backdrop of `size_wh` for image `index`: a page, drawn clutter or part of a photo."""
        kind = rng.random()
        if kind < self._settings.pages:
            return Backdrop(self._pages.draw(rng, size_wh, stock_crop), is_page=True)
        if not self._photos or kind < self._settings.pages + self._settings.procedural:
            return Backdrop((stock_crop if rng.happens(0.2) else clutter)(rng, size_wh))
        # Once every photo has been shown, each decoding serves several images.
        count = len(self._photos)
        turn = index if index < count else count + (index - count) // _VIEWS_PER_DECODING
        return self.photo(rng, in_turn(turn, count, self._seed, "photo"), size_wh)

    def photo(self, rng: Rng, first: int, size_wh: SizeWH) -> Backdrop:
        """A crop of `size_wh` from photo number `first`, or from the next that can be read."""
        for step in range(len(self._photos)):
            photo = self._photos[(first + step) % len(self._photos)]
            if photo.path not in self.unreadable:
                try:
                    pixels = self._opened(photo.path, size_wh, self._settings.vary)
                except DecalError as error:
                    self.unreadable[photo.path] = str(error)
                else:
                    return self._view(rng, pixels, photo.mask, size_wh)
        raise DecalError(f"No background can be used. {next(iter(self.unreadable.values()))}")

    def _view(self, rng: Rng, pixels: np.ndarray, mask: Path | None, size_wh: SizeWH) -> Backdrop:
        height, width = pixels.shape[:2]
        vary = self._settings.vary
        scale = min(width / size_wh[0], height / size_wh[1])
        zoom = abs(rng.mostly_small(0.6))
        if vary:
            scale *= 1 - zoom
        view_width, view_height = (max(1, round(side * scale)) for side in size_wh)
        left, top = (
            int(rng.random() * room) for room in (width - view_width, height - view_height)
        )
        flip = vary and mask is None and rng.happens(0.5)

        def view(image: np.ndarray) -> np.ndarray:
            part = resize(image[top : top + view_height, left : left + view_width], size_wh)
            return cv2.flip(part, 1) if flip else part

        if mask is None:
            return Backdrop(view(pixels))
        allowed = cv2.resize(open_image(mask, alpha=True), (width, height))
        return Backdrop(view(pixels), view(allowed).min(2) >= 128)
