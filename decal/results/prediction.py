"""`predict_files`: search images, documents and videos, and write what was found."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from decal.data.class_names import select_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats.coco_reader import read_annotation
from decal.inference.detector import Classes, Detector
from decal.inference.model_folder import CONFIG, WEIGHTS
from decal.inference.tracking import Tracking
from decal.results import tables
from decal.results.coco_file import write_coco
from decal.results.exposure import Exposure
from decal.results.folder import PREDICTIONS, search_folder
from decal.results.naming import assign_stems, mirrored_files
from decal.results.page.document import INDEX, write_page
from decal.results.page.thumbnails import Fingerprint, KeyFrames, Thumbnails
from decal.results.records import FileRecord, Status
from decal.results.searching import FileSearch
from decal.results.tables import Findings
from decal.results.writers import Copies, Crops, DrawnVideo, Options, Pictures, Writer
from decal.utils.console import plural, say
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, as_paths, existing
from decal.utils.manifest import digest_of

WRITERS: tuple[type[Writer], ...] = (
    *(Pictures, DrawnVideo, Exposure, Crops, Copies),
    *(Thumbnails, KeyFrames, Fingerprint),
)
"""Each is given every frame of every file."""
SUMMARIES: tuple[Callable[[Findings], None], ...] = (
    tables.write_detections,
    tables.write_files,
    tables.write_video_tables,
    write_coco,
    write_page,
)
"""Each is called once, in this order, when all files are done."""
UNREAD_EXIT_CODE = 3
_RECORDS_VERSION = 2
"""Raise it when the stored records change, or a search would now give others."""


class Predictions(Dataset):
    """The photos, pages and key frames of a search, as `predictions.json` has them.

    Attributes:
        unread: The files that could not be read, or not to their end.
    """

    unread: list[Path]

    @property
    def exit_code(self) -> int:
        """What a command exits with: 3 if some files went unread, else 0."""
        return UNREAD_EXIT_CODE if self.unread else 0


def predict_files(
    inputs: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    threshold: float | None = None,
    classes: Classes = None,
    fps: float = Tracking.fps,
    crops: bool = False,
    copies: bool = False,
    device: str = "auto",
) -> Predictions:
    """Search files, and write drawn pictures and videos, tables and `predictions.json`.

    The same call again searches only the files that are new, changed or not yet done.

    Args:
        inputs: Images, PDFs, videos or folders of them.
        model: A model's folder, an ONNX file or a `Detector`. By default the newest in `runs/`.
        out: The results folder. By default one inside the model's.
        threshold: The lowest score to report, from 0 to 1. By default the model's.
        classes: Report only these.
        fps: How many frames of video to search a second.
        crops: Also save each hit, cut out, in `crops/CLASS/`.
        copies: Also copy each file with a hit to `copies/CLASS/`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Example:
        `predict_files(["photos", "clip.mp4"], "runs/001", "results", classes="dhl").unread`
    """
    named, mirrored, tracking = check_search(inputs, threshold, fps)
    detector = Detector.load(model, device)
    threshold, chosen = detector.checked_threshold(threshold), select_names(detector.names, classes)
    options = Options(detector.names, chosen, threshold, tracking, crops, copies)

    job = _job(detector, options, named if out is None else [])
    with search_folder(out, detector.folder, named, list(mirrored), job) as output:
        search = FileSearch(detector, options, output, WRITERS)
        files = [search.records.open(*paths) for paths in mirrored.items()]
        assign_stems(files, mirrored)
        search.run(files, named)
        for summary in SUMMARIES:
            summary(Findings(output, options, files, search.records, detector))
    _report(files, output.root)

    path = output.root / PREDICTIONS
    samples = partial(_stored_samples, path.absolute())
    predictions = Predictions(path, detector.names, samples, predicted=True, threshold=threshold)
    predictions.unread = [one.source for one in files if one.status in ("unreadable", "incomplete")]
    return predictions


def check_search(
    inputs: PathLike | Sequence[PathLike],
    threshold: float | None = None,
    fps: float = Tracking.fps,
    **_: object,
) -> tuple[list[Path], dict[Path, Path], Tracking]:
    """Refuse the options of `predict_files` that are wrong whatever the model.

    Returns:
        The inputs, `mirrored_files` of them, and the settings for video.
    """
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
    tracking = Tracking(fps)
    named = [existing(source, "Input") for source in as_paths(inputs)]
    if not (mirrored := mirrored_files(named)):
        raise DecalError("Give at least one file or folder to search.")
    return named, mirrored, tracking


def _stored_samples(path: Path) -> list[Sample]:
    """Read `predictions.json` without `load_dataset`, which would look for every image."""
    stored = json.loads(path.read_bytes())
    samples = [
        Sample(
            Path(one["file_name"]),
            (one["width"], one["height"]),
            page=one.get("page"),
            time=one.get("time"),
        )
        for one in stored["images"]
    ]
    for record in stored["annotations"]:
        annotation = read_annotation(record, record["category_id"] - 1)
        samples[record["image_id"] - 1].annotations.append(annotation)
    return samples


def _job(detector: Detector, options: Options, inputs: list[Path]) -> str:
    """A digest of all that decides the results, so that only the same search resumes."""
    model = detector.folder
    files = [model / CONFIG, model / WEIGHTS] if model.is_dir() else [model]
    weights = [digest_of(path) for path in files if path.is_file()]
    places = [path.absolute() for path in inputs]
    settings = _RECORDS_VERSION, weights, detector.info, options, places
    return hashlib.sha256(ascii(settings).encode()).hexdigest()[:24]


def _report(files: list[FileRecord], root: Path) -> None:
    """Print each video's exposure, where the results are, and the counts of files."""
    for file in files:
        if "exposure" in file.data:
            times = (f"{row['class']} {row['seconds']:.1f} s" for row in file.data["exposure"])
            say(f"On screen in '{file.source}': {', '.join(times) or 'nothing'}.")
    say(f"The pictures and tables are in '{root}'. Open '{root / INDEX}' to see them.")
    statuses = Counter(file.status for file in files)
    searched = len(files) - statuses["unreadable"] - statuses["skipped"]
    detections = sum(sum(file.counts.values()) for file in files)
    hits = sum(bool(file.counts) for file in files)
    sentences = [
        f"{plural(detections, 'detection')}.",
        f"{hits} of {plural(searched, 'file')} had a hit.",
    ]
    endings: dict[Status, str] = {
        "unreadable": "{} could not be read.",
        "incomplete": "{} could be read only in part.",
        "damaged": "{} had damaged frames.",
        "skipped": "Skipped {}: no image, PDF or video.",
    }
    for status, ending in endings.items():
        if count := statuses[status]:
            sentences.append(ending.format(plural(count, "file")))
    say(" ".join(sentences))
