"""Loads `synth` and `train` on demand, also where the user has a `train.py` of their own."""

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


def _is_own(origin: str | None) -> bool:
    return origin is not None and Path(origin).resolve().parents[1] == _ROOT


@contextmanager
def own_stages() -> Iterator[None]:
    """Within the block, `synth` and `train` are Decal's. After it, they are the user's again."""
    with _lock:
        theirs: dict[str, ModuleType | None] = {}
        search_path = sys.path.copy()
        for name in _STAGES:
            loaded = sys.modules.get(name)
            if loaded and _is_own(getattr(loaded, "__file__", None)):
                continue
            found = {entry: PathFinder.find_spec(name, [entry]) for entry in sys.path}
            shadows = [
                e for e, spec in found.items() if spec and spec.origin and not _is_own(spec.origin)
            ]
            if loaded or shadows:
                theirs[name] = sys.modules.pop(name, None)
                sys.path[:] = [entry for entry in sys.path if entry not in shadows]
        try:
            yield
        finally:
            if theirs:
                sys.path[:] = search_path
            for name, module in theirs.items():
                sys.modules.pop(name, None)
                if module:
                    sys.modules[name] = module


def import_stage(name: str) -> ModuleType:
    """Import one of Decal's modules, such as `"train.modeling.backend"`.

    The module must import at once all that it needs of `synth` and `train`, and not on later calls.
    """
    with own_stages():
        return import_module(name)
