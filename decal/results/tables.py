"""The tables of a search. All are made from the stored records."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from decal.inference.detections import TRACK_ID
from decal.inference.detector import Detector
from decal.results.folder import APPEARANCES, EXPOSURE, FILES, TABLE
from decal.results.records import FileRecord, FrameRecord, Records
from decal.results.writers import Options
from decal.utils.outputs import Output

Row = dict[str, Any]
_BOM = b"\xef\xbb\xbf"
_DETECTION_COLUMNS = (
    *("source", "page", "time", "class", "score", "left", "top", "right", "bottom"),
    *("picture", "crop", "left_pt", "bottom_pt", "right_pt", "top_pt"),
)
_FILE_COLUMNS = (
    *("source", "page", "status", "detections", "classes", "best_score"),
    *("picture", "width", "height", "seconds", "problem"),
)
_VIDEO_TABLES = {
    EXPOSURE: ("exposure", "source class seconds appearances mean_share share_of_time"),
    APPEARANCES: ("appearances", f"source class start end seconds score share x y {TRACK_ID}"),
}


@dataclass
class Findings:
    """A finished search, for the functions that sum it up."""

    output: Output
    options: Options
    files: list[FileRecord]
    """Every input, in order, whether it could be read or not."""
    records: Records
    detector: Detector

    def frames(self) -> Iterator[tuple[FileRecord, FrameRecord]]:
        """Every photo, page and searched frame of video, read from the disk as it is needed."""
        return ((file, frame) for file in self.files for frame in self.records.frames(file))


def csv_lines(rows: Iterable[Row], columns: Sequence[str]) -> bytes:
    """Rows as UTF-8, with an apostrophe before text that a spreadsheet would run."""

    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text).writerows([inert(row.get(key)) for key in columns] for row in rows)
    return text.getvalue().encode(errors="replace")


def csv_table(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[bytes]:
    """A whole table, in pieces. It starts with a byte-order mark, for Excel."""
    yield _BOM + csv_lines([{key: key for key in columns}], columns)
    yield from (csv_lines([row], columns) for row in rows)


def detection_rows(file: FileRecord, frame: FrameRecord) -> list[Row]:
    """A frame's rows of `detections.csv`."""
    return [row | {"source": str(file.source), "picture": frame.picture} for row in frame.rows]


def append_detections(output: Output, rows: list[Row], *, first: bool) -> None:
    """Add to `detections.csv` while the search runs. `write_detections` completes it.

    Args:
        output: The results folder.
        rows: From `detection_rows`.
        first: Start the table, with its header.
    """
    columns = [*_DETECTION_COLUMNS, TRACK_ID]
    if first:
        output.append(TABLE, b"".join(csv_table(rows, columns)))
    elif rows:
        output.append(TABLE, csv_lines(rows, columns))


def write_detections(findings: Findings) -> None:
    """A row for each detection. Any further field of `Detections.data` gets a column."""

    def rows() -> Iterator[Row]:
        return chain.from_iterable(detection_rows(*pair) for pair in findings.frames())

    further = {key for row in rows() for key in row} - {*_DETECTION_COLUMNS, TRACK_ID}
    columns = [*_DETECTION_COLUMNS, *sorted(further), TRACK_ID]
    findings.output.write(TABLE, csv_table(rows(), columns))


def file_rows(findings: Findings) -> Iterator[Row]:
    """A row for each photo, page and video, and for each file that was not searched."""
    for file in findings.files:
        about = {"source": str(file.source), "status": file.status, "problem": file.problem}
        frames = findings.records.frames(file)
        if (first := next(frames, None)) is None:
            yield about
        elif first.time is not None:
            yield about | _hits(first, file.data["appearances"]) | {"seconds": file.data["seconds"]}
        else:
            yield from (about | _hits(frame, frame.rows) for frame in chain([first], frames))


def _hits(frame: FrameRecord, hits: list[Row]) -> Row:
    return {
        "page": frame.page,
        "detections": len(hits),
        "classes": "; ".join(sorted({hit["class"] for hit in hits})),
        "best_score": max((hit["score"] for hit in hits), default=None),
        "picture": frame.picture,
        "width": frame.size_wh[0],
        "height": frame.size_wh[1],
    }


def write_files(findings: Findings) -> None:
    """Write `files.csv`."""
    findings.output.write(FILES, csv_table(file_rows(findings), _FILE_COLUMNS))


def write_video_tables(findings: Findings) -> None:
    """Write `exposure.csv` and `appearances.csv`, if a video was searched."""
    for name, (key, columns) in _VIDEO_TABLES.items():
        if videos := [file for file in findings.files if key in file.data]:
            rows = ({"source": str(one.source), **row} for one in videos for row in one.data[key])
            findings.output.write(name, csv_table(rows, columns.split()))
