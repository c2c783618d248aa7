"""Finds the files that a search's results name, after they or the results have moved.

A results folder holds drawn copies under the photos' own names, so a file counts only if it has
the fingerprint that the results state.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from decal.data.dataset import Sample
from decal.data.paths import Disk, steps_of
from decal.utils.fingerprint import fingerprint


def has_fingerprint(path: Path, expected: str | None) -> bool:
    """Whether `path` is a readable file with the `expected` fingerprint, or with any for None."""
    try:
        return path.is_file() and expected in (None, fingerprint(path))
    except OSError:
        return False


def locate_searched(
    results: Path, images: Sequence[dict[str, Any]], samples: Sequence[Sample]
) -> None:
    """Set each sample's `path`. One that is not found keeps the path at which it was searched.

    Args:
        results: The `predictions.json` or `review.json`, wherever it is now.
        images: Its `images`.
        samples: One for each of `images`, with its `fingerprint`.
    """
    folder = results.absolute().parent
    found: dict[tuple[str, str | None], Path] = {}
    for image, sample in zip(images, samples, strict=True):
        key = image["file_name"], sample.fingerprint
        if key not in found:
            places = [Path(*steps_of(image["file_name"]))]
            if relative := steps_of(image.get("relative_path") or ""):
                places.append(Path(os.path.normpath(folder.joinpath(*relative))))
            matches = (place for place in places if has_fingerprint(place, sample.fingerprint))
            found[key] = next(matches, places[0])
        sample.path = found[key]
    look_near(samples, [results, Path.cwd() / results.name])


def look_near(samples: Sequence[Sample], near: Sequence[Path]) -> None:
    """Look for each lost file by the tails of its path, in the folders that hold any of `near`.

    Each sample's `path` is changed in place. A file with no detection has no fingerprint, and is
    taken to have moved with the others of its folder.
    """
    folders = dict.fromkeys(folder for path in near for folder in path.absolute().parents)
    disk = Disk()
    found: dict[tuple[Path, str], Path] = {}
    for sample in samples:
        if sample.fingerprint is None:
            continue
        key = sample.path, sample.fingerprint
        if key not in found:
            steps = sample.path.parts
            tails = (steps[first:] for first in range(len(steps)))
            places = (disk.follow(folder, tail) for tail in tails for folder in folders)
            matches = (one for one in places if one and has_fingerprint(one, sample.fingerprint))
            found[key] = next(matches, sample.path)
        sample.path = found[key]
    moves = {old.parent: new.parent for (old, _), new in found.items() if old != new}
    for sample in samples:
        if sample.fingerprint is None and sample.path.parent in moves:
            sample.path = moves[sample.path.parent] / sample.path.name
