"""The checks that every data set gets, whichever format it was read from."""

from collections import Counter
from pathlib import Path

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.reading.label_files import blaming
from decal.data.searched_files import has_fingerprint
from decal.imaging.boxes import clip_box
from decal.imaging.images import IMAGE_SUFFIXES, MAX_PIXELS, image_size_wh
from decal.imaging.polygons import check_polygons
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError


def clean(dataset: Dataset, files: dict[str | None, Path]) -> None:
    """Refuse what is past a limit. Clip boxes to their images, drop empty ones, and count both.

    Args:
        dataset: It is changed in place.
        files: Each split's label file or folder, to name in a message.
    """
    if any(min(s.size_wh) <= 0 and not s.path.is_file() for s in dataset.samples):
        _refuse_missing(dataset)
    _refuse_fractions(dataset)
    changes: Counter[str] = Counter()
    for sample in dataset.samples:
        if min(sample.size_wh) <= 0:
            sample.size_wh = image_size_wh(sample.path)
        with blaming(f"'{files[sample.split]}', at the image '{sample.path.name}',"):
            check_size(sample.size_wh)
            for annotation in sample.annotations:
                check_polygons(annotation.polygons, sample.size_wh)
        sample.annotations = [a for a in sample.annotations if _clip(a, sample, changes)]
    if changes:
        counts = (text.format(count) for text, count in sorted(changes.items()))
        warn(f"Boxes in '{dataset.path}': {'; '.join(counts)}.")


def check_size(size_wh: tuple[int, int]) -> None:
    """Raise ValueError for a stated size that no readable image has."""
    if size_wh[0] * size_wh[1] > MAX_PIXELS:
        raise ValueError("{}x{} is over {} megapixels".format(*size_wh, MAX_PIXELS // 10**6))


def _clip(annotation: Annotation, sample: Sample, changes: Counter[str]) -> bool:
    """Clip an annotation's box, and tell whether any of it is left."""
    inside = clip_box(box := annotation.box_xyxy, sample.size_wh)
    if not (inside[2] > inside[0] and inside[3] > inside[1]):
        changes["dropped {} of no size or outside their image"] += 1
        return False
    if inside != box and any(abs(a - b) > 0.01 for a, b in zip(inside, box, strict=True)):
        changes["clipped {} that passed the edge"] += 1
    annotation.box_xyxy = inside
    return True


def _refuse_fractions(dataset: Dataset) -> None:
    boxes = (a.box_xyxy for sample in dataset.samples for a in sample.annotations)
    reach = max((max(box[2:]) for box in boxes), default=0)
    if 0 < reach < 2:
        raise DecalError(
            f"Every box in '{dataset.path}' lies within 2 px of its image's corner. "
            "This format counts in pixels, not in fractions of the image."
        )


def warn_of_unlabelled(dataset: Dataset) -> None:
    """Count the images that lie among a data set's own, but that its labels don't name."""
    if dataset.synthetic or dataset.predicted:
        return
    named = {sample.path for sample in dataset.samples}
    beside = (file for folder in {path.parent for path in named} for file in folder.glob("[!.]*"))
    others = [f for f in beside if f.suffix.lower() in IMAGE_SUFFIXES and f not in named]
    if others and all(path.is_file() for path in named):
        count = plural(len(others), "image")
        warn(f"Left out, as the labels don't name them: {count}, such as '{min(others)}'.")


def _refuse_missing(dataset: Dataset) -> None:
    if missing := [sample.path for sample in dataset.samples if not sample.path.is_file()]:
        shown = ", ".join(f"'{path}'" for path in missing[:3])
        verb = "is" if len(missing) == 1 else "are"
        raise DecalError(
            f"{len(missing)} of {plural(len(dataset), 'image')} {verb} missing from "
            f"'{dataset.path}', such as {shown}."
        )


def check_images(dataset: Dataset) -> None:
    """Refuse a data set whose images are missing, or aren't the size that its labels assume."""
    if not dataset.samples:
        raise DecalError(f"'{dataset.path}' lists no images.")
    _refuse_missing(dataset)
    for path, stated in {s.path: s.fingerprint for s in dataset.samples if s.fingerprint}.items():
        if not has_fingerprint(path, stated):
            raise DecalError(f"'{path}' has changed since it was searched for '{dataset.path}'.")
    stills = [sample for sample in dataset.samples if sample.page is None and sample.time is None]
    if dataset.synthetic:  # The generator's images have one size, so one of each is enough.
        stills = list({sample.size_wh: sample for sample in stills}.values())
    for sample in stills:
        found = image_size_wh(sample.path)
        if found != sample.size_wh:
            turned = found == sample.size_wh[::-1]
            cause = "ignore its EXIF orientation" if turned else "were made at another size"
            raise DecalError(
                "'{}' is {}x{}, but '{}' says {}x{}: the labels {}.".format(
                    sample.path, *found, dataset.path, *sample.size_wh, cause
                )
            )
