"""Convert labelled images, in any format that Decal reads, to COCO, YOLO or VOC."""

import synth
from decal.utils.command import Command, add_selection_options


def main() -> None:
    command = Command("synth.convert", __doc__)
    add = command.add_argument
    add("dataset", metavar="DATASET", help="a folder or an annotation file")
    add("--to", metavar="FORMAT", required=True, help="coco, yolo or voc")
    add("--out", metavar="DIR", required=True, help="where to write the labels and the images")
    add_selection_options(command, "all")
    command.run(lambda: synth.convert_dataset)


if __name__ == "__main__":
    main()
