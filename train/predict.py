"""Find a model's classes in images, documents and videos, and write what was found."""

import train
from synth.console import Command


def add_model_options(command: Command, out: str = "a new folder in the model's") -> None:
    add = command.add_argument
    add(
        "--model",
        metavar="DIR",
        help="a model's folder or ONNX file (default: the newest in runs/)",
    )
    add("--out", metavar="DIR", help=f"where to write (default: {out})")
    add("--device", help="auto, cpu, cuda or cuda:N (default: auto)")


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
