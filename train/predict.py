"""Find a model's classes in images, and write drawn pictures and predictions.json."""

import train
from synth.console import Command


def add_model_options(command: Command) -> None:
    add = command.add_argument
    add("--model", metavar="DIR", help="a model's folder (default: the newest in runs/)")
    add("--out", metavar="DIR", help="a new or empty folder (default: a new one in the model's)")
    add("--device", help="auto, cpu, cuda or cuda:N (default: auto)")


def main() -> None:
    command = Command("train.predict", __doc__)
    command.add_argument("inputs", metavar="INPUT", nargs="+", help="images, or folders of them")
    add_model_options(command)
    command.add_argument("--threshold", metavar="T", type=float, help="0-1 (default: the model's)")
    command.run(lambda: train.predict_files)


if __name__ == "__main__":
    main()
