"""What decides the images of a data set: checked, loaded, and fit to send to any worker."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from decal.utils.console import say
from decal.utils.errors import DecalError, check_choice, check_number
from decal.utils.files import as_paths, existing, find_files
from decal.utils.outputs import is_unfinished
from decal.utils.outputs.overlap import refuse_overlap
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.cutouts import CUTOUTS
from synth.assets.templates import bundled_templates, load_templates
from synth.pipeline.options import USUAL_BACKGROUNDS, USUAL_TEMPLATES, Options, Paths, SizeLike
from synth.planning.backgrounds import Backgrounds, Photo, find_photos
from synth.planning.decoys import Decoys
from synth.planning.planner import Planner
from synth.recipe import Recipe, RecipeLike, load_recipe

_SOURCES = ("synth", "decal/imaging", "decal/utils", "decal/data")
"""The folders whose code decides the generated files."""
_MOST_OBJECTS = 255  # What an 8-bit mask can number.


@dataclass(frozen=True)
class Job:
    """Everything that an image depends on, but for its index.

    Attributes:
        classes: Each class's variants, by name.
        photos: The backgrounds. With none, the bundled ones are used.
        decoys: The user's artwork to show unlabelled.
        recipe: What is done to them.
        size_wh: The frame, in pixels.
        seed: Of the random streams.
        sources: The input files that could be mistaken for earlier output.
        stressed: The names of classes to show more often than the rest.
    """

    classes: dict[str, list[Artwork]]
    photos: list[Photo]
    decoys: list[Artwork]
    recipe: Recipe
    size_wh: tuple[int, int]
    seed: int
    sources: Sequence[Path] = ()
    stressed: Sequence[str] = ()

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two jobs only if they have the same settings, inputs and generator."""
        digest = hashlib.sha256(
            ascii((self.recipe, self.size_wh, self.seed, self.stressed)).encode()
        )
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
        """What plans this job's images, one for each index."""
        targets = [artwork for variants in self.classes.values() for artwork in variants]
        decoys = Decoys(self.seed, list(self.classes), self.decoys, targets)
        backgrounds = Backgrounds(self.photos, self.recipe.backgrounds, self.seed, decoys)
        return Planner(
            self.recipe, self.classes, backgrounds, decoys, self.size_wh, self.seed, self.stressed
        )


def make_job(
    templates: Paths | None = Options.templates,
    backgrounds: Paths | None = Options.backgrounds,
    decoys: Paths | None = Options.decoys,
    recipe: RecipeLike = Options.recipe,
    size: SizeLike = Options.size,
    seed: int = Options.seed,
    cutout: str = Options.cutout,
    out: Path | None = None,
) -> Job:
    """Check the options, and read all the artwork and one photo.

    Args:
        templates, backgrounds, decoys, recipe, size, seed, cutout: As for `generate_dataset`.
        out: The output folder, if there is one. No input may hold it or lie in it.
    """
    check_number("--seed", seed, 0, whole=True)
    check_choice("--cutout", cutout, CUTOUTS)
    settings, size_wh = load_recipe(recipe), _parse_size(size)
    if settings.objects.count[1] * settings.objects.row[1] > _MOST_OBJECTS:
        raise DecalError(f"objects.count times objects.row must be at most {_MOST_OBJECTS}.")

    def checked(given: Paths, what: str) -> list[Path]:
        paths = [existing(path, what) for path in as_paths(given)]
        if unfinished := [path for path in paths if path.is_dir() and is_unfinished(path)]:
            raise DecalError(f"'{unfinished[0]}' is unfinished. Run its command again.")
        if out:
            refuse_overlap(out, paths, either_way=True)
        return paths

    if backgrounds is None:
        backgrounds = [USUAL_BACKGROUNDS] if Path(USUAL_BACKGROUNDS).exists() else []
    photos = _find_all_photos(checked(backgrounds, "Background folder"))
    bundled = [] if photos else ["backgrounds"]
    if templates is None:
        templates = USUAL_TEMPLATES
        if not Path(templates).exists():
            templates, bundled = bundled_templates(), ["templates", *bundled]
    if not (template_paths := checked(templates, "Template folder")):
        raise DecalError("--templates names no artwork.")
    decoy_paths = [] if decoys is None else checked(decoys, "Decoy folder")

    # Artwork is kept no larger than a frame can show it.
    long_side = max(64, math.ceil(1.3 * settings.objects.size[1] * max(size_wh)))
    classes = load_templates(template_paths, long_side, cutout)
    for name in settings.classes:
        check_choice("class in the recipe", name, classes)
    decoy_classes = load_templates(decoy_paths, long_side, cutout) if decoy_paths else {}
    own_decoys = [artwork for variants in decoy_classes.values() for artwork in variants]
    if bundled:
        say(f"Using the bundled {' and '.join(bundled)}, as none were given.")

    sources = [path for photo in photos for path in (photo.path, photo.mask) if path]
    for path in template_paths + decoy_paths:
        sources += find_files(path, {".jpg", ".png"})
    job = Job(classes, photos, own_decoys, settings, size_wh, int(seed), sources)
    planner = job.planner()
    if photos:
        planner.backgrounds.photo(Rng(), 0, size_wh)
    lookalikes = [planner.names[index] for index in sorted(planner.lookalikes["recolour"])]
    if lookalikes and settings.colour.recolour:
        say(f"These look alike but for colour, and so keep theirs: {', '.join(lookalikes)}.")
    return job


def _find_all_photos(given: list[Path]) -> list[Photo]:
    photos: list[Photo] = []
    for path in given:
        root = path.resolve()
        if not (found := find_photos(root)) and root.name != USUAL_BACKGROUNDS:
            raise DecalError(f"'{path}' holds no photos.")
        photos += found
    return photos


def _parse_size(size: SizeLike) -> tuple[int, int]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if not (match := re.fullmatch(r"\s*([0-9]+)\s*(?:[xX\u00d7]\s*([0-9]+))?\s*", text)):
        raise DecalError(f"--size must be a width, or WIDTHxHEIGHT such as 640x480, not '{text}'.")
    width = int(match[1])
    height = int(match[2]) if match[2] else width * 3 // 4
    for side in (width, height):
        check_number("Each side of --size", side, 48, 4096, whole=True)
    return width, height
