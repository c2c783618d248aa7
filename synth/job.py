"""What decides the images of a data set, in a form that travels to any worker."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synth.backgrounds import Backgrounds, Photo
from synth.decoys import Decoys
from synth.planner import Planner
from synth.recipe import Recipe
from synth.templates import load_art


@dataclass(frozen=True)
class Job:
    templates: dict[str, list[Path]]
    photos: list[Photo]
    decoys: list[Path]
    recipe: Recipe
    size_wh: tuple[int, int]
    seed: int
    cutout: str

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two jobs only if they have the same settings, input files and generator."""
        digest = hashlib.sha256(self.recipe.to_toml().encode())
        digest.update(ascii((self.size_wh, self.seed, self.cutout, self.templates)).encode())
        artwork = [path for paths in self.templates.values() for path in paths] + self.decoys
        for path in artwork + sorted(Path(__file__).parent.glob("*.py")):
            digest.update(path.read_bytes())
        for photo in self.photos:
            for path in filter(None, (photo.path, photo.mask)):
                stat = path.stat() if path.exists() else path.lstat()
                digest.update(ascii((path, stat.st_size, stat.st_mtime_ns)).encode())
        return digest.hexdigest()

    def planner(self, note: Callable[[str], None] = lambda message: None) -> Planner:
        """Load the artwork, no larger than a frame can show it."""
        long_side = math.ceil(1.3 * self.recipe.objects.size[1] * max(self.size_wh))
        classes = {
            name: [load_art(path, long_side, self.cutout, note) for path in paths]
            for name, paths in self.templates.items()
        }
        own = [load_art(path, long_side, self.cutout, lambda message: None) for path in self.decoys]
        decoys = Decoys(self.seed, list(classes), own)
        backgrounds = Backgrounds(self.photos, self.recipe.backgrounds, self.seed, decoys)
        return Planner(self.recipe, classes, backgrounds, decoys, self.size_wh, self.seed)
