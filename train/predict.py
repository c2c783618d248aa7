"""Find a model's classes in images, documents and videos, and write what was found."""

import sys
from typing import Any

import train
from decal.utils.command import Command, add_model_options


def add_search_options(command: Command) -> None:
    """Add the options of `predict_files` that say what to report and what to write."""
    add = command.add_argument
    add("--threshold", metavar="T", type=float, help="0-1 (default: the model's)")
    add("--classes", metavar="A,B", action="names", help="report only these classes")
    add("--fps", metavar="N", type=float, help="video frames to search a second (default: 5)")
    add("--crops", action="store_true", help="save each hit, cut out, in crops/CLASS/")
    add("--copies", action="store_true", help="copy each file with a hit to copies/CLASS/")


def main() -> None:
    command = Command("train.predict", __doc__)
    command.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="images, PDFs, videos or folders"
    )
    add_model_options(command, out="a folder in the model's")
    add_search_options(command)
    predictions: Any = command.run(lambda: train.predict_files)
    if predictions.exit_code:
        sys.exit(predictions.exit_code)


if __name__ == "__main__":
    main()
