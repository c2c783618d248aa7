"""The one way in for pixels: upright, 8 bits a channel, sRGB."""

import io
import logging
import math
import os
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
import pi_heif
import pillow_avif  # noqa: F401  conda-forge's Pillow has no AVIF of its own.
import simplejpeg
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from decal.imaging.srgb import PRINT_PAGES, image_from_array, read_print_tiff, srgb_pixels
from decal.utils.errors import DecalError, brief
from decal.utils.files import PathLike

ImageFile = PathLike | bytes | bytearray | memoryview | BinaryIO
ImageLike = ImageFile | Image.Image | np.ndarray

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
_PAGED_FORMATS = ("TIFF", "GIF", "PNG", "WEBP", "AVIF", "HEIF")
_THUMBNAIL_OR_MASK = 0b101  # Bits of a TIFF page's NewSubfileType.
_DAMAGE = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    LookupError,
    TypeError,
    ArithmeticError,
    struct.error,
)
"""What Pillow's readers raise for a damaged file."""

pi_heif.register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a phone's 200 megapixels.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Pillow warns of damaged metadata, which no pixel depends on. `warnings.catch_warnings` would
# be narrower, but isn't safe in threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
logging.getLogger("tifffile").addHandler(logging.NullHandler())
logging.getLogger("PIL").addHandler(logging.NullHandler())


