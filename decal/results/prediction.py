"""`predict_files`: search images, documents and videos, and write what was found."""

import csv
import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.imaging.drawing import draw
from decal.imaging.images import IMAGE_SUFFIXES, encode_jpeg, open_image
from decal.imaging.video import VIDEO_SUFFIXES, Video, pdf_pages, write_video
from decal.inference.detections import picture_scale
from decal.inference.detector import Detector, list_inputs
from decal.results.folder import PREDICTIONS, TABLE, result_folder, write_predictions
from decal.utils.console import progress, say, warn
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, Stems
from decal.utils.manifest import Manifest

_COLUMNS = ("source", "page", "time", "class", "score", "left", "top", "right", "bottom")


def predict_files(
    inputs: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    threshold: float | None = None,
    fps: float = 5,
    device: str = "auto",
) -> Dataset:
    """Write drawn pictures and videos, `detections.csv`, and `predictions.json`, which is returned.

    The options are those of `python -m train.predict`.
    """
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
    check_number("--fps", fps, 0.001, 1000)
    files = list(dict.fromkeys(list_inputs(inputs, IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".pdf"})))
    detector = Detector.load(model, device)
    with result_folder(out, detector.folder, "predict-", files) as results:
        search, searched = _Search(detector, threshold, fps, results), 0
        for path in progress(files, unit="file"):
            try:
                search.file(path)
                searched += 1
            except DecalError as error:
                if len(files) == 1:
                    raise
                warn(f"{error} It is left out.")
        if not searched:
            raise DecalError("None of the inputs could be read.")
        results.write(TABLE, _as_csv(search.rows))
        write_predictions(results, detector.names, search.samples)
    hits = len({row[0] for row in search.rows})
    say(f"{len(search.rows)} detections. {hits} of {searched} files had a hit.")
    say(f"The pictures, {TABLE} and {PREDICTIONS} are in '{results.root}'.")
    return Dataset(results.root / PREDICTIONS, detector.names, search.samples)


@dataclass
class _Search:
    detector: Detector
    threshold: float | None
    fps: float
    results: Manifest
    samples: list[Sample] = field(default_factory=list)
    rows: list[tuple[object, ...]] = field(default_factory=list)
    stems: Stems = field(default_factory=Stems)

    def file(self, path: Path) -> None:
        if path.suffix.lower() in VIDEO_SUFFIXES:
            self._video(path)
        elif path.suffix.lower() == ".pdf":
            for number, page in enumerate(pdf_pages(path), 1):
                self._still(path, page, number)
        else:
            self._still(path, open_image(path))

    def _detect(
        self, path: Path, image: np.ndarray, page: int | None = None, time: float | None = None
    ) -> list[Annotation]:
        found = self.detector.predict(image, self.threshold).to_annotations()
        for one in found:
            name, box = self.detector.names[one.class_index], map(int, one.box_xyxy)
            self.rows.append((str(path), page, time, name, one.score, *box))
        return found

    def _still(self, path: Path, image: np.ndarray, page: int | None = None) -> None:
        found = self._detect(path, image, page)
        stem = self.stems.claim(f"{path.stem}-page-{page:03d}" if page else path.stem)
        picture = draw(image, found, self.detector.names, picture_scale(image))
        self.results.write(f"{stem}.jpg", encode_jpeg(picture))
        self.samples.append(Sample(path, (image.shape[1], len(image)), found, page=page))

    def _video(self, path: Path) -> None:
        video, names = Video(path), self.detector.names
        on_screen: dict[str, float] = defaultdict(float)

        def drawn_frames() -> Iterator[np.ndarray]:
            """Frames between two that are searched show the earlier one's detections."""
            found: list[Annotation] = []
            due, before = 0.0, -1 / video.fps
            for seconds, frame in progress(video, unit="frame", leave=False):
                if seconds >= due:
                    found = self._detect(path, frame, time=round(seconds, 3))
                    due = seconds + 1 / self.fps - 0.5 / video.fps
                for name in {names[one.class_index] for one in found}:
                    on_screen[name] += seconds - before
                before = seconds
                yield draw(frame, found, names)

        with tempfile.TemporaryDirectory(prefix=".", dir=self.results.root) as scratch:
            write_video(encoded := Path(scratch, "drawn.mp4"), drawn_frames(), video.fps)
            with encoded.open("rb") as file:
                pieces = iter(lambda: file.read(2**20), b"")
                self.results.write(f"{self.stems.claim(path.stem)}.mp4", pieces)
        times = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in sorted(on_screen.items()))
        say(f"On screen in '{path}': {times or 'nothing'}.")


def _as_csv(rows: list[tuple[object, ...]]) -> bytes:
    """With a byte-order mark for Excel, and an apostrophe before text that it would run."""

    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in [_COLUMNS, *rows])
    return text.getvalue().encode("utf-8-sig", errors="replace")
