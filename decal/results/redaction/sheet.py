"""The contact sheet: what was hidden, and which files were left out. It shows the marks."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import numpy as np

from decal.imaging.images import encode_jpeg, shrink_to
from decal.inference.detections import TRACK_ID, Detections
from decal.results.redaction.covers import region
from decal.utils.console import printable

SHEET = "contact-sheet.html"
_CROP_SIDE = 160


@dataclass
class Hidden:
    """One covered mark, or in a video one track.

    Attributes:
        name: Its class.
        score: Its best score.
        cover: Its cover at that score, as xyxy from 0 to 1 across the picture.
        crop: What lay under that cover, as a JPEG.
        page: Counted from 1, in a PDF or an image of several frames.
        seconds: In a video, when the cover comes and goes.
    """

    name: str
    score: float
    cover: np.ndarray
    crop: bytes = field(repr=False)
    page: int | None = None
    seconds: tuple[float, float] | None = None


@dataclass
class RedactedFile:
    """What became of one input.

    Attributes:
        source: The input.
        name: Its path in the output folder.
        hidden: What was covered, by a key that is the same all along a track.
        problem: Why it was left out, if it was.
        is_media: False for a file in a folder that is no image, PDF or video.
        notes: What else the user should know about the copy.
    """

    source: Path
    name: str
    hidden: dict[int, Hidden] = field(default_factory=dict)
    problem: str | None = None
    is_media: bool = True
    notes: list[str] = field(default_factory=list)

    def add(self, found: Detections, covers: np.ndarray) -> None:
        """List one page's or frame's detections, whose `covers` are from `cover_boxes`."""
        tracks = found.data.get(TRACK_ID)
        for row, (name, score) in enumerate(zip(found.names, found.scores.tolist(), strict=True)):
            key = len(self.hidden) if tracks is None else int(tracks[row])
            entry = self.hidden.setdefault(key, Hidden(name, -1, covers[row], b"", found.page))
            if score > entry.score and (crop := region(found.image, covers[row])).size:
                entry.score, entry.cover = score, covers[row]
                entry.crop = encode_jpeg(shrink_to(crop, _CROP_SIDE), 80)
            if found.time is not None:
                start = entry.seconds[0] if entry.seconds else found.time
                entry.seconds = start, found.time + (found.frame.duration or 0)


def contact_sheet(files: Sequence[RedactedFile], summary: str, out: Path) -> Iterator[bytes]:
    """The page, in pieces. Its crops are inside it, so that no picture of a mark is left loose.

    Args:
        files: What became of each input.
        summary: The line of totals.
        out: The folder of the copies.
    """
    environment = jinja2.Environment(autoescape=True, finalize=_shown)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return (piece.encode() for piece in template.generate(files=files, summary=summary, out=out))


def _shown(value: object) -> str:
    """A file's name need not be valid Unicode."""
    text = str(value)
    return text if text.isprintable() else printable(text)
