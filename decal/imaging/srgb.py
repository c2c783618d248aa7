"""Pixels of any depth, colour mode and profile to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageCms

from decal.utils.errors import DecalError

if TYPE_CHECKING:
    from tifffile import TiffFile

PRINT_PAGES = "print_pages"
_TIFF_MODES = {1: "L", 2: "RGB", 5: "CMYK"}  # By PhotometricInterpretation.
_PREMULTIPLIED, _STRAIGHT = 1, 2  # Values of ExtraSamples.


def image_from_array(array: np.ndarray) -> Image.Image:
    """A grey, RGB or RGBA `array` (height, width[, channels]) of any depth as an 8-bit image."""
    if array.ndim not in (2, 3) or array.shape[2:] not in [(), (1,), (3,), (4,)] or not array.size:
        raise DecalError(f"Expected an array of (height, width, 3), not {array.shape}.")
    return Image.fromarray(_to_8_bits(array[..., 0] if array.shape[2:] == (1,) else array))


def _to_8_bits(array: np.ndarray) -> np.ndarray:
    """Types that have no fixed range are read as 0-1 (floats only), 0-255 or 0-65535."""
    if array.dtype.kind not in "buif" or not 0 <= array.min() <= array.max() <= 65535:
        raise DecalError("Pixel values must lie in 0-1, 0-255 or 0-65535.")
    top = array.max()
    if top > 255 or (array.dtype.kind == "u" and array.itemsize == 2):
        return np.rint(array / np.float32(257)).astype(np.uint8)
    scale = 255 if array.dtype.kind in "bf" and top <= 1 else 1
    return np.rint(array * np.float32(scale)).astype(np.uint8)


def srgb_pixels(image: Image.Image, alpha: bool) -> np.ndarray:
    """`image` as uint8 (height, width, 3) on white, or with `alpha` as straight RGBA.

    It is converted in strips, so that a huge photo is in memory twice and not four times.
    """
    if image.mode[0] in "IF":
        image = image_from_array(np.asarray(image))
    rows = max(1, 2**23 // image.width)
    if rows >= image.height:
        return np.asarray(_to_srgb(image, alpha))
    pixels = np.empty((image.height, image.width, 4 if alpha else 3), np.uint8)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(_to_srgb(strip, alpha))
    return pixels


def _to_srgb(image: Image.Image, alpha: bool) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.has_transparency_data:
        image = image.convert("RGBA")
    if profile and (transform := _profile_transform(profile, image.mode)):
        image = transform.apply(image)
    if image.mode == "RGBA" and not alpha:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    mode = "RGBA" if alpha else "RGB"
    return image if image.mode == mode else image.convert(mode)


@lru_cache(16)
def _profile_transform(icc: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where the pixels are sRGB already, or the profile doesn't describe them."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc))
        if mode not in ("RGB", "RGBA", "CMYK") or "sRGB" in ImageCms.getProfileName(profile):
            return None
        target = "RGB" if mode == "CMYK" else mode
        return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, target)
    except (OSError, ImageCms.PyCMSError):
        return None


def whole_pages(tiff: "TiffFile") -> list[int]:
    """The indices of a TIFF's pages, less thumbnails and masks unless it has nothing else."""
    pages = enumerate(one.aspage() for one in tiff.pages)
    return [index for index, page in pages if not (page.is_reduced or page.is_mask)] or [0]


def read_print_tiff(file: BinaryIO, most_pixels: int, index: int = 0) -> Image.Image:
    """A page of a TIFF whose channels Pillow doesn't know, such as CMYK with alpha.

    The first page's `info[PRINT_PAGES]` lists the indices of all, less thumbnails and masks.

    Args:
        file: The TIFF.
        most_pixels: A larger page raises `DecompressionBombError`.
        index: The page to read.
    """
    import tifffile

    with tifffile.TiffFile(file, offset=0) as tiff:
        page = tiff.pages[index].aspage()
        whole = [index] if index else whole_pages(tiff)
        if page.size > 4 * most_pixels or page.imagewidth * page.imagelength > most_pixels:
            raise Image.DecompressionBombError
        mode = _TIFF_MODES.get(page.photometric)
        if mode is None or page.axes not in ("YXS", "SYX") or page.bitspersample not in (8, 16, 32):
            raise ValueError("its colour mode isn't read. Save it as RGB")
        samples = _to_8_bits(np.moveaxis(page.asarray(), page.axes.index("S"), -1))
        profile = page.iccprofile
        orientation = page.tags.valueof(ExifTags.Base.Orientation, 1)
        extras = list(page.extrasamples)
    colour, alpha = samples[..., : len(mode)], None
    if extras and extras[0] in (_PREMULTIPLIED, _STRAIGHT):
        alpha = samples[..., len(mode)]
        if extras[0] == _PREMULTIPLIED:
            straight = colour * (np.float32(255) / np.maximum(alpha, 1))[..., None]
            colour = straight.clip(0, 255).round().astype(np.uint8)
    image = Image.frombytes(mode, samples.shape[1::-1], colour.tobytes())
    image.info["icc_profile"] = profile
    image = _to_srgb(image, alpha=False)
    image.info = {PRINT_PAGES: whole}
    if alpha is not None:
        image.putalpha(Image.fromarray(alpha))
    image.getexif()[ExifTags.Base.Orientation] = int(orientation)
    return image
