"""Makes the training images of a run's own photos, and keeps them in a folder for `--resume`."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats import coco, coco_reader
from decal.imaging.boxes import Box
from decal.imaging.images import encode_jpeg, open_image
from decal.utils.console import plural, say
from decal.utils.errors import DecalError
from decal.utils.rng import Rng
from train.data.own_photos.cuttings import Cutting, cleared_picture, cut, cut_with_neighbours
from train.data.own_photos.pasting import paste_marks
from train.data.own_photos.places import Picture
from train.data.own_photos.reading import Reader
from train.data.own_photos.teacher import Teacher
from train.data.own_photos.trust import Verdict, class_bars, decide

PHOTOS, JUDGED, FOUND, PASTED = "photos", "judged", "found", "pasted"
"""Whole unlabelled pictures; cuttings of judged boxes; cuttings of each mark in a reviewed
picture, judged or not, among its neighbours; and composites of all the marks."""
_SUBJECTS = "subjects"
_SEARCHED = "searched"
_MOST_HELD_CUTTINGS = 1500


@dataclass
class Lessons:
    """Fully labelled images that were made from a user's own.

    Attributes:
        sets: The images by kind, such as `PHOTOS`. A kind with none is left out.
        subjects: The judged cuttings again, each with its judged detection as its one annotation.
        is_searched: Whether a teacher took part. Without one, unlabelled photos have to wait.
    """

    sets: dict[str, list[Sample]]
    subjects: list[Sample]
    is_searched: bool

    @classmethod
    def read(cls, folder: Path) -> "Lessons | None":
        """What `make_lessons` has completed in `folder`, if anything."""
        if not folder.is_dir():
            return None
        sets = {file.stem: coco_reader.read(file).samples for file in sorted(folder.glob("*.json"))}
        subjects = sets.pop(_SUBJECTS, [])
        return cls(sets, subjects, (folder / _SEARCHED).exists())


def make_lessons(
    folder: Path,
    reviewed: Sequence[Sample],
    unlabelled: Sequence[Path],
    names: list[str],
    *,
    teacher: Teacher | None = None,
    backgrounds: Sequence[Sample] = (),
    seconds: float | None = None,
    seed: int = 0,
) -> Lessons:
    """Write training images into `folder`, which appears whole or not at all, and say what of.

    Args:
        folder: It is replaced.
        reviewed: Pictures with detections, of which some are judged.
        unlabelled: Images, PDFs and videos.
        names: The run's classes.
        teacher: The model that searches the pictures. Without it only judgements are learnt.
        backgrounds: Fully labelled images, to paste marks on.
        seconds: How long the teacher may search, or None for no limit.
        seed: Fixes which pictures are read where there are too many, and the composites.
    """
    draft, rng = folder.with_name(f"{folder.name}-draft"), Rng("own photos", seed)
    shutil.rmtree(draft, ignore_errors=True)
    (copies := draft / "copies").mkdir(parents=True)
    reader = Reader(copies, len(names), teacher, seconds)
    reader.read(reviewed, unlabelled, rng.branch())
    if not reader.pictures:
        raise DecalError("None of the reviewed or unlabelled photos could be read.")
    bars = class_bars(reader.pictures, len(names))
    verdicts = [decide(picture, bars) for picture in reader.pictures]

    writer = _Writer(draft)
    for picture, verdict in zip(reader.pictures, verdicts, strict=True):
        writer.add_picture(picture, verdict)
    grounds = writer.sets.get(PHOTOS, []) + rng.sample(list(backgrounds), min(40, len(backgrounds)))
    for composite in paste_marks(writer.marks, writer.negatives, grounds, rng):
        writer.add(PASTED, *composite)
    writer.finish(names)
    shutil.rmtree(copies)
    if teacher is not None:
        (draft / _SEARCHED).touch()
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)

    _say_summary(reader, verdicts, names, teacher is not None)
    lessons = Lessons.read(folder)
    assert lessons is not None
    return lessons


class _Writer:
    """Saves images, and holds the cuttings that are to be pasted."""

    def __init__(self, folder: Path) -> None:
        self.sets: dict[str, list[Sample]] = {}
        self.marks: list[Cutting] = []
        self.negatives: list[Cutting] = []
        self._folder = folder

    def add(
        self, kind: str, pixels: np.ndarray, labels: list[Annotation], decoys: Sequence[Box] = ()
    ) -> None:
        samples = self.sets.setdefault(kind, [])
        path = self._folder / f"{kind}-{len(samples)}.jpg"
        path.write_bytes(encode_jpeg(pixels, quality=95))
        samples.append(
            Sample(path, (pixels.shape[1], len(pixels)), labels, decoys_xyxy=list(decoys))
        )

    def add_picture(self, picture: Picture, verdict: Verdict) -> None:
        pixels = open_image(picture.file)
        if picture.is_background_elsewhere:
            self.add(PHOTOS, cleared_picture(pixels, verdict), verdict.objects)
        for subject in verdict.objects + verdict.negatives:
            has_room = len(self.marks) + len(self.negatives) < _MOST_HELD_CUTTINGS
            if not subject.review and not has_room:
                continue
            cutting = cut(pixels, verdict, subject)
            if subject.review:
                self.add(_SUBJECTS, cutting.pixels, [cutting.subject])
                decoys = [cutting.subject.box_xyxy] if subject.review == "rejected" else []
                self.add(JUDGED, cutting.pixels, cutting.labels, decoys)
            if subject.review != "rejected" and not picture.is_background_elsewhere:
                among_others = cut_with_neighbours(pixels, verdict, subject)
                self.add(FOUND, among_others.pixels, among_others.labels)
            if has_room and subject.review == "rejected":
                self.negatives.append(cutting)
            elif has_room and len(cutting.labels) == 1:
                self.marks.append(cutting)

    def finish(self, names: list[str]) -> None:
        for kind, samples in self.sets.items():
            relative = [replace(sample, path=Path(sample.path.name)) for sample in samples]
            pieces = coco.encode(Dataset(self._folder, names, relative), predictions=False)
            (self._folder / f"{kind}.json").write_bytes(b"".join(pieces))


def _say_summary(
    reader: Reader, verdicts: list[Verdict], names: list[str], is_searched: bool
) -> None:
    objects = [one for verdict in verdicts for one in verdict.objects]
    judgements = [one.review for picture in reader.pictures for one in picture.reviewed]
    if any(judgements):
        accepted = sum(one.review == "accepted" for one in objects)
        negatives = sum(len(verdict.negatives) for verdict in verdicts)
        line = (
            f"Learning {plural(accepted, 'accepted mark')} and {plural(negatives, 'false alarm')}."
        )
        if doubtful := judgements.count("rejected") - negatives:
            line += (
                f" Left out {plural(doubtful, 'rejected box')} on what may be a mark: "
                "rename a mark that has the wrong class."
            )
        say(line)
    if not is_searched:
        return
    found = Counter(names[one.class_index] for one in objects if not one.review)
    line = f"Searched {plural(len(reader.pictures), 'picture')}"
    if reader.is_cut_short:
        line += ", which is as many as this run has room for"
    if found:
        counts = ", ".join(f"{name} {count}" for name, count in found.most_common(20))
        say(f"{line}. Learning {plural(found.total(), 'sure mark')} in them: {counts}.")
    else:
        say(f"{line}. No unjudged mark in them is sure enough to learn.")
