"""Messages, tables and progress bars."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tqdm import tqdm


def printable(text: str) -> str:
    """Escape what a terminal would obey or can't show, as names in input files may hold either."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """A count with its noun: "1 image", "2 images", "2 classes".

    Args:
        count: How many there are.
        noun: The singular.
        nouns: The plural, where adding "s" or "es" doesn't make it.
    """
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("s", "x", "ch", "sh")) else "s"
    return f"{count} {nouns or noun + ending}"


def say(message: str) -> None:
    """Print a line to the standard output, above any progress bar."""
    encoding = sys.stdout.encoding or "utf-8"  # A console may lack a class name's script.
    tqdm.write(printable(message).encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def warn(message: str) -> None:
    """Print a line to the standard error, above any progress bar."""
    tqdm.write(printable(message), file=sys.stderr)


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` aligned under `headers`. Text that looks like a number stays as it is."""
    from tabulate import tabulate

    say(tabulate(list(rows), headers, disable_numparse=True))


class _LogLines:
    """Takes a bar's redraws, and writes each as a whole line of the standard error."""

    def write(self, text: str) -> None:
        if line := text.replace("\x1b[A", "").strip():
            sys.stderr.write(f"{line}\n")

    def flush(self) -> None:
        sys.stderr.flush()


def progress(iterable: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A progress bar. When redirected it is a line every ten seconds, which no message runs into.

    Args:
        iterable: What to count. Without it, call the bar's `update`.
        options: Passed on to tqdm, such as `total` and `unit`.
    """
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if sys.stderr.isatty() or in_notebook:
        return tqdm(iterable, mininterval=0.2, **options)
    log: Any = _LogLines()
    return tqdm(iterable, file=log, delay=10, mininterval=10, **options)
