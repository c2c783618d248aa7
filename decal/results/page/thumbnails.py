"""Writers that keep what the page needs of each input: a crop of each hit, and its fingerprint."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import cv2
import imagecodecs
import numpy as np

from decal.data.formats import coco
from decal.imaging.boxes import clip_box, long_side
from decal.imaging.images import resize, scaled_size_wh
from decal.imaging.media.video import Video
from decal.inference.detections import TRACK_ID, Detections
from decal.results.coco_file import FINGERPRINT, KEY_FRAMES
from decal.results.records import FileRecord, FrameRecord
from decal.results.writers import Writer
from decal.utils.fingerprint import fingerprint

ASSETS = "index_files"
"""The page's own folder. It holds no .jpg or .mp4, so no drawn picture can clash with it."""
SIDE = 224
_MARGIN = 0.2


def thumbnail_name(file: FileRecord, page: int | None, number: int) -> str:
    """Where a hit's crop lies. `number` is its row in a photo or page, or its track in a video."""
    return f"{ASSETS}/{file.key}-{page or 0}-{number}.webp"


def encode_thumbnail(rgb: np.ndarray) -> bytes:
    """RGB uint8 pixels as WebP, at the encoder's quickest setting."""
    return bytes(imagecodecs.webp_encode(np.ascontiguousarray(rgb), 80, lossless=False, method=0))


def _outlined_crop(found: Detections, row: int) -> np.ndarray:
    """A hit with some of its surroundings, `SIDE` long, and a thin line just outside its box."""
    box = found.boxes_xyxy[row]
    margin = np.ceil(_MARGIN * long_side(box)) + 2
    window = clip_box((box + margin * np.array([-1, -1, 1, 1])).tolist(), found.size_wh)
    left, top, right, bottom = map(int, window)
    crop = found.image[top:bottom, left:right]
    scale = SIDE / max(crop.shape[:2])
    crop = resize(crop, scaled_size_wh(crop, scale)).copy()
    start, end = ((box.reshape(2, 2) - (left, top)) * scale).astype(int)
    for gap, colour in ((4, (30, 30, 30)), (3, (255, 255, 255))):
        cv2.rectangle(crop, (start - gap).tolist(), (end + gap).tolist(), colour)
    return crop


class Thumbnails(Writer):
    """Cuts out each hit of a photo or a page."""

    def is_wanted(self) -> bool:
        return not isinstance(self.media, Video)

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        for row in range(len(found)):
            name = thumbnail_name(self.record, found.page, row)
            self.write(name, encode_thumbnail(_outlined_crop(found, row)))


class Fingerprint(Writer):
    """Notes the fingerprint of a file with a hit, which ties judgements to its content."""

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        if len(found) and FINGERPRINT not in self.record.data:
            with suppress(OSError):  # The file has gone since it was read.
                self.record.data[FINGERPRINT] = fingerprint(self.record.source)


@dataclass
class _BestDetection:
    merit: tuple[float, float]
    thumbnail: bytes
    frame: FrameRecord


@dataclass
class KeyFrames(Writer):
    """Keeps the searched frame in which each track scores best, and cuts the track out of it.

    Each kept frame has all of its detections as annotations. Its `rows` are those of the tracks
    that it was kept for.
    """

    _best: dict[int, _BestDetection] = field(default_factory=dict)

    def is_wanted(self) -> bool:
        return isinstance(self.media, Video)

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        if frame is None:
            return
        labelled = None
        for number, row in enumerate(frame.rows):
            # A box that is only followed keeps its score, and may be partly out of the frame.
            area = (row["right"] - row["left"]) * (row["bottom"] - row["top"])
            merit, best = (row["score"], area), self._best.get(row[TRACK_ID])
            if best is None or merit > best.merit:
                labelled = labelled or _with_annotations(found, frame)
                thumbnail = encode_thumbnail(_outlined_crop(found, number))
                self._best[row[TRACK_ID]] = _BestDetection(merit, thumbnail, labelled)

    def finish(self) -> None:
        frames: dict[Any, FrameRecord] = {}
        for track, best in self._best.items():
            self.write(thumbnail_name(self.record, None, track), best.thumbnail)
            frames.setdefault(best.frame.time, best.frame).rows.append({TRACK_ID: track})
        self.record.data[KEY_FRAMES] = [vars(frames[time]) for time in sorted(frames)]


def _with_annotations(found: Detections, frame: FrameRecord) -> FrameRecord:
    annotations = [
        coco.annotation_record(label, 0) | {TRACK_ID: row[TRACK_ID]}
        for label, row in zip(found.to_annotations(), frame.rows, strict=True)
    ]
    return FrameRecord(None, frame.time, frame.size_wh, [], annotations, frame.picture)
