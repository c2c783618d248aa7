"""Composite templates onto backgrounds, and write a COCO data set with polygons."""

import synth
from decal.utils.command import Command
from synth.pipeline.options import Options


def main() -> None:
    command = Command("synth.generate", __doc__)
    command.add_settings(Options)
    command.run(lambda: synth.generate_dataset)


if __name__ == "__main__":
    main()
