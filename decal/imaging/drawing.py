"""The one visualizer, for labels and predictions alike."""

import colorsys
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from decal.imaging.boxes import Box
from decal.imaging.images import resize, scaled_size_wh
from decal.imaging.polygons import polygons_to_mask
from decal.utils.files import package_folder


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
    red, green, blue = colorsys.hsv_to_rgb((0.33 + index * 0.618) % 1, 0.75, 1)
    return round(red * 255), round(green * 255), round(blue * 255)


def draw(
    image: np.ndarray, annotations: Sequence[Drawable], names: Sequence[str], scale: float = 1
) -> np.ndarray:
    """Masks with their holes, boxes, names and scores, on a copy of `image` resized by `scale`."""
    canvas = resize(image, scaled_size_wh(image, scale)).copy()
    height, width = canvas.shape[:2]
    for annotation in annotations:
        if annotation.polygons:
            corners = np.multiply(annotation.box_xyxy, scale) + (0, 0, 1, 1)
            left, top, right, bottom = corners.clip(0, (width, height) * 2).astype(int)
            region = canvas[top:bottom, left:right]
            if region.size:
                polygons = [polygon * scale - (left, top) for polygon in annotation.polygons]
                mask = polygons_to_mask(polygons, (right - left, bottom - top))
                tint = np.array(class_colour(annotation.class_index), np.uint8)
                region[mask] = region[mask] // 2 + tint // 2

    picture = Image.fromarray(canvas)
    pen = ImageDraw.Draw(picture)
    font = label_font(max(11, max(width, height) // 55))
    for annotation in sorted(annotations, key=lambda a: a.score or 0):
        colour = class_colour(annotation.class_index)
        box = [value * scale for value in annotation.box_xyxy]
        pen.rectangle(box, outline=colour, width=max(1, max(width, height) // 400))
        text = " ".join(names[annotation.class_index].split())
        if annotation.score is not None:
            text += f" {annotation.score:.2f}"
        if not text:
            continue
        _, _, text_width, text_height = font.getbbox(text + "|")
        x, y = max(0, min(box[0], width - text_width)), max(0, box[1] - text_height)
        pen.rectangle((x, y, x + text_width, y + text_height), fill=colour)
        pen.text((x + 1, y), text, fill="black", font=font)
    return np.asarray(picture)


def contact_sheet(pictures: Sequence[np.ndarray], columns: int = 4) -> np.ndarray:
    """Lay RGB pictures out in a grid."""
    columns = min(columns, len(pictures))
    height, width = np.max([picture.shape[:2] for picture in pictures], axis=0) + 4
    rows = -(-len(pictures) // columns)
    sheet = np.full((rows * height, columns * width, 3), 255, np.uint8)
    for number, picture in enumerate(pictures):
        top, left = number // columns * height + 2, number % columns * width + 2
        sheet[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return sheet
