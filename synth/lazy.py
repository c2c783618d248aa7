"""Exports that load on first use, so that `--help` answers at once."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(**module_of: str) -> Callable[[str], Any]:
    """Make a package's `__getattr__` from the module that defines each name."""

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(name)
        return getattr(import_module(module_of[name]), name)

    return load
