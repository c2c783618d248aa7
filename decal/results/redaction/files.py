"""`redact_files`: search each input, and write a copy of it with the marks covered."""

import errno
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import av

from decal.data.class_names import select_names
from decal.imaging.media import open_media
from decal.imaging.media.frames import Media, NotMediaError
from decal.inference.detector import Classes, Detector
from decal.inference.tracking import Tracking
from decal.results.naming import mirrored_files
from decal.results.prediction import UNREAD_EXIT_CODE
from decal.results.redaction.covers import MARGIN, STYLES, Covers, cover_boxes, default_threshold
from decal.results.redaction.sheet import SHEET, RedactedFile, contact_sheet
from decal.utils.console import plural, progress, say, warn
from decal.utils.errors import DecalError, brief, check_choice, check_number
from decal.utils.files import PathLike, absolute_parts, as_paths, existing
from decal.utils.outputs import Output, output_folder, written_by
from decal.utils.outputs.overlap import holds

_WRITERS = {"image": ".images", "pdf": ".pdf", "video": ".video"}
"""The module for each kind of media. It has `check(media)` and `write(media, covers, path)`."""
_COMMAND, _SHEET_COMMAND = "redact", "redact --sheet"
_TRACK_MARGIN = 0.3
"""Seconds for which a mark in a video is covered before it is first seen, and after."""
_REFUSALS = (DecalError, av.FFmpegError, OSError)
_ODDITIES = (ValueError, TypeError, LookupError, RuntimeError, ArithmeticError, struct.error)
"""What the formats' libraries raise for a file that they read but can't write."""


@dataclass(frozen=True)
class Redaction:
    """What `redact_files` did.

    Attributes:
        out: The folder of the copies.
        sheet: The contact sheet, which shows the marks.
        threshold: The score from which marks were hidden.
        files: What became of each input.
    """

    out: Path
    sheet: Path
    threshold: float
    files: list[RedactedFile]

    @property
    def left_out(self) -> list[Path]:
        """The images, PDFs and videos that could not be searched whole, or not be written."""
        return [file.source for file in self.files if file.problem and file.is_media]

    @property
    def exit_code(self) -> int:
        """What the command exits with: 3 if some files were left out, else 0."""
        return UNREAD_EXIT_CODE if self.left_out else 0

    @property
    def summary(self) -> str:
        written = [file for file in self.files if not file.problem]
        marks = plural(sum(len(file.hidden) for file in written), "mark")
        changed = sum(bool(file.hidden) for file in written)
        sentences = [f"Hid {marks} in {changed} of {plural(len(written), 'file')}."]
        if self.left_out:
            sentences.append(f"Left out {plural(len(self.left_out), 'file')}.")
        if others := sum(not file.is_media for file in self.files):
            sentences.append(f"Skipped {plural(others, 'file')}: no image, PDF or video.")
        return " ".join(sentences)


def redact_files(
    inputs: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    style: str = "blur",
    threshold: float | None = None,
    margin: float = MARGIN,
    classes: Classes = None,
    fps: float = 5,
    sheet: PathLike | None = None,
    device: str = "auto",
) -> Redaction:
    """Write a copy of each file, under its own name and format, with the marks hidden.

    A file that can't be searched whole, or can't be written, is named and gets no copy.

    Args:
        inputs: Images, PDFs, videos or folders of them.
        model: A model's folder, an ONNX file or a `Detector`. By default the newest in `runs/`.
        out: The folder for the copies. It must be given.
        style: `blur`, `pixelate` or `fill`.
        threshold: The lowest score to hide, from 0 to 1. By default well under the model's.
        margin: How far a cover reaches past its box, as a share of the box's size.
        classes: Hide only these.
        fps: How many frames of video to search a second. Every frame is covered.
        sheet: The folder for the contact sheet. By default `OUT-do-not-publish`, beside `out`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Example:
        `redact_files(["photos", "clip.mp4"], "runs/001", "clean", style="fill").left_out`
    """
    if not out:
        raise DecalError("Give --out, the folder for the redacted copies.")
    check_choice("--style", style, STYLES)
    check_number("--margin", margin, 0, 2)
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
    tracking = Tracking(fps, thorough=True, margin=_TRACK_MARGIN)
    root = Path(out).expanduser()
    private = _sheet_folder(root, sheet)
    named = [existing(source, "Input") for source in as_paths(inputs)]
    files = _listed(named, [root, private])
    detector = Detector.load(model, device)
    threshold = default_threshold(detector.threshold) if threshold is None else threshold
    chosen = select_names(detector.names, classes)
    redactor = _Redactor(detector, threshold, chosen, tracking, style, margin)

    result = Redaction(root, private / SHEET, threshold, files)
    reads = [*(file.source for file in files), detector.folder]
    names, must_be_media = [file.name for file in files], set(named)
    with (
        output_folder(root, _COMMAND, named, reads=reads, names=names) as output,
        output_folder(private, _SHEET_COMMAND, named, reads=reads, names=[SHEET]) as aside,
    ):
        for file in progress(files, unit="file", disable=len(files) == 1):
            redactor.redact(file, output, file.source in must_be_media)
            if file.problem and len(files) == 1:
                raise DecalError(file.problem)
            if file.problem:
                warn(f"{file.problem} It is left out.")
            for note in file.notes:
                warn(f"In '{file.source}', {note}.")
        if all(file.problem for file in files):
            raise DecalError("None of the inputs could be redacted.")
        aside.write(SHEET, contact_sheet(files, result.summary, root))
    say(f"The copies are in '{root}'. Look through them: the model may have missed a mark.")
    say(f"'{result.sheet}' shows what was hidden, so don't publish it.")
    say(result.summary)
    return result


