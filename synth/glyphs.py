"""Make templates from fonts: a class for each character, and a variant for each font."""

import synth
from decal.utils.command import Command


def main() -> None:
    command = Command("synth.glyphs", __doc__)
    add = command.add_argument
    add("text", metavar="TEXT", help="the characters, such as 0123456789")
    add("--fonts", metavar="PATH", nargs="+", help="font files or folders (default: the bundled)")
    add("--out", metavar="DIR", required=True, help="where to write, to give as --templates")
    command.run(lambda: synth.make_glyph_templates)


if __name__ == "__main__":
    main()
