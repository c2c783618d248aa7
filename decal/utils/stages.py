"""Loads `synth` and `train` on demand, also where the user has a `train.py` of their own."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

_STAGES = ("synth", "train")
_ROOT = Path(__file__).resolve().parents[2]
_lock = threading.RLock()
_set_aside: dict[str, dict[str, ModuleType]] = {}
"""Decal's modules of each stage whose name is the user's. Loading one twice would fail."""


def _is_own(stage: str, origin: str | None) -> bool:
    return origin is not None and Path(origin).resolve() == _ROOT / stage / "__init__.py"


def _take_modules(stage: str) -> dict[str, ModuleType]:
    """Remove a package and its submodules from `sys.modules`, and return them."""
    names = [name for name in list(sys.modules) if name.partition(".")[0] == stage]
    return {name: sys.modules.pop(name) for name in names}


def _shadows(stage: str) -> list[str]:
    """The entries of `sys.path` that hold another module with the stage's name."""
    specs = {entry: PathFinder.find_spec(stage, [entry]) for entry in sys.path}
    origins = {entry: spec.origin for entry, spec in specs.items() if spec and spec.origin}
    return [entry for entry, origin in origins.items() if not _is_own(stage, origin)]


@contextmanager
def own_stages() -> Iterator[None]:
    """Within the block, `synth` and `train` are Decal's. After it, they are the user's again."""
    theirs: dict[str, dict[str, ModuleType]] = {}
    search_path = sys.path.copy()
    for stage in _STAGES:
        loaded = sys.modules.get(stage)
        if loaded and _is_own(stage, getattr(loaded, "__file__", None)):
            continue
        if (shadows := _shadows(stage)) or loaded:
            theirs[stage] = _take_modules(stage)
            sys.modules.update(_set_aside.get(stage, {}))
            sys.path[:] = [entry for entry in sys.path if entry not in shadows]
    try:
        yield
    finally:
        if theirs:
            sys.path[:] = search_path
        for stage, modules in theirs.items():
            _set_aside[stage] = _take_modules(stage)
            sys.modules.update(modules)


def child_search_path() -> str:
    """The PYTHONPATH with which `python -P` finds Decal's `train`, even beside a user's own."""
    return os.pathsep.join([str(_ROOT), *sys.path[1:]])


def import_stage(name: str) -> ModuleType:
    """Import one of Decal's modules, such as `"train.modeling.backend"`.

    The module must import at once all that it needs of `synth` and `train`, and not on later calls.
    """
    with _lock, own_stages():
        return import_module(name)
