"""The `decal` command. It hands the rest of its line to one subcommand's module."""

import sys
from importlib import import_module

from decal.utils.command import Command
from decal.utils.errors import hint
from decal.utils.stages import own_stages

COMMANDS = {
    "find": ("decal.commands.find", "find artwork in photos, PDFs and video, with no training"),
    "add": ("decal.commands.add", "add the classes of more artwork to a model"),
    "generate": ("synth.generate", "composite artwork onto backgrounds, as a labelled data set"),
    "finetune": ("train.finetune", "train a model on a data set"),
    "predict": ("train.predict", "search photos, PDFs and video with a model"),
    "redact": ("train.redact", "hide the marks in photos, PDFs and video"),
    "evaluate": ("train.evaluate", "score a model on labelled photos"),
    "mine": ("train.mine", "collect a model's false alarms, to train them away"),
    "export": ("train.export", "write a model as one ONNX file"),
    "glyphs": ("synth.glyphs", "make artwork from fonts"),
    "convert": ("synth.convert", "convert a data set to COCO, YOLO or VOC"),
    "pretrain": ("decal.commands.pretrain", "make a base like the one that ships"),
}
"""Each subcommand's module, which has a `main`, and its line in the help."""


def usage() -> str:
    """The text of `decal --help`."""
    lines = [f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items()]
    return "\n".join(
        ["usage: decal COMMAND ...", "", *lines, "", "'decal COMMAND --help' lists its options."]
    )


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help", "help"):
        print(usage())
    elif name == "--version":
        print("decal", import_module("importlib.metadata").version("decal"))
    elif name in COMMANDS:
        sys.argv[:] = [f"decal {name}", *arguments]
        with own_stages():
            import_module(COMMANDS[name][0]).main()
    else:
        Command("decal", None).error(f"Unknown command '{name}'. {hint(name, COMMANDS)}")
