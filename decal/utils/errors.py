"""The error that users are meant to read, and checks that raise it."""

import math
import re
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from textwrap import shorten


class DecalError(Exception):
    """Bad input or a missing requirement. The message is one line that names the cause."""


def brief(error: BaseException) -> str:
    """Another library's message, cut to fit in one line of ours."""
    return shorten(str(error) or type(error).__name__, 160, placeholder="...").rstrip(".")


def hint(typed: object, valid: Collection[str]) -> str:
    """A sentence that offers the nearest valid spelling, or else lists the choices."""
    folded = {choice.casefold(): choice for choice in valid}
    if near := get_close_matches(str(typed).casefold(), folded, n=1):
        return f"Did you mean '{folded[near[0]]}'?"
    return f"Choose from: {', '.join(list(valid)[:15])}{', ...' if len(valid) > 15 else '.'}"


def check_choice(name: str, value: object, valid: Collection[str]) -> None:
    """Raise with a hint unless `value` is in `valid`. `name` is what the user calls it."""
    if value not in valid:
        raise DecalError(f"Unknown {name} '{value}'. {hint(value, valid)}")


def check_device(device: str) -> None:
    """Raise unless `device` is spelt as `--device` takes it. It need not be available."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", device):
        raise DecalError(f"Unknown --device '{device}'. Choose from: auto, cpu, cuda, cuda:N.")


def check_number(
    name: str, value: object, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Raise unless `value` is a number, `whole` if asked, from `low` to `high` inclusive."""
    if not (isinstance(value, Integral if whole else Real) and low <= float(value) <= high):
        kind = "a whole number" if whole else "a number"
        span = f"of at least {low}" if high == math.inf else f"from {low:,.15g} to {high:,.15g}"
        raise DecalError(f"{name} must be {kind} {span}, not {value!r}.")
