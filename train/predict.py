"""Find a model's classes in images, documents and videos, and write what was found."""

import sys
from typing import Any

import train
from decal.utils.command import Command, add_model_options, add_search_options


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
