"""Composite templates onto backgrounds, and write a COCO data set with polygons."""

import synth
from decal.utils.command import Command


def main() -> None:
    command = Command("synth.generate", __doc__)
    add = command.add_argument
    add(
        "--templates", metavar="DIR", help="a file or a subfolder a class (default: logo_templates)"
    )
    add(
        "--backgrounds",
        metavar="DIR",
        action="append",
        help="photos without your marks; may be repeated (default: background_images)",
    )
    add("--out", metavar="DIR", help="where to write (default: generated)")
    add("--limit", metavar="N", type=int, help="how many images (default: 2000)")
    add("--seed", metavar="N", type=int, help="the same seed gives the same images (default: 0)")
    add("--size", metavar="W|WxH", help="the frame; a width alone gives 4:3 (default: 640)")
    add("--recipe", metavar="NAME", help="logos, signs, text, plain or FILE.toml (default: logos)")
    add("--decoys", metavar="DIR", help="artwork to show unlabelled, such as rival marks")
    add("--cutout", metavar="HOW", help="for opaque artwork: auto, white or none (default: auto)")
    add("--workers", metavar="N", type=int, help="processes (default: one a core)")
    add("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers share the folders")
    command.run(lambda: synth.generate_dataset)


if __name__ == "__main__":
    main()
