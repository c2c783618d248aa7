"""The one visualizer, for labels and predictions alike."""

import colorsys
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from decal.imaging.boxes import Box, clip_box
from decal.imaging.images import resize, scaled_size_wh
from decal.imaging.polygons import polygons_to_mask
from decal.utils.files import package_folder

_SHORTEST_PICTURE, _LONGEST_PICTURE = 480, 2400


class Drawable(Protocol):
    """A label or a detection, such as `decal.data.dataset.Annotation`."""

    class_index: int
    box_xyxy: Box
    polygons: list[np.ndarray]
    score: float | None


@lru_cache(32)
def label_font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which has many scripts, at `size` pixels."""
    path = package_folder("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def class_colour(index: int) -> tuple[int, int, int]:
    """A bright RGB colour that differs well from those of the neighbouring indices."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + index * 0.618) % 1, 0.75, 1)
    return round(red * 255), round(green * 255), round(blue * 255)


def picture_scale(image: np.ndarray) -> float:
    """The factor that brings the long side of `image` to between 480 and 2,400 px."""
    longest = max(image.shape[:2])
    return min(max(longest, _SHORTEST_PICTURE), _LONGEST_PICTURE) / longest


class Stroke(NamedTuple):
    """One colour laid over a rectangle. The same strokes paint RGB pictures and video frames."""

    corner_xy: tuple[int, int]
    opacity: np.ndarray
    """uint8 (height, width), from 0 to 255."""
    colour: tuple[int, int, int]


def mask_stroke(mask: np.ndarray, corner_xy: tuple[int, int], class_index: int) -> Stroke:
    """A mask as a half-transparent tint.

    Args:
        mask: Boolean (height, width).
        corner_xy: Where its top left corner lies, in pixels.
        class_index: Chooses the colour.
    """
    return Stroke(corner_xy, mask.astype(np.uint8) * 128, class_colour(class_index))


def box_strokes(
    box_xyxy: Sequence[float],
    class_index: int,
    name: str,
    score: float | None,
    size_wh: tuple[int, int],
) -> Iterator[Stroke]:
    """A box's outline, and its label.

    Args:
        box_xyxy: In the picture's pixels.
        class_index: Chooses the colour.
        name: The label's text.
        score: Follows the name, unless it is None.
        size_wh: The picture's size, which sets that of the lines and letters.
    """
    colour, line = class_colour(class_index), max(1, max(size_wh) // 400)
    left, top, right, bottom = (round(value) for value in box_xyxy)
    width, height = max(right - left, line), max(bottom - top, line)
    across, down = np.full((line, width), 255, np.uint8), np.full((height, line), 255, np.uint8)
    yield from (Stroke((left, y), across, colour) for y in (top, top + height - line))
    yield from (Stroke((x, top), down, colour) for x in (left, left + width - line))

    text = " ".join(name.split()) + ("" if score is None else f" {score:.2f}")
    if text:
        letters = _lettering(text, max(11, max(size_wh) // 55))
        corner = max(0, min(left, size_wh[0] - letters.shape[1])), max(0, top - len(letters))
        yield Stroke(corner, np.full_like(letters, 255), colour)
        yield Stroke(corner, letters, _ink_on(colour))


def _ink_on(colour: tuple[int, int, int]) -> tuple[int, int, int]:
    """White or black, whichever has the higher contrast ratio with `colour`."""
    luminance = np.dot(np.divide(colour, 255) ** 2.2, (0.2126, 0.7152, 0.0722))
    return (255, 255, 255) if luminance < 0.18 else (0, 0, 0)


@lru_cache(512)
def _lettering(text: str, size: int) -> np.ndarray:
    font = label_font(size)
    _, _, width, height = font.getbbox(text + "|")
    letters = Image.new("L", (int(width), int(height)))
    ImageDraw.Draw(letters).text((1, 0), text, fill=255, font=font)
    return np.asarray(letters)


def blend(
    pixels: np.ndarray, corner_xy: tuple[int, int], opacity: np.ndarray, colour: ArrayLike
) -> None:
    """Lay a colour on an image, in place. What lies outside the image is left off.

    Args:
        pixels: uint8 (height, width), or with any number of channels.
        corner_xy: Where the top left corner of `opacity` lies. It may be negative.
        opacity: uint8 (rows, columns), from 0 to 255.
        colour: A value for each channel.
    """
    left, top = corner_xy
    opacity = opacity[max(0, -top) :, max(0, -left) :]
    region = pixels[max(0, top) :, max(0, left) :][: len(opacity), : opacity.shape[1]]
    if region.size:
        weight = opacity[: len(region), : region.shape[1]] * np.float32(1 / 255)
        paint = np.full_like(region, colour)
        region[:] = cv2.blendLinear(paint, region, weight, 1 - weight)


def draw(
    image: np.ndarray, annotations: Sequence[Drawable], names: Sequence[str], scale: float = 1
) -> np.ndarray:
    """Masks with their holes, boxes, names and scores, on a copy of an image.

    Args:
        image: RGB uint8 (height, width, 3).
        annotations: What to draw, in the image's pixels. The best scored is drawn on top.
        names: The classes' names, by index.
        scale: Resizes the image first. Lines and letters suit the resized one.
    """
    size_wh = scaled_size_wh(image, scale)
    canvas = resize(image, size_wh).copy()
    for one in annotations:
        corners = np.multiply(one.box_xyxy, scale) + (0, 0, 1, 1)
        left, top, right, bottom = corners.clip(0, size_wh * 2).astype(int).tolist()
        if one.polygons and right > left and bottom > top:
            polygons = [polygon * scale - (left, top) for polygon in one.polygons]
            mask = polygons_to_mask(polygons, (right - left, bottom - top))
            blend(canvas, *mask_stroke(mask, (left, top), one.class_index))
    for one in sorted(annotations, key=lambda one: one.score or 0):
        box = [value * scale for value in clip_box(one.box_xyxy, (image.shape[1], len(image)))]
        for stroke in box_strokes(box, one.class_index, names[one.class_index], one.score, size_wh):
            blend(canvas, *stroke)
    return canvas


def contact_sheet(pictures: Sequence[np.ndarray], columns: int = 4) -> np.ndarray:
    """Lay RGB pictures out in a grid."""
    columns = min(columns, len(pictures))
    height, width = np.max([picture.shape[:2] for picture in pictures], axis=0) + 4
    rows = math.ceil(len(pictures) / columns)
    sheet = np.full((rows * height, columns * width, 3), 255, np.uint8)
    for number, picture in enumerate(pictures):
        top, left = number // columns * height + 2, number % columns * width + 2
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet
