"""Labelled images of an earlier model's classes, for a run that is given only the user's photos.

A review shows a few marks of a few classes, and no background. Trained on that alone, a model
would forget the rest.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import tomli_w

from decal.data.class_names import match_names
from decal.data.dataset import Dataset
from decal.data.formats import load_dataset
from decal.data.kept_artwork import KeptArtwork, Variant
from decal.imaging.images import encode_png, open_image
from decal.inference import model_folder
from decal.utils.console import plural, say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, write_file
from decal.utils.stages import child_search_path
from train.config.detectron import read_config
from train.config.settings import DEFAULT_DATA, Settings

COMPOSITES = "composites"
_IMAGES_A_MINUTE, _STEPS_AN_IMAGE = 200, 2
_FEWEST_IMAGES, _MOST_IMAGES, _IMAGES_A_CLASS = 30, 2000, 10


def earlier_model(weights: PathLike | None) -> Path | None:
    """The folder of `--weights`, if that is a Decal model."""
    if weights is None:
        return None
    try:
        return model_folder.find_model(weights)
    except DecalError:
        return None


def learnt_names(model: Path) -> list[str]:
    """The classes that a model has seen examples of, if it tells classes apart."""
    info = model_folder.ModelInfo.read(model)
    unseen = read_config(model / model_folder.CONFIG).DECAL.UNSEEN_CLASSES
    return [] if info.any_class else [n for k, n in enumerate(info.names) if k not in unseen]


def find_rehearsal(settings: Settings, workspace: Callable[[], Path]) -> Dataset | None:
    """The `generated` folder that has the classes of `--weights`, or else new composites.

    Args:
        settings: The run's options.
        workspace: Gives the folder in which composites may be made.

    Returns:
        None without an earlier model, or if that keeps no artwork.
    """
    if (model := earlier_model(settings.weights)) is None:
        return None
    names = learnt_names(model)
    near = (folder / DEFAULT_DATA for folder in (Path.cwd(), *model.absolute().parents[:2]))
    for folder in filter(Path.is_dir, dict.fromkeys(near)):
        with suppress(DecalError):
            dataset = load_dataset(folder)
            if not dataset.predicted and None not in match_names(names, [*dataset.labelled_names]):
                say(f"Also training on '{folder}', so that the model keeps what it knows.")
                return dataset
    kept = KeptArtwork.read(model)
    if not kept.classes:
        return None
    wanted = _IMAGES_A_MINUTE * settings.minutes
    if settings.iterations:
        wanted = settings.iterations / _STEPS_AN_IMAGE
    count = max(min(round(wanted), _MOST_IMAGES), _IMAGES_A_CLASS * len(kept.classes))
    count = max(count, _FEWEST_IMAGES)
    say(f"Making {plural(count, 'composite')} of the model's artwork, so that it keeps that.")
    return load_dataset(_generate(kept, workspace(), count, settings))


def _generate(kept: KeptArtwork, folder: Path, count: int, settings: Settings) -> Path:
    """Run `decal generate` on the artwork as files, which is all that training knows of it."""
    for name, variants in kept.classes.items():
        is_plain = name.replace("_", "").isalnum() and name.isascii() and name.islower()
        spelt = name if is_plain else "".join(f"%{byte:02X}" for byte in name.encode())
        (of_class := folder / "artwork" / spelt).mkdir(parents=True, exist_ok=True)
        for number, variant in enumerate(variants):
            write_file(of_class / f"{number}.png", _on_its_line(variant))
    write_file(folder / "recipe.toml", tomli_w.dumps(kept.recipe))
    options = {
        "templates": folder / "artwork",
        "recipe": folder / "recipe.toml",
        "out": folder / COMPOSITES,
        "cutout": "none",
        "limit": count,
        "seed": settings.seed + 1,  # The model has probably seen those of seed 0.
        "workers": settings.workers,
    }
    line = [sys.executable, "-Pm", "decal", "generate"]
    line += [f"--{name}={value}" for name, value in options.items() if value is not None]
    environment = os.environ | {"PYTHONPATH": child_search_path()}
    done = subprocess.run(line, capture_output=True, errors="replace", env=environment)
    if done.returncode:
        reason = "".join(done.stderr.splitlines()[-1:]).removeprefix("error: ")
        raise DecalError(f"Cannot make composites of the artwork in '{settings.weights}'. {reason}")
    return folder / COMPOSITES


def _on_its_line(variant: Variant) -> bytes:
    """The PNG with the clear margins above and below that place a glyph on its line."""
    pixels, (top, bottom) = open_image(variant.png, alpha=True), variant.line_span
    height = len(pixels) / max(bottom - top, 0.01)
    margins = round(top * height), round((1 - bottom) * height)
    return encode_png(np.pad(pixels, (margins, (0, 0), (0, 0))))
