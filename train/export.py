"""Write a model as one ONNX file, which runs without torch or Detectron2."""

import train
from decal.utils.command import Command


def main() -> None:
    command = Command("train.export", __doc__)
    add = command.add_argument
    add("--model", metavar="DIR", help="a model's folder (default: the newest in runs/)")
    add("--out", metavar="FILE.onnx", required=True, help="a new file")
    command.run(lambda: train.export_detector)


if __name__ == "__main__":
    main()
