"""Backgrounds that need no photos from the user: clutter, flat layouts and pages of text."""

from collections.abc import Callable
from functools import cache, lru_cache

import cv2
import numpy as np

from decal.imaging.images import open_image, resize
from decal.imaging.layers import clip_to, inked, over
from decal.imaging.textures import apply_gain, flat, smooth_gain, texture_gain
from decal.utils.files import package_folder
from decal.utils.rng import Rng
from synth.assets.fonts import bundled_fonts, load_font, render_text
from synth.planning.appearance.colours import colour_against
from synth.planning.decoys import Decoys, plate_outline

# The public-domain and CC0 photos in scikit-image's wheel.
_STOCK = [
    "astronaut.png",
    "coffee.png",
    "chelsea.png",
    "rocket.jpg",
    "camera.png",
    "brick.png",
    "grass.png",
    "gravel.png",
    "coins.png",
    "ihc.png",
    "hubble_deep_field.jpg",
]
SizeWH = tuple[int, int]


@cache
def _stock_photo(name: str) -> np.ndarray:
    return open_image(package_folder("skimage") / "data" / name)


def stock_crop(rng: Rng, size_wh: SizeWH) -> np.ndarray:
    """RGB of `size_wh` from a stock photo, turned and tinted, as there are few of them."""
    photo = _stock_photo(rng.choice(_STOCK[:5] * 2 + _STOCK))
    centre = rng.uniform(0, photo.shape[1]), rng.uniform(0, len(photo))
    turn = cv2.getRotationMatrix2D(centre, rng.within(180), rng.log_uniform(0.7, 2.5))
    turn[:, 2] += np.divide(size_wh, 2) - centre
    crop = cv2.warpAffine(photo, turn, size_wh, borderMode=cv2.BORDER_REFLECT)
    tint = np.diag(0.5 + rng.colour() / 255 * 0.7)
    return cv2.transform(crop, tint[:, rng.sample(range(3), 3)] if rng.happens(0.4) else tint)


def clutter(rng: Rng, size_wh: SizeWH) -> np.ndarray:
    """RGB of `size_wh`: shapes of all sizes that hide each other, as things in a scene do."""
    image = stock_crop(rng, size_wh) if rng.happens(0.6) else flat(rng.colour(), size_wh)
    palette = [rng.colour() for _ in range(rng.randint(3, 10))]
    count = round(rng.log_uniform(4, 250))
    lean = rng.mostly_small(90)
    for rank in range(count):
        radius = max(size_wh) * rng.uniform(0.12, 0.4) / (1 + rank) ** 0.55
        stretch = rng.log_uniform(1, 6) ** rng.choice([1, -1, 0.3])
        turn = cv2.getRotationMatrix2D((0, 0), lean if rng.happens(0.6) else rng.within(90), radius)
        points = (plate_outline(rng) * (stretch, 1 / stretch)) @ turn[:, :2]
        outline = (points + [rng.uniform(0, side) for side in size_wh]).astype(np.int32)
        colour = (rng.choice(palette) * rng.uniform(0.6, 1.2)).tolist()
        if rank < 10 and rng.happens(0.6):
            _fill_textured(rng, image, outline)
        elif rng.happens(0.15):
            cv2.polylines(
                image, [outline], rng.happens(0.5), colour, rng.randint(1, 4), cv2.LINE_AA
            )
        else:
            cv2.fillPoly(image, [outline], colour, cv2.LINE_AA)
    image = apply_gain(image, smooth_gain(rng, size_wh, 0.4))
    return cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.2))


def _fill_textured(rng: Rng, image: np.ndarray, outline: np.ndarray) -> None:
    mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [outline], 255)
    left, top, width, height = cv2.boundingRect(mask)
    if not width:
        return
    size_wh, region = (width, height), np.s_[top : top + height, left : left + width]
    if rng.happens(0.6):
        fill = stock_crop(rng, size_wh)
    else:
        fill = apply_gain(flat(rng.colour(), size_wh), texture_gain(rng, size_wh, rng.random()))
    image[region] = cv2.copyTo(fill, mask[region], image[region].copy())


class Pages:
    """Documents and advertisements: columns of text, headings, rules, blocks and pictures."""

    def __init__(self, decoys: Decoys) -> None:
        self._decoys = decoys
        self._line = lru_cache(256)(self._write_line)

    def _write_line(self, font: int, number: int) -> np.ndarray:
        rng = Rng("line", font, number)
        words = (self._decoys.word(rng) for _ in range(12))
        text = " ".join(word.lower() if rng.happens(0.8) else word for word in words)
        return render_text(text, load_font(bundled_fonts()[font], 22))

    def draw(
        self, rng: Rng, size_wh: SizeWH, picture: Callable[[Rng, SizeWH], np.ndarray]
    ) -> np.ndarray:
        """A random page, as uint8 RGB (height, width, 3).

        Args:
            rng: The source of the choices.
            size_wh: Its size in pixels.
            picture: Makes an illustration, as `stock_crop` does.
        """
        width, height = size_wh
        is_document = rng.happens(0.6)
        paper = np.full(3, rng.uniform(240, 270)).clip(0, 255) if is_document else rng.colour()
        page = flat(paper, size_wh)
        columns = rng.randint(1, 3)
        gutter = round(width * rng.uniform(0.02, 0.08))
        for column in range(columns):
            left, right = (
                column * width // columns + gutter,
                (column + 1) * width // columns - gutter,
            )
            top = round(height * rng.uniform(0, 0.2))
            while top < height - 8:
                block = page[top : top + max(4, round(height * rng.uniform(0.08, 0.4))), left:right]
                kind, ground = rng.random(), paper
                if rng.happens(0.15 if is_document else 0.5):
                    block[:] = ground = rng.colour()
                if kind < 0.12:
                    block[:] = resize(picture(rng, size_wh), (block.shape[1], len(block)))
                elif kind < 0.85:
                    self._write(rng, block, colour_against(rng, ground, 0.45))
                if kind > 0.72:
                    ruling = rng.randint(0, 180)
                    block[:: rng.randint(14, 60)] = ruling
                    block[:, :: rng.randint(50, 300)] = ruling
                top += len(block) + round(height * rng.uniform(0.02, 0.15))
        return page

    def _write(self, rng: Rng, block: np.ndarray, colour: np.ndarray) -> None:
        font = rng.randrange(len(bundled_fonts()))
        scale = rng.log_uniform(0.4, 0.9) if rng.happens(0.75) else rng.uniform(1, 2)
        for top in range(2, len(block) - round(20 * scale), round(scale * rng.uniform(26, 38))):
            line = cv2.resize(self._line(font, rng.randrange(6)), None, fx=scale, fy=scale)
            line = np.roll(np.tile(line, 3), rng.randrange(line.shape[1]), axis=1)
            region, inside = clip_to(block, line, 0, top)
            over(block[region], inked(inside, colour))
