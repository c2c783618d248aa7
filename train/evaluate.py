"""Score a model on labelled images: AP25, AP50 and AP, for boxes and masks."""

import train
from decal.utils.command import Command, add_model_options, add_selection_options


def main() -> None:
    command = Command("train.evaluate", __doc__)
    add = command.add_argument
    add("dataset", metavar="DATASET", help="a folder or an annotation file")
    add_model_options(command)
    add("--any-class", action="store_true", help="score finding the objects, whatever their class")
    add_selection_options(command, "val")
    command.run(lambda: train.evaluate_detector)


if __name__ == "__main__":
    main()
