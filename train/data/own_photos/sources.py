"""The user's own photos, pages and videos, and what a review says of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from decal.data.dataset import Dataset, Sample
from decal.data.searched_files import has_fingerprint, look_near
from decal.imaging.media import open_media
from decal.inference.inputs import input_files
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing


@dataclass
class OwnPhotos:
    """What a run may learn from besides its labelled data.

    Attributes:
        reviews: Detections, of which some are judged. Classes are numbered as the run's.
        listed: The files that unreviewed detections name. They count as unlabelled.
        unlabelled: The files and folders of `--unlabelled`.
    """

    reviews: list[Dataset] = field(default_factory=list)
    listed: list[Dataset] = field(default_factory=list)
    unlabelled: Sequence[PathLike] = ()
    _located: tuple[list[Sample], list[Path]] | None = field(default=None, init=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.reviews) or self.has_unlabelled

    @property
    def has_unlabelled(self) -> bool:
        return bool(self.listed or self.unlabelled)

    def located(self, model: PathLike | None) -> tuple[list[Sample], list[Path]]:
        """Find the files, once. Those that are lost or changed are counted and left out.

        Args:
            model: A path around which to look for files that have moved.

        Returns:
            Each reviewed picture that has a detection, once, in the order of its file; and each
            unlabelled file, once.

        Raises:
            DecalError: One of the sources leads to no file.
        """
        if self._located is None:
            self._located = self._locate([] if model is None else [Path(model).expanduser()])
        return self._located

    def _locate(self, near: Sequence[Path]) -> tuple[list[Sample], list[Path]]:
        reviewed: dict[tuple[Path, float, int], Sample] = {}
        for review in self.reviews:
            for sample in _present(review, near):
                key = sample.path.resolve(), sample.time or 0, sample.page or 0
                earlier = reviewed[key].annotations if key in reviewed else []
                reviewed[key] = replace(sample, annotations=earlier + sample.annotations)
        files = [sample.path for results in self.listed for sample in _present(results, near)]
        for source in self.unlabelled:
            some = input_files(existing(source, "--unlabelled"))
            if not any(map(_opens, some)):
                raise DecalError(f"--unlabelled '{source}' has no readable image, PDF or video.")
            files += some
        samples = [reviewed[key] for key in sorted(reviewed) if reviewed[key].annotations]
        return samples, list({file.resolve(): file for file in files}.values())


def is_judged(sample: Sample) -> bool:
    """Whether a person has judged any detection in a picture."""
    return any(annotation.review for annotation in sample.annotations)


def accepted_names(reviews: Iterable[Dataset]) -> list[str]:
    """The classes of which `reviews` accept a detection, in their order."""
    names: list[str] = []
    for review in reviews:
        labels = (one for sample in review.samples for one in sample.annotations)
        accepted = {one.class_index for one in labels if one.review == "accepted"}
        names += [review.names[index] for index in sorted(accepted)]
    return list(dict.fromkeys(names))


def _opens(file: Path) -> bool:
    try:
        open_media(file)
    except DecalError:
        return False
    return True


def _present(results: Dataset, near: Sequence[Path]) -> list[Sample]:
    """The samples whose files are still those that were searched."""
    look_near(results.samples, near)
    files = {sample.path: sample.fingerprint for sample in results.samples}
    lost = {path for path, stated in files.items() if not has_fingerprint(path, stated)}
    needed = {sample.path for sample in results.samples if is_judged(sample)} or set(files)
    if not needed:
        raise DecalError(f"'{results.path}' lists no images.")
    if missed := needed & lost:
        problem = (
            f"{len(missed)} of the {plural(len(needed), 'file')} that '{results.path}' needs "
            f"can't be found as they were searched, such as '{min(missed)}'."
        )
        if missed == needed:
            raise DecalError(
                f"{problem} Put it in its results folder, or run from a folder above the photos."
            )
        warn(f"{problem} They are left out.")
    return [sample for sample in results.samples if sample.path not in lost]
