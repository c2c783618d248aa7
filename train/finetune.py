"""Fine-tune a Detectron2 Mask R-CNN on COCO data, within a budget of minutes."""

import train
from decal.utils.command import Command
from train.config.settings import Settings


def main() -> None:
    command = Command("train.finetune", __doc__)
    command.add_settings(Settings)
    command.run(lambda: train.finetune_detector)


if __name__ == "__main__":
    main()
