"""What decides the images of a data set: checked, loaded, and fit to send to any worker."""

import hashlib
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from decal.utils.console import say
from decal.utils.errors import DecalError, check_choice, check_number
from decal.utils.files import PathLike, existing
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.templates import CUTOUTS, bundled_templates, load_templates
from synth.planning.backgrounds import Backgrounds, Photo, find_photos
from synth.planning.decoys import Decoys
from synth.planning.planner import Planner
from synth.recipe import Recipe, RecipeLike, load_recipe

SizeLike = int | str | tuple[int, int]
_SOURCES = ("synth", "decal/imaging", "decal/utils", "decal/data")
"""The folders whose code decides the generated files."""
_MOST_OBJECTS = 255  # What an 8-bit mask can number.


@dataclass(frozen=True)
class Job:
    classes: dict[str, list[Artwork]]
    photos: list[Photo]
    decoys: list[Artwork]
    recipe: Recipe
    size_wh: tuple[int, int]
    seed: int

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two jobs only if they have the same settings, inputs and generator."""
        digest = hashlib.sha256(ascii((self.recipe, self.size_wh, self.seed)).encode())
        for name, artworks in [*self.classes.items(), (None, self.decoys)]:
            for artwork in artworks:
                digest.update(
                    ascii((name, artwork.variant, artwork.line_span, artwork.pixels.shape)).encode()
                )
                digest.update(artwork.pixels.tobytes())
        for photo in self.photos:
            for path in filter(None, (photo.path, photo.mask)):
                stat = path.stat() if path.exists() else path.lstat()
                digest.update(ascii((path, stat.st_size, stat.st_mtime_ns)).encode())
        root = Path(__file__).parents[2]
        for source in sorted(path for name in _SOURCES for path in (root / name).rglob("*.py")):
            digest.update(source.read_bytes())
        return digest.hexdigest()

    def planner(self) -> Planner:
        decoys = Decoys(self.seed, list(self.classes), self.decoys)
        backgrounds = Backgrounds(self.photos, self.recipe.backgrounds, self.seed, decoys)
        return Planner(self.recipe, self.classes, backgrounds, decoys, self.size_wh, self.seed)


def make_job(
    templates: PathLike | None = None,
    backgrounds: PathLike | Sequence[PathLike] | None = None,
    decoys: PathLike | None = None,
    recipe: RecipeLike = "logos",
    size: SizeLike = 640,
    seed: int = 0,
    cutout: str = "auto",
    out: Path | None = None,
) -> Job:
    """Check the options, and read all the artwork and one photo. No input may overlap `out`."""
    check_number("--seed", seed, 0, whole=True)
    check_choice("--cutout", cutout, CUTOUTS)
    settings, size_wh = load_recipe(recipe), _parse_size(size)
    if settings.objects.count[1] * settings.objects.row[1] > _MOST_OBJECTS:
        raise DecalError(f"objects.count times objects.row must be at most {_MOST_OBJECTS}.")

    def folder(path: PathLike, what: str) -> Path:
        found = existing(path, what)
        if out and (out.is_relative_to(found.resolve()) or found.resolve().is_relative_to(out)):
            raise DecalError(f"--out '{out}' overlaps the input '{path}'. Give a separate folder.")
        return found

    if backgrounds is None:
        backgrounds = [usual] if (usual := Path("background_images")).exists() else []
    photos: list[Photo] = []
    for given in [backgrounds] if isinstance(backgrounds, str | os.PathLike) else backgrounds:
        root = folder(given, "Background folder").resolve()
        if not (found := find_photos(root)) and root.name != "background_images":
            raise DecalError(f"'{given}' holds no photos.")
        photos += found

    bundled = [] if photos else ["backgrounds"]
    if templates is None:
        templates = Path("logo_templates")
        if not templates.exists():
            templates, bundled = bundled_templates(), ["templates", *bundled]
    # Artwork is kept no larger than a frame can show it.
    long_side = max(64, math.ceil(1.3 * settings.objects.size[1] * max(size_wh)))
    classes = load_templates(folder(templates, "Template folder"), long_side, cutout)
    for name in settings.classes:
        check_choice("class in the recipe", name, classes)
    own = (
        {} if decoys is None else load_templates(folder(decoys, "Decoy folder"), long_side, cutout)
    )
    if bundled:
        say(f"Using the bundled {' and '.join(bundled)}, as none were given.")

    job = Job(
        classes,
        photos,
        [a for artworks in own.values() for a in artworks],
        settings,
        size_wh,
        int(seed),
    )
    planner = job.planner()
    if photos:
        planner.backgrounds.photo(Rng(), 0, size_wh)
    lookalikes = [planner.names[index] for index in sorted(planner.lookalikes["recolour"])]
    if lookalikes and settings.colour.recolour:
        say(f"These look alike but for colour, and so keep theirs: {', '.join(lookalikes)}.")
    return job


def _parse_size(size: SizeLike) -> tuple[int, int]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if not (match := re.fullmatch(r"\s*([0-9]+)\s*(?:[xX\u00d7]\s*([0-9]+))?\s*", text)):
        raise DecalError(f"--size must be a width, or WIDTHxHEIGHT such as 640x480, not '{text}'.")
    width = int(match[1])
    height = int(match[2]) if match[2] else width * 3 // 4
    for side in (width, height):
        check_number("Each side of --size", side, 48, 4096, whole=True)
    return width, height