@contextmanager
def _binary(source: ImageFile) -> Iterator[BinaryIO]:
    """The encoded bytes as a file that can seek. A caller's own file is left open."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise DecalError(
            "Expected a path, bytes, a binary file, a PIL image or an array, "
            f"not {type(source).__name__}."
        )
    elif hasattr(source, "seekable") and source.seekable():
        source.seek(0)
        yield source
    else:
        yield io.BytesIO(source.read())


@contextmanager
def _opened(source: ImageFile) -> Iterator[tuple[Image.Image, BinaryIO]]:
    """The image with only its header read, and its file. Failures become a `DecalError`."""
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    name = f"'{path}'" if isinstance(path, str | os.PathLike) else "the given data"
    try:
        with _binary(source) as file:
            image = _identify(file)
            _check_size(image)
            yield image, file
    except Image.DecompressionBombError:
        raise DecalError(f"The image in {name} is over {MAX_PIXELS // 10**6} megapixels.") from None
    except Image.UnidentifiedImageError:
        raise DecalError(f"Cannot read {name}: it is not an image.") from None
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or brief(error)
        raise DecalError(f"Cannot read {name}: {reason}.") from None


def _identify(file: BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=list(_FORMAT_SUFFIXES))
    except Image.UnidentifiedImageError:
        file.seek(0)
        if file.read(4) not in TiffImagePlugin.PREFIXES:
            raise
    return read_print_tiff(file, MAX_PIXELS)


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError


def image_size_wh(path: ImageFile) -> tuple[int, int]:
    """The (width, height) in pixels that `open_image` gives for `path`, from the header alone."""
    with _opened(path) as (image, _):
        turned = image.format != "TIFF" and _orientation(image) > 4  # TIFF reports it upright.
        return (image.height, image.width) if turned else image.size


def is_plainly_stored(path: Path) -> bool:
    """Whether every tool reads this file as Decal does: JPEG or PNG, by that name, and upright."""
    with _opened(path) as (image, _):
        suffixes = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}.get(str(image.format), ())
        return path.suffix.lower() in suffixes and _orientation(image) == 1


def _orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return value if value in range(1, 9) else 1


def open_image(source: ImageLike, *, alpha: bool = False, enough: int | None = None) -> np.ndarray:
    """Read an image, or the first frame of one, upright and in sRGB.

    Args:
        source: A path, encoded bytes, an open binary file, a PIL image or an RGB array.
        alpha: Keep transparency, as straight RGBA. Otherwise the image is laid on white.
        enough: A JPEG may be decoded reduced, as long as its short side keeps this many pixels.

    Returns:
        uint8 (height, width, 3), or (height, width, 4) with `alpha`.
    """
    if isinstance(source, np.ndarray):
        channels = 4 if alpha else 3
        if source.dtype == np.uint8 and source.shape[2:] == (channels,) and source.size:
            return np.ascontiguousarray(source)
        source = image_from_array(source)
    if isinstance(source, Image.Image):
        return srgb_pixels(ImageOps.exif_transpose(source), alpha)
    with _opened(source) as (image, file):
        return srgb_pixels(_decode(image, file, enough), alpha)


def frame_count(source: ImageLike) -> int:
    """How many frames `image_frames` yields for `source`. No pixels are decoded."""
    if isinstance(source, np.ndarray | Image.Image):
        return 1
    with _opened(source) as (image, _):
        return len(_frame_indices(image))


def image_frames(source: ImageLike) -> Iterator[np.ndarray]:
    """Yield every page of a TIFF or frame of an animation, and any other image once.

    Thumbnails, a photo's previews and an icon's other sizes aren't frames.

    Args:
        source: As for `open_image`. A PIL image counts as its current frame.

    Yields:
        uint8 RGB (height, width, 3).
    """
    if isinstance(source, np.ndarray | Image.Image):
        yield open_image(source)
        return
    with _opened(source) as (image, file):
        if PRINT_PAGES in image.info:
            for index in _frame_indices(image):
                yield open_image(read_print_tiff(file, MAX_PIXELS, index) if index else image)
        elif image.format in _PAGED_FORMATS:
            for index in _frame_indices(image):
                image.seek(index)
                _check_size(image)
                yield open_image(image)
        else:
            yield srgb_pixels(_decode(image, file), alpha=False)


def _frame_indices(image: Image.Image) -> Sequence[int]:
    if PRINT_PAGES in image.info:
        return image.info[PRINT_PAGES]
    count = getattr(image, "n_frames", 1) if image.format in _PAGED_FORMATS else 1
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return range(count)
    pages = []
    for index in range(count):
        image.seek(index)
        if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
            pages.append(index)
    return pages or [0]


def _decode(image: Image.Image, file: BinaryIO, enough: int | None = None) -> Image.Image:
    """Load the pixels and turn them upright. A JPEG may lack its end marker, but no data."""
    if enough:
        image.draft(None, (enough, enough))
    try:
        image.load()
    except OSError:
        if image.format not in ("JPEG", "MPO"):
            raise
        file.seek(0)
        ended = file.read() + b"\xff\xd9"
        # Pillow would fill missing blocks with grey. This decoder raises ValueError for them.
        colours = "CMYK" if image.mode == "CMYK" else "GRAY"
        try:
            simplejpeg.decode_jpeg(ended, colours, min_height=1, min_width=1, strict=True)
        except ValueError:
            raise OSError("the file is truncated or damaged") from None
        image = Image.open(io.BytesIO(ended), formats=["JPEG"])
    ImageOps.exif_transpose(image, in_place=True)
    return image


def resize(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Resize `image` to `size_wh` with little aliasing, by halving it and then interpolating."""
    width, height = size_wh
    if image.shape[1] > 8 * width or image.shape[0] > 8 * height:
        return cv2.resize(image, size_wh, interpolation=cv2.INTER_AREA)
    while image.shape[1] >= 1.7 * width and image.shape[0] >= 1.7 * height:
        image = cv2.resize(image, (math.ceil(image.shape[1] / 2), math.ceil(image.shape[0] / 2)))
    return image if image.shape[:2] == (height, width) else cv2.resize(image, size_wh)


def scaled_size_wh(image: np.ndarray, scale: float) -> tuple[int, int]:
    """The size of `image` times `scale`, in whole pixels and at least 1 by 1."""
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
    """`rgb`, uint8 (height, width, 3), as a 4:2:0 JPEG of a `quality` from 1 to 100."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(rgb), quality, subsampling="420"))


def encode_png(pixels: np.ndarray) -> bytes:
    """Encode (height, width) or RGBA uint8, at the settings that are fastest on masks."""
    unfiltered = imagecodecs.PNG.FILTER.NONE
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), 1, filter=unfiltered))