def _sheet_folder(out: Path, sheet: PathLike | None) -> Path:
    if sheet is None:
        out = out.resolve() if out.name in ("", "..") else out
        return out.parent / f"{out.name}-do-not-publish"
    folder = Path(sheet).expanduser()
    if holds(out, folder) or holds(folder, out):
        raise DecalError(f"--sheet '{folder}' overlaps --out, and would be published with it.")
    return folder


def _listed(named: list[Path], outputs: list[Path]) -> list[RedactedFile]:
    """The files to redact, less what an earlier run wrote to an output folder among them."""
    chosen = set(named)
    inner = [folder for folder in outputs if any(holds(one, folder) for one in named)]
    files: dict[str, RedactedFile] = {}
    for source, mirrored in mirrored_files(named).items():
        is_inside = source not in chosen and any(holds(folder, source) for folder in inner)
        if is_inside and written_by(source) in (_COMMAND, _SHEET_COMMAND):
            continue
        # The name is the input's own, even if other systems wouldn't allow it.
        parts = absolute_parts(source)[-len(mirrored.parts) :]
        name = mirrored.as_posix() if parts[0].startswith(".") else "/".join(parts)
        if name in files:
            raise DecalError(
                f"'{files[name].source}' and '{source}' would both be written as '{name}'. "
                "Redact them into separate folders."
            )
        files[name] = RedactedFile(source, name)
    if not files:
        raise DecalError("Give at least one file or folder to redact.")
    return list(files.values())


@dataclass(frozen=True)
class _Redactor:
    detector: Detector
    threshold: float
    classes: list[str]
    tracking: Tracking
    style: str
    margin: float

    def redact(self, file: RedactedFile, output: Output, must_be_media: bool) -> None:
        """Write the file's copy, or else set its `problem`."""
        try:
            media = open_media(file.source)
            writer = import_module(_WRITERS[media.kind], __package__)
            with _writing(media):
                writer.check(media)
            covers = self._search(media, file)
            with output.writing(file.name) as path, _writing(media):
                file.notes += writer.write(media, covers, path)
        except DecalError as error:
            file.problem = str(error)
            file.is_media = must_be_media or not isinstance(error, NotMediaError)

    def _search(self, media: Media, file: RedactedFile) -> Covers:
        covers = Covers(self.style)
        frames = self.detector.stream(
            media, self.threshold, classes=self.classes, tracking=self.tracking, exhaustive=True
        )
        unit = "frame" if media.kind == "video" else "page"
        with closing(frames):
            counted = progress(
                frames, total=media.count, unit=unit, leave=False, disable=media.count == 1
            )
            for index, found in enumerate(counted):
                if len(found):
                    covers.boxes[index] = cover_boxes(found.boxes_xyxy, found.size_wh, self.margin)
                    file.add(found, covers.boxes[index])
        if media.damage and media.damage.incomplete:
            raise DecalError(media.damage.message)
        if media.damage:
            file.notes.append("some frames are damaged, and are written as they were searched")
        return covers


@contextmanager
def _writing(media: Media) -> Iterator[None]:
    """A full disk ends the run. Any other failure of a writer leaves out the one file."""
    try:
        yield
    except (*_REFUSALS, *_ODDITIES) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        reason = str(error) if isinstance(error, DecalError) else brief(error)
        raise DecalError(f"Cannot redact {media.name}: {reason}.") from error
