"""Checks for what training needs beyond `pip install .`."""

import re
from contextlib import suppress
from importlib.util import find_spec

from decal.utils.errors import DecalError

_OLDEST_TORCH = (2, 5)


def require_detectron2() -> None:
    """Raise unless Detectron2 and a recent torch are installed. Neither is imported."""
    from importlib import metadata

    if not (find_spec("torch") and find_spec("detectron2")):
        raise DecalError(
            "Detectron2 is not installed: run 'make setup' in a Decal checkout, "
            "or 'conda install -c conda-forge detectron2 timm'."
        )
    with suppress(metadata.PackageNotFoundError):  # A build from source may have no record.
        version = metadata.version("torch")
        if tuple(map(int, re.findall(r"[0-9]+", version)[:2])) < _OLDEST_TORCH:
            oldest = ".".join(map(str, _OLDEST_TORCH))
            raise DecalError(f"Decal needs torch {oldest} or later, and {version} is installed.")
    if missing := [name for name in ("timm", "safetensors", "tensorboard") if not find_spec(name)]:
        raise DecalError(f"Training needs more packages: run 'pip install {' '.join(missing)}'.")
