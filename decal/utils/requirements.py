"""Checks for what training needs beyond `pip install .`."""

from importlib.util import find_spec

from decal.utils.errors import DecalError


def require_detectron2() -> None:
    if not (find_spec("torch") and find_spec("detectron2")):
        raise DecalError(
            "Detectron2 is not installed: run 'make setup' in a Decal checkout, "
            "or 'conda install -c conda-forge detectron2 timm'."
        )
    if missing := [name for name in ("timm", "safetensors", "tensorboard") if not find_spec(name)]:
        raise DecalError(f"Training needs more packages: run 'pip install {' '.join(missing)}'.")
