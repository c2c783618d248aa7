"""Write a new model that has an earlier one's classes, and those of more artwork."""

import decal
from decal.utils.command import Command


def main() -> None:
    command = Command("decal add", __doc__)
    add = command.add_argument
    add("artwork", metavar="ARTWORK", nargs="+", help="files, or folders of them; each is a class")
    add("--model", metavar="DIR", help="a model's folder (default: the newest in runs/)")
    add("--out", metavar="DIR", help="a new or empty folder (default: the next runs/NNN)")
    add("--minutes", metavar="M", type=float, help="the time to take; 0 only fits (default: 2)")
    command.run(lambda: decal.add_artwork)
