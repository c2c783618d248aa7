"""The generator's options, each with its default and its help. This module loads no NumPy."""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

from collections.abc import Sequence
from dataclasses import dataclass

from decal.utils.command import option
from decal.utils.files import PathLike

Paths = PathLike | Sequence[PathLike]
SizeLike = int | str | tuple[int, int]
USUAL_TEMPLATES, USUAL_BACKGROUNDS = "logo_templates", "background_images"
"""Where artwork and photos are looked for when none are named, before the bundled ones."""


@dataclass(frozen=True)
class Options:
    """The command line is built from these fields, and the functions take their defaults."""

    templates: Paths | None = option(
        None,
        f"a file or a subfolder for each class; may be repeated (default: {USUAL_TEMPLATES})",
        metavar="PATH",
        nargs="+",
    )
    backgrounds: Paths | None = option(
        None,
        f"photos without your marks; may be repeated (default: {USUAL_BACKGROUNDS})",
        metavar="PATH",
        nargs="+",
    )
    out: PathLike = option("generated", "where to write", metavar="DIR")
    limit: int = option(2000, "how many images", metavar="N", type=int)
    seed: int = option(0, "the same seed gives the same images", metavar="N", type=int)
    size: SizeLike = option(640, "the frame; a width alone gives 4:3", metavar="W|WxH")
    recipe: str = option("logos", "logos, signs, text, plain or FILE.toml", metavar="NAME")
    decoys: Paths | None = option(
        None,
        "artwork to show unlabelled, such as rival marks; may be repeated",
        metavar="PATH",
        nargs="+",
    )
    cutout: str = option(
        "auto",
        "what to remove from opaque artwork: auto, ground (any flat one), white or none",
        metavar="HOW",
    )
    workers: int | None = option(None, "processes (default: one a core)", metavar="N", type=int)
    cluster: str | None = option(
        None, "a Dask scheduler whose workers share the folders", metavar="ADDRESS"
    )
