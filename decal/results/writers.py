"""Writers turn one input's stream of detections into files. `prediction.py` lists them."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from decal.imaging.boxes import long_side
from decal.imaging.drawing import Stroke, box_strokes, mask_stroke
from decal.imaging.images import encode_jpeg
from decal.imaging.media.frames import Media
from decal.imaging.media.video import Video
from decal.imaging.media.video_frame import VideoFrame, paint
from decal.imaging.media.video_writer import video_writer
from decal.inference.detections import TRACK_ID, Detections
from decal.inference.tracking import Tracking
from decal.results.folder import COPIES, CROPS
from decal.results.records import FileRecord, FrameRecord
from decal.utils.files import Stems
from decal.utils.outputs import Output

_CROP_MARGIN = 0.1


@dataclass(frozen=True)
class Options:
    """All of a search's settings that change its results. See `predict_files`."""

    names: list[str]
    """The model's classes."""
    classes: list[str]
    """Those that are reported."""
    threshold: float
    tracking: Tracking
    crops: bool
    copies: bool


@dataclass
class Writer:
    """One is made for each input file, and is given all of its frames in order.

    A document that an earlier run began starts at a later page.

    Attributes:
        output: The results folder.
        record: The file's record. What tables need of this writer goes in its `data`.
        media: The open file.
        options: What the search was asked for.
        resources: Closed after `finish`, or when the search fails.
    """

    output: Output
    record: FileRecord
    media: Media
    options: Options
    resources: ExitStack

    def is_wanted(self) -> bool:
        """Whether it has anything to do for this kind of file, with these options."""
        return True

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        """Take a frame. `frame` is its record, or None between a video's searched frames."""

    def finish(self) -> None:
        """Called after the last frame."""

    def write(self, name: str, content: Any) -> str:
        """Write a file for this input, so that a later run keeps it. Returns `name`."""
        self.output.write(name, content)
        self.record.written.append(name)
        return name

    @cached_property
    def class_folders(self) -> dict[str, str]:
        """For each class, a folder's name that is safe, and distinct in any letter case."""
        stems = Stems()
        return {name: stems.claim(name) for name in self.options.names}

    def stem_of(self, found: Detections) -> str:
        """The name of a photo's or a page's picture, without a suffix."""
        return f"{self.record.stem}-page-{found.page:03d}" if found.page else self.record.stem


class Pictures(Writer):
    """Draws each photo and page."""

    def is_wanted(self) -> bool:
        return not isinstance(self.media, Video)

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        assert frame is not None
        frame.picture = self.write(f"{self.stem_of(found)}.jpg", encode_jpeg(found.draw()))


class DrawnVideo(Writer):
    """Draws every frame of a video, and encodes it with the source's sound."""

    _encode = None

    def is_wanted(self) -> bool:
        return isinstance(self.media, Video)

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        shown, name = found.frame, f"{self.record.stem}.mp4"
        assert isinstance(self.media, Video) and isinstance(shown, VideoFrame)
        if self._encode is None:
            path = self.resources.enter_context(self.output.writing(name))
            self._encode = self.resources.enter_context(video_writer(path, self.media))
            self.record.written.append(name)
        canvas = shown.canvas()
        paint(canvas, _strokes(found))
        self._encode(canvas, shown.time, shown.duration)
        if frame:
            frame.picture = name


def _strokes(found: Detections) -> Iterator[Stroke]:
    for row in range(len(found)) if found.box_masks is not None else []:
        yield mask_stroke(*found.mask_in_box(row), int(found.class_indices[row]))
    boxes, names = found.boxes_xyxy.tolist(), found.names
    for row in reversed(range(len(found))):
        class_index, score = int(found.class_indices[row]), float(found.scores[row])
        yield from box_strokes(boxes[row], class_index, names[row], score, found.size_wh)


def crop_of(found: Detections, row: int) -> Any:
    """The RGB pixels of one detection's box, with a tenth more on each side."""
    left, top, right, bottom = found.boxes_xyxy[row].astype(int).tolist()
    margin = round(_CROP_MARGIN * int(long_side((left, top, right, bottom))))
    return found.image[
        max(0, top - margin) : bottom + margin, max(0, left - margin) : right + margin
    ]


class Crops(Writer):
    """Saves each hit under `crops/CLASS/`. Of a track, it saves the best detection."""

    _best: dict[str, tuple[float, bytes]] | None = None

    def is_wanted(self) -> bool:
        return self.options.crops

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        self._best = self._best or {}
        for number, row in enumerate(frame.rows if frame else []):
            track = row.get(TRACK_ID)
            ending = f"track-{track}" if track else number + 1
            stem = f"{self.stem_of(found)}-{ending}"
            name = row["crop"] = f"{CROPS}/{self.class_folders[row['class']]}/{stem}.jpg"
            if row["score"] > self._best.get(name, (-1,))[0]:
                self._best[name] = row["score"], encode_jpeg(crop_of(found, number))
        if found.time is None:
            self.finish()

    def finish(self) -> None:
        for name, (_, jpeg) in (self._best or {}).items():
            self.write(name, jpeg)
        self._best = None


class Copies(Writer):
    """Copies each file with a hit to `copies/CLASS/`, once for each class that it shows."""

    def is_wanted(self) -> bool:
        return self.options.copies

    def finish(self) -> None:
        source, stem = self.record.source, self.record.stem
        name = stem if stem.endswith(source.suffix) else stem + source.suffix
        for class_name in self.record.counts:
            with source.open("rb") as file:
                pieces = iter(partial(file.read, 2**20), b"")
                self.write(f"{COPIES}/{self.class_folders[class_name]}/{name}", pieces)
