"""Collect a model's false alarms on photos that hold no target, to train them away."""

import train
from decal.utils.command import Command, add_model_options


def main() -> None:
    command = Command("train.mine", __doc__)
    add = command.add_argument
    add("photos", metavar="PHOTOS", nargs="+", help="images or folders with none of the classes")
    add_model_options(command, "mined")
    add("--threshold", metavar="T", type=float, help="the lowest score to collect (default: 0.1)")
    command.run(lambda: train.mine_false_alarms)


if __name__ == "__main__":
    main()
