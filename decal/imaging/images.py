"""The one way in for pixels: upright, 8 bits a channel, sRGB."""

import io
import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pi_heif
import pillow_avif  # noqa: F401  conda-forge's Pillow has no AVIF of its own.
from PIL import ExifTags, Image, ImageCms, ImageOps

from decal.utils.errors import DecalError
from decal.utils.files import PathLike

ImageLike = PathLike | Image.Image | np.ndarray

LUMA = np.array([0.299, 0.587, 0.114])
"""The weights of red, green and blue in brightness."""
MAX_PIXELS = 250_000_000
_FORMAT_SUFFIXES = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png .apng",
    "WEBP": ".webp",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "GIF": ".gif",
    "PPM": ".ppm .pgm .pbm .pnm",
    "HEIF": ".heic .heif .hif",
    "AVIF": ".avif",
    "JPEG2000": ".jp2 .j2k .jpx",
    "ICO": ".ico",
    "ICNS": ".icns",
    "PSD": ".psd",
    "QOI": ".qoi",
    "PCX": ".pcx",
    "DDS": ".dds",
    "SGI": ".sgi",
    "TGA": ".tga",
}
IMAGE_SUFFIXES = frozenset(" ".join(_FORMAT_SUFFIXES.values()).split())

pi_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a phone's 200 megapixels.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Path(path).open("rb") as file:
            image = Image.open(file, formats=list(_FORMAT_SUFFIXES))
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise DecalError(f"'{path}' is over {MAX_PIXELS // 10**6} megapixels.") from None
    except Image.UnidentifiedImageError:
        raise DecalError(f"Cannot read '{path}': it is not an image.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DecalError(f"Cannot read '{path}': {reason}.") from None


def image_size_wh(path: PathLike) -> tuple[int, int]:
    """The size that `open_image` gives, from the header alone."""
    with _opened(path) as image:
        turned = image.format != "TIFF" and _orientation(image) > 4  # TIFF reports it upright.
        return (image.height, image.width) if turned else image.size


def is_plainly_stored(path: Path) -> bool:
    """Whether every tool reads this file as Decal does: JPEG or PNG, by that name, and upright."""
    with _opened(path) as image:
        suffixes = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}.get(str(image.format), ())
        return path.suffix.lower() in suffixes and _orientation(image) == 1


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return value if value in range(1, 9) else 1


def open_image(source: ImageLike, *, alpha: bool = False, enough: int | None = None) -> np.ndarray:
    """Read a path, a PIL image or an RGB array as uint8 (height, width, 3).

    With `alpha` the result is straight RGBA; without, transparency is laid on white. A JPEG may
    be decoded reduced as long as its short side keeps `enough` pixels.
    """
    if isinstance(source, np.ndarray):
        if source.dtype == np.uint8 and source.shape[2:] == (3 + alpha,) and source.size:
            return np.ascontiguousarray(source)
        source = _from_array(source)
    if isinstance(source, Image.Image):
        return _pixels(ImageOps.exif_transpose(source), alpha)
    if not isinstance(source, str | os.PathLike):
        raise DecalError(f"Expected a path, a PIL image or an array, not {type(source).__name__}.")
    with _opened(source) as image:
        if enough:
            image.draft(None, (enough, enough))
        ImageOps.exif_transpose(image, in_place=True)
        return _pixels(image, alpha)


def _from_array(array: np.ndarray) -> Image.Image:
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


def _pixels(image: Image.Image, alpha: bool) -> np.ndarray:
    """Convert in strips, so that a huge photo is in memory twice and not four times."""
    if image.mode[0] in "IF":
        image = _from_array(np.asarray(image))
    rows = max(1, 2**23 // image.width)
    if rows >= image.height:
        return np.asarray(_to_srgb(image, alpha))
    pixels = np.empty((image.height, image.width, 3 + alpha), np.uint8)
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


def resize(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Resize with little aliasing: halve by area while that fits, then interpolate."""
    width, height = size_wh
    if image.shape[1] > 8 * width or image.shape[0] > 8 * height:
        return cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA)
    while image.shape[1] >= 1.7 * width and image.shape[0] >= 1.7 * height:
        image = cv2.resize(image, (math.ceil(image.shape[1] / 2), math.ceil(image.shape[0] / 2)))
    return image if image.shape[:2] == (height, width) else cv2.resize(image, size_wh)


def scaled_size_wh(image: np.ndarray, scale: float) -> tuple[int, int]:
    return max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))


def shrink_to(image: np.ndarray, long_side: int) -> np.ndarray:
    """Reduce by area averaging to at most `long_side`. A smaller image is returned as it is."""
    scale = long_side / max(image.shape[:2])
    if scale >= 1:
        return image
    return cv2.resize(image, scaled_size_wh(image, scale), interpolation=cv2.INTER_AREA)


def window_around(
    image: np.ndarray, box: Sequence[float], reach: float
) -> tuple[np.ndarray, tuple[int, int]]:
    """What the image has of a square `reach` times a box's long side, and that part's corner."""
    low, high = np.reshape(box, (2, 2))
    half = (high - low).max() * reach / 2 + 1
    left, top = ((low + high) / 2 - half).clip(0).astype(int).tolist()
    right, bottom = ((low + high) / 2 + half).astype(int)
    return image[top:bottom, left:right], (left, top)


def encode_jpeg(rgb: np.ndarray, quality: int = 90) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(rgb), quality, subsampling="420"))


def encode_png(pixels: np.ndarray) -> bytes:
    """Encode (height, width) or RGBA uint8, at the settings that are fastest on masks."""
    unfiltered = imagecodecs.PNG.FILTER.NONE
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), 1, filter=unfiltered))
