"""Pairs label files with images, in formats that have one label file an image."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from decal.data.paths import IMAGE_FOLDERS, LABEL_FOLDERS, Disk, Steps, above, folded, image_stem
from decal.data.reading.locate import ImageFinder
from decal.data.splits import split_named_in


def paired_images(stated: dict[Path, Steps]) -> dict[Path, Path]:
    """The image of each label file. A missing one gets the path at which it was expected.

    People rename such files in pairs, so an image with the label file's own name comes before the
    one that it states. No image goes to two label files.

    Args:
        stated: Each label file, with the image's path as it states it, which may be empty.
    """
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for file in stated:
        by_folder[file.parent].append(file)
    by_name: dict[Path, Path] = {}
    by_statement: dict[Path, Path] = {}
    for folder, files in by_folder.items():
        finder, prefix = _finder_for(folder)
        own = {file: (*prefix, _own_name(file, stated[file])) for file in files}
        found = finder.found(own.values())
        by_name |= {file: found[path] for file, path in own.items() if path in found}
        rest = {
            file: stated[file] if len(stated[file]) > 1 else prefix + stated[file]
            for file in files
            if stated[file] and file not in by_name
        }
        found = finder.found(rest.values())
        by_statement |= {file: found[path] for file, path in rest.items() if path in found}

    claims = Counter(by_name.values())
    images = {file: image for file, image in by_name.items() if claims[image] == 1}
    claims.update(by_statement.values())
    images |= {file: image for file, image in by_statement.items() if claims[image] == 1}
    return {f: images.get(f) or f.with_name(_own_name(f, stated[f])) for f in stated}


def _own_name(file: Path, stated: Steps) -> str:
    if stated and image_stem(stated[-1]) == folded(file.stem):
        return stated[-1]
    return f"{file.stem}.jpg"


def _finder_for(folder: Path) -> tuple[ImageFinder, Steps]:
    """A finder for a folder of label files, and that folder's path below `Annotations/`."""
    steps = Path(os.path.normpath(folder.absolute())).parts
    root = above(folder)
    for depth in range(1, min(4, len(steps))):
        if folded(steps[-depth]) in LABEL_FOLDERS:
            prefix = steps[len(steps) - depth + 1 :]
            split = split_named_in("/".join(prefix))
            return ImageFinder(folder, *_image_folders(root), root, split=split), prefix
        root = above(root)
    return ImageFinder(folder, *_image_folders(above(folder))), ()


def _image_folders(root: Path) -> list[Path]:
    disk = Disk()
    return list(filter(None, (disk.follow(root, [name]) for name in IMAGE_FOLDERS)))
