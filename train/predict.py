"""Find a model's classes in images, documents and videos, and write what was found."""

import train
from decal.utils.command import Command, add_model_options


def main() -> None:
    command = Command("train.predict", __doc__)
    command.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="images, PDFs, videos or folders"
    )
    add_model_options(command)
    command.add_argument("--threshold", metavar="T", type=float, help="0-1 (default: the model's)")
    command.add_argument(
        "--fps", metavar="N", type=float, help="video frames to search a second (default: 5)"
    )
    command.run(lambda: train.predict_files)


if __name__ == "__main__":
    main()
