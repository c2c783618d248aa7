"""What a search found in each file, stored as it goes. Every table is made from these records.

They lie in the results folder's `.cache`, so that a later run need not search the file again.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from decal.data.formats import coco
from decal.inference.detections import Detections
from decal.utils.outputs import Output

Status = Literal["searched", "damaged", "incomplete", "unreadable", "skipped"]
"""`damaged` lost a frame or two, `incomplete` lost more, and `skipped` is another kind of file."""
_STORED = ("searched", "damaged", "incomplete")
"""A file that could not be opened is tried again by each run."""


@dataclass
class FrameRecord:
    """A photo, a page or a searched frame of video. Names are relative to the results folder."""

    page: int | None
    time: float | None
    size_wh: tuple[int, int]
    rows: list[dict[str, Any]]
    """As `Detections.to_rows` gives them. A writer may add to each, such as its `crop`."""
    annotations: list[dict[str, Any]]
    """The same detections as COCO records, with their masks. A video has none."""
    picture: str | None = None

    @classmethod
    def of(cls, found: Detections) -> "FrameRecord":
        """The record of a searched frame's detections, `found`."""
        labels = found.to_annotations() if found.time is None else []
        records = [coco.annotation_record(label, 0) for label in labels]
        time = None if found.time is None else round(found.time, 3)
        return cls(found.page, time, found.size_wh, found.to_rows(), records)


@dataclass
class FileRecord:
    """One input file. Its frames are stored apart, as a file may have very many."""

    source: Path
    key: str
    """Changes when the file does."""
    stem: str = ""
    """Its pictures' path in the results folder, less page and suffix."""
    kind: str | None = None
    status: Status | None = None
    """None until the file is done."""
    problem: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    """The rows of `detections.csv` that it has, by class."""
    written: list[str] = field(default_factory=list)
    """The files that were written for it."""
    parts: int = 0
    last_page: int = 0
    data: dict[str, Any] = field(default_factory=dict)
    """What writers keep for the tables, such as a video's `appearances`."""

    def add(self, frame: FrameRecord) -> None:
        """Count the file's next frame."""
        self.last_page = frame.page or 0
        for row in frame.rows:
            self.counts[row["class"]] = self.counts.get(row["class"], 0) + 1


class Records:
    """Stores and reads the records of one results folder, which `output` holds."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def open(self, source: Path, mirrored: Path) -> FileRecord:
        """What an earlier run of this job got done of a file. If nothing, a blank record.

        Args:
            source: The file.
            mirrored: Its path relative to the inputs, which its pictures are named after.
        """
        record = FileRecord(source, _key(source, mirrored))
        head = self._read(record, "done") or {}
        if not head:  # A document goes on after its last stored page.
            while (part := self._read(record, head.get("parts", 0))) and part["last_page"]:
                head = _merged(head, part)
        names = head.get("written", [])
        if head and all(self._output.find(name) for name in names):
            for name in names:
                self._output.reuse(name)
            return FileRecord(source, record.key, **head)
        return record

    def _read(self, record: FileRecord, part: int | str) -> dict[str, Any] | None:
        if (path := self._output.find(_name(record, part))) is None:
            return None
        with path.open("rb") as file:
            return json.loads(file.readline())

    def store(self, record: FileRecord, frames: list[FrameRecord], since: int = 0) -> None:
        """Store the next `frames` of a file: its last, if the record has a status.

        Args:
            record: The file so far.
            frames: Those that are not stored yet.
            since: How many of `record.written` the earlier parts have listed.
        """
        name = _name(record, "done" if record.status else record.parts)
        record.written.append(name)
        if not record.status:
            record.parts += 1
        head = {key: value for key, value in vars(record).items() if key not in ("source", "key")}
        head["written"] = record.written[0 if record.status else since :]
        lines = [head, *map(vars, frames)]
        self._output.write(name, "\n".join(json.dumps(one, default=_plain) for one in lines))

    def frames(self, record: FileRecord) -> Iterator[FrameRecord]:
        """A file's stored frames, in order."""
        for part in [*range(record.parts), *(["done"] if record.status in _STORED else [])]:
            if path := self._output.find(_name(record, part)):
                for line in path.read_bytes().splitlines()[1:]:
                    yield FrameRecord(**json.loads(line))


def _name(record: FileRecord, part: object) -> str:
    return f".cache/{record.key}-{part}.jsonl"


def _merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    return later | {"written": earlier.get("written", []) + later["written"]}


def _plain(array: Any) -> Any:
    return array.tolist()


def _key(source: Path, mirrored: Path) -> str:
    """From a file's place, size, date and first bytes. Reading all of an archive takes too long."""
    digest = hashlib.sha256(bytes(source.absolute()) + bytes(mirrored))
    with suppress(OSError):
        stat = source.stat()
        digest.update(f"{stat.st_size} {stat.st_mtime_ns}".encode())
        if source.is_file():
            with source.open("rb") as file:
                digest.update(file.read(2**14))
    return digest.hexdigest()[:24]
