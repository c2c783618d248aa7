"""Finds the images that label files name, and never takes another image of the same name.

Paths in label files are often another machine's. So the images that a file names in one folder
are looked for together, and must all lie in one folder here. An image that two names could mean
belongs to the one that states it exactly, or else to neither.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from decal.data.paths import IMAGE_FOLDERS, Disk, Steps, folded, image_stem, spellings, steps_of
from decal.data.splits import split_named_in
from decal.imaging.images import IMAGE_SUFFIXES
from decal.utils.console import plural, warn
from decal.utils.files import find_files

_MASK_FOLDERS = {"masks", "segmentationclass", "segmentationobject"}


class ImageFinder:
    """Finds the images of one label file, or of one folder of them.

    Args:
        folders: Where relative paths may start, the likeliest first. Their `images/` and
            `JPEGImages/` are tried too.
        split: The labels' split. Its own folder comes first, and another split's never counts.
        search: Whether to look through all subfolders for images that are in none of those.
    """

    def __init__(self, *folders: Path, split: str | None = None, search: bool = True) -> None:
        self._roots = list(dict.fromkeys(folders))
        self._split, self._search, self._disk = split, search, Disk()
        starts = self._with_image_folders(self._roots)
        own = [
            start / name
            for start in (starts if split else ())
            for name in sorted(self._disk.folder(start).names)
            if "." not in name and split in (split_named_in(name), name.lower())
        ]
        self._starts = self._with_image_folders(own) + starts

    def _with_image_folders(self, folders: Iterable[Path]) -> list[Path]:
        steps: list[Steps] = [(), *((name,) for name in IMAGE_FOLDERS)]
        places = (self._disk.follow(folder, step) for folder in folders for step in steps)
        return list(filter(None, places))

    def find_all(self, written: Sequence[str]) -> list[Path]:
        """Each image's path. For one that is missing, the path at which it was expected."""
        paths = [steps_of(name) or ("?",) for name in written]
        found = self.found(paths)
        return [found.get(steps) or self._roots[0].joinpath(*steps) for steps in paths]

    def found(self, paths: Iterable[Steps]) -> dict[Steps, Path]:
        """Those of `paths` whose image is there, each with its place."""
        groups: dict[Steps, set[str]] = defaultdict(set)
        for steps in paths:
            groups[steps[:-1]].add(steps[-1])
        located = {folder: self._locate(folder, names) for folder, names in groups.items()}

        # Where monday/ is here under its own name, images of tuesday/ can't be anywhere else.
        def keeps_name(folder: Steps) -> bool:
            places = {path.parent for path in located[folder].values()}
            return any(folded(folder[-1]) in map(folded, place.parts) for place in places)

        named = [f for f in groups if f and folded(f[-1]) not in IMAGE_FOLDERS]
        kept = {folder for folder in named if keeps_name(folder)}
        parents = {folder[:-1] for folder in kept}
        strays = {folder for folder in named if folder not in kept and folder[:-1] in parents}
        found = {
            (*folder, name): path
            for folder in groups
            for name, path in located[folder].items()
            if folder not in strays or self._is_exact((*folder, name), path)
        }
        claims = Counter(found.values())
        return {
            s: path for s, path in found.items() if claims[path] == 1 or self._is_exact(s, path)
        }

    def _is_exact(self, steps: Steps, path: Path) -> bool:
        return any(start.joinpath(*steps) == path for start in self._starts)

    def _locate(self, folder: Steps, names: set[str]) -> dict[str, Path]:
        """The place that holds most of `names`, at the longest tail of `folder` that has any."""
        for first in range(len(folder) + 1):
            best: dict[str, Path] = {}
            places = (self._disk.follow(start, folder[first:]) for start in self._starts)
            for place in dict.fromkeys(filter(None, places)):
                image = self._disk.folder(place).image
                hits = {name: place / found for name in names if (found := image(name))}
                if len(hits) == len(names):
                    return hits
                best = max(best, hits, key=len)
            if best:
                return best
        matches = {name: self._anywhere(folder, name) for name in names if self._search}
        return {name: paths[0] for name, paths in matches.items() if len(paths) == 1}

    def _anywhere(self, folder: Steps, name: str) -> list[Path]:
        """The images of that name in any subfolder that a relative `folder` doesn't contradict."""
        is_foreign = bool(folder) and (folder[0] in ("/", "//", "..") or folder[0].endswith(":"))
        wanted = [] if is_foreign else [s for s in map(folded, folder) if s not in IMAGE_FOLDERS]
        matches = next(filter(None, map(self._by_stem.get, spellings(name))), {})
        return [path for path, steps in matches.items() if not wanted or wanted[-1] in steps]

    @cached_property
    def _by_stem(self) -> dict[str, dict[Path, list[str]]]:
        found: dict[str, dict[Path, list[str]]] = defaultdict(dict)
        for root in filter(Path.is_dir, self._roots):
            for path in find_files(root, IMAGE_SUFFIXES):
                folder = path.parent.relative_to(root)
                steps = list(map(folded, folder.parts))
                in_split = self._split is None or split_named_in(folder) in (None, self._split)
                if in_split and _MASK_FOLDERS.isdisjoint(steps):
                    found[image_stem(path.name)].setdefault(path, steps)
        return found


def photos_beside(labels: Path) -> dict[str, Path]:
    """The images in a label file's folder and in its `images/`, by stem."""
    files = (file for pattern in ("[!.]*", "images/[!.]*") for file in labels.parent.glob(pattern))
    return {file.stem: file for file in sorted(files) if file.suffix.lower() in IMAGE_SUFFIXES}


def warn_of_absent(labels: Path, absent: set[str]) -> None:
    """Say that the file `labels` names the `absent` photos, if there are any.

    A benchmark's one label file covers all its photos, of which people often keep only some.
    """
    if absent:
        count = plural(len(absent), "absent photo")
        warn(f"'{labels}' names {count}, such as {min(absent)}. They are left out.")
