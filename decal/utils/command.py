"""The shell that turns a function into a command, and the options that commands share."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import field, fields
from typing import Any, NoReturn

from decal.utils.console import printable
from decal.utils.errors import DecalError, hint


def option(default: Any, help: str, *, flag: str | None = None, **arguments: Any) -> Any:
    """A dataclass field that is also a command's option, so that both are stated once.

    Args:
        default: The field's value when the option is left out. The help shows it, unless it is
            None, false or empty.
        help: What the option does.
        flag: The option's name, where that isn't the field's.
        arguments: Passed on to `ArgumentParser.add_argument`, such as `type` and `metavar`.

    Example:
        `limit: int = option(2000, "how many images", metavar="N", type=int)`
    """
    if default or type(default) in (int, float):
        help = f"{help} (default: {default})"
    return field(default=default, metadata={"flag": flag, "option": {"help": help, **arguments}})


class _StoreOnce(argparse.Action):
    """Repeating an option adds to its list, or is refused: argparse would keep only the last."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        if self.nargs in ("+", "*"):
            values = [*(earlier or []), *values]
        elif earlier not in (None, values):
            parser.error(f"{flag} takes one value, but is given as '{earlier}' and as '{values}'.")
        setattr(namespace, self.dest, values)


class _JoinNames(argparse.Action):
    """Joins repeated lists of names, each separated by commas, into one."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, f"{earlier},{values}" if earlier else values)


class Command(argparse.ArgumentParser):
    """Options that the user leaves out aren't passed on, so the function's defaults apply.

    Args:
        module: The command's module, for the usage line of its `python -m` form.
        description: The first line of its help.
    """

    def __init__(self, module: str, description: str | None) -> None:
        as_subcommand = sys.argv[0].startswith("decal ")
        super().__init__(
            prog=sys.argv[0] if as_subcommand else f"python -m {module}",
            description=description,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        self.register("action", None, _StoreOnce)
        self.register("action", "names", _JoinNames)

    def add_settings(self, settings: Any) -> None:
        """Add an option for each field of a dataclass that `option` has made."""
        for one in fields(settings):
            if "option" in one.metadata:
                flag = one.metadata["flag"] or f"--{one.name.replace('_', '-')}"
                self.add_argument(flag, dest=one.name, **one.metadata["option"])

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)}\n")

    def refuse_unknown(self, arguments: Sequence[str]) -> None:
        """Exit if there are any, with the nearest option to the first."""
        if arguments:
            known = [name for name in self._option_string_actions if name.startswith("--")]
            advice = hint(arguments[0].split("=")[0], known)
            self.error(f"Unknown option '{arguments[0]}'. {advice}")

    def run(self, load: Callable[[], Callable[..., object]]) -> object:
        """Parse the command line, and only then `load` the function and return what it returns."""
        options, unknown = self.parse_known_args()
        self.refuse_unknown(unknown)
        try:
            return load()(**vars(options))
        except (DecalError, OSError) as error:
            self.exit(1, f"error: {printable(str(error))}\n")
        except KeyboardInterrupt:
            self.exit(130, "Interrupted.\n")


def add_selection_options(command: Command, usual_split: str) -> None:
    """Add `--split` and `--classes`, which choose part of a data set."""
    add = command.add_argument
    add("--split", metavar="NAME", help=f"where the data has splits (default: {usual_split})")
    add("--classes", metavar="A,B", action="names", help="keep only these classes")


def add_model_options(command: Command, out: str = "a new folder in the model's") -> None:
    """Add `--model`, `--device`, and `--out` with a description of its default."""
    add = command.add_argument
    add(
        "--model",
        metavar="DIR",
        help="a model's folder or ONNX file (default: the newest in runs/)",
    )
    add("--out", metavar="DIR", help=f"where to write (default: {out})")
    add("--device", help="auto, cpu, cuda or cuda:N (default: auto)")


def add_search_options(command: Command) -> None:
    """Add the options of `predict_files` that say what to report and what to write."""
    add = command.add_argument
    add("--threshold", metavar="T", type=float, help="0-1 (default: the model's)")
    add("--classes", metavar="A,B", action="names", help="report only these classes")
    add("--fps", metavar="N", type=float, help="video frames to search a second (default: 5)")
    add("--crops", action="store_true", help="save each hit, cut out, in crops/CLASS/")
    add("--copies", action="store_true", help="copy each file with a hit to copies/CLASS/")
