"""Hide a model's classes in images, PDFs and videos, and write copies that can be published."""

import sys
from typing import Any

import train
from decal.utils.command import Command, add_model_options


def main() -> None:
    command = Command("train.redact", __doc__)
    add = command.add_argument
    add("inputs", metavar="INPUT", nargs="+", help="images, PDFs, videos or folders")
    add_model_options(command, out="none, so it must be given")
    add("--style", help="blur, pixelate or fill (default: blur)")
    add("--threshold", metavar="T", type=float, help="0-1 (default: well under the model's)")
    add("--margin", metavar="M", type=float, help="share of a box's size to add (default: 0.15)")
    add("--classes", metavar="A,B", action="names", help="hide only these classes")
    add("--fps", metavar="N", type=float, help="video frames to search a second (default: 5)")
    add("--sheet", metavar="DIR", help="for the contact sheet (default: OUT-do-not-publish)")
    redaction: Any = command.run(lambda: train.redact_files)
    if redaction.exit_code:
        sys.exit(redaction.exit_code)


if __name__ == "__main__":
    main()
