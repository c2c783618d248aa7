"""`predictions.json`: a search as a COCO data set, which a review turns into `review.json`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from decal.data.dataset import Sample
from decal.data.formats import coco
from decal.results.folder import PREDICTIONS
from decal.results.records import FileRecord, FrameRecord
from decal.results.tables import Findings

KEY_FRAMES, FINGERPRINT = "key_frames", "fingerprint"
"""In a `FileRecord.data`: each track's best frame, and the file's fingerprint if it has a hit."""


def listed_frames(findings: Findings) -> Iterator[tuple[FileRecord, FrameRecord, list[int]]]:
    """The file's images: each photo, page and key frame of video, with its annotations' ids."""
    ids = count(1)
    for file in findings.files:
        frames = findings.records.frames(file)
        if file.kind == "video":
            frames = (FrameRecord(**stored) for stored in file.data.get(KEY_FRAMES, []))
        for frame in frames:
            yield file, frame, [next(ids) for _ in frame.annotations]


def encode_coco(findings: Findings) -> Iterator[bytes]:
    """The file, in pieces."""
    root = findings.output.root
    images = (_image_record(file, frame, root) for file, frame, _ in listed_frames(findings))
    annotations = (
        # A review may change `category_id`, and the model's own answer is still wanted then.
        annotation | {"image_id": number, "predicted_category_id": annotation["category_id"]}
        for number, (_, frame, _) in enumerate(listed_frames(findings), 1)
        for annotation in frame.annotations
    )
    info = {"synthetic": False, "predictions": True, "threshold": findings.options.threshold}
    return coco.encode_records(findings.options.names, images, annotations, info)


def _image_record(file: FileRecord, frame: FrameRecord, root: Path) -> dict[str, Any]:
    sample = Sample(file.source.absolute(), frame.size_wh, page=frame.page, time=frame.time)
    record = coco.image_record(sample)
    with suppress(ValueError):  # No relative path leads to another drive.
        record["relative_path"] = Path(os.path.relpath(file.source, root)).as_posix()
    if FINGERPRINT in file.data:
        record[FINGERPRINT] = file.data[FINGERPRINT]
    return record


def write_coco(findings: Findings) -> None:
    """Write `predictions.json`, with a score on each annotation."""
    findings.output.write(PREDICTIONS, encode_coco(findings))
