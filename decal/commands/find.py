"""Find artwork in photos, PDFs and video, with no training: fit its classes, and search."""

import sys
from typing import Any

import decal
from decal.utils.command import Command, add_search_options


def main() -> None:
    command = Command("decal find", __doc__)
    add = command.add_argument
    add("artwork", metavar="ARTWORK", help="a file, or a folder with a file or a subfolder a class")
    add("inputs", metavar="INPUT", nargs="+", help="images, PDFs, videos or folders")
    add("--out", metavar="DIR", help="where to write (default: a folder in the model's)")
    add("--recipe", metavar="NAME", help="logos, signs, text or FILE.toml (default: logos)")
    add("--minutes", metavar="M", type=float, help="train for this long first (default: 0)")
    add_search_options(command)
    predictions: Any = command.run(lambda: decal.find_artwork)
    sys.exit(predictions.exit_code)
