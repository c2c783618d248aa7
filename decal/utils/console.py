"""Messages, progress bars, and the shell that turns a function into a command."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from tqdm import tqdm

from synth.errors import DecalError, hint


def _printable(text: str) -> str:
    """Names in other people's files may hold terminal escapes, or bytes that aren't text."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"  # A console may lack a class name's script.
    tqdm.write(_printable(message).encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def warn(message: str) -> None:
    tqdm.write(_printable(message), file=sys.stderr)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    say(tabulate(list(rows), headers, disable_numparse=True))


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar that waits before it appears, and is redrawn seldom when it goes to a log."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(iterable, delay=0.5, mininterval=0.2 if live else 10, **options)


class Command(argparse.ArgumentParser):
    """Options that the user leaves out aren't passed on, so the function's defaults apply."""

    def __init__(self, module: str, description: str | None) -> None:
        super().__init__(
            prog=f"python -m {module}",
            description=description,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {_printable(message)}\n")

    def run(self, load: Callable[[], Callable[..., object]]) -> None:
        """Parse the command line, and only then `load` the function and call it."""
        options, unknown = self.parse_known_args()
        if unknown:
            known = [name for name in self._option_string_actions if name.startswith("--")]
            self.error(f"Unknown option '{unknown[0]}'. {hint(unknown[0].split('=')[0], known)}")
        try:
            load()(**vars(options))
        except (DecalError, OSError) as error:
            self.exit(1, f"error: {_printable(str(error))}\n")
        except KeyboardInterrupt:
            self.exit(130, "Interrupted.\n")
