"""Small pictures of each class's artwork, to show beside its crops."""

import base64
import io
from pathlib import Path

import numpy as np

from decal.data.kept_artwork import KeptArtwork
from decal.imaging.images import open_image, shrink_to
from decal.results.page.thumbnails import SIDE, encode_thumbnail
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.files import folder_of

_MOST_VARIANTS = 4


def artwork_urls(model: Path) -> dict[str, list[str]]:
    """For each class whose artwork a model's folder keeps, its first variants as data URLs."""
    try:
        kept = KeptArtwork.read(folder_of(model))
        return {
            name: [_data_url(variant.png) for variant in variants[:_MOST_VARIANTS]]
            for name, variants in kept.classes.items()
        }
    except DecalError as error:
        warn(f"{error} The page shows no artwork.")
        return {}


def _data_url(png: bytes) -> str:
    """The artwork on white or, if its ink is pale, on dark grey."""
    rgba = shrink_to(open_image(io.BytesIO(png), alpha=True), SIDE)
    rgba = np.pad(rgba, ((12, 12), (12, 12), (0, 0)))
    ink, opacity = rgba[..., :3], rgba[..., 3:] / 255
    is_pale = (ink.min(-1, keepdims=True) * opacity).sum() > 215 * opacity.sum()
    shown = ink * opacity + (50 if is_pale else 255) * (1 - opacity)
    encoded = base64.b64encode(encode_thumbnail(shown.round().astype(np.uint8)))
    return f"data:image/webp;base64,{encoded.decode()}"
