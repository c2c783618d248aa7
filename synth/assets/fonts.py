"""The fonts that come with the dependencies. System fonts would make images differ by machine."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from decal.utils.files import package_folder

_FONTS = {
    "matplotlib": "DejaVuSans DejaVuSans-Bold DejaVuSans-BoldOblique DejaVuSansMono-Bold "
    "DejaVuSansMono DejaVuSerif DejaVuSerif-Bold DejaVuSerif-BoldItalic STIXGeneral STIXGeneralBol "
    "STIXGeneralBolIta cmb10 cmss10 cmti10 cmtt10",
    "font_amatic_sc": "AmaticSC-Bold",
    "font_caladea": "Caladea-Regular Caladea-Bold Caladea-BoldItalic",
    "font_fjallaone": "FjallaOne-Regular",
    "font_fredoka_one": "FredokaOne-Regular",
    "font_intuitive": "Intuitive",
    "font_roboto": "Roboto-Light Roboto-Regular Roboto-Medium Roboto-Black Roboto-BlackItalic",
    "font_source_sans_pro": "SourceSansPro-Regular SourceSansPro-Semibold SourceSansPro-Black",
    "font_source_serif_pro": "SourceSerifPro-Semibold SourceSerifPro-Black SourceSerifPro-BoldIt",
}


@cache
def bundled_fonts() -> list[Path]:
    fonts = []
    for package, stems in _FONTS.items():
        inside = "mpl-data/fonts/ttf" if package == "matplotlib" else "files"
        fonts += [package_folder(package) / inside / f"{stem}.ttf" for stem in stems.split()]
    return fonts


@lru_cache(128)
def load_font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    """The font file `path`, at `size` pixels."""
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


def render_text(text: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    """The coverage of one line of text, uint8 (height, width), cropped to its ink."""
    left, top, right, bottom = map(int, font.getbbox(text))
    image = Image.new("L", (max(1, right - left), max(1, bottom - top)))
    ImageDraw.Draw(image).text((-left, -top), text, fill=255, font=font)
    return np.asarray(image)
