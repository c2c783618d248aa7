"""Takes each file through the detector and the writers, and stores its records as it goes."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from decal.imaging.media import open_media
from decal.imaging.media.frames import Media, NotMediaError
from decal.inference.detections import Detections
from decal.inference.detector import Detector
from decal.results.records import FileRecord, FrameRecord, Records
from decal.results.tables import append_detections, detection_rows
from decal.results.writers import Options, Writer
from decal.utils.console import plural, progress, say, warn
from decal.utils.errors import DecalError
from decal.utils.outputs import Output

_VIDEO_FRAMES_IN_PART = 500


class FileSearch:
    """One run over a list of files.

    Args:
        detector: The model.
        options: What was asked for.
        output: The results folder.
        writers: The kinds of writer that each file's frames are given to.
    """

    def __init__(
        self, detector: Detector, options: Options, output: Output, writers: Sequence[type[Writer]]
    ) -> None:
        self.records = Records(output)
        self._detector, self._options, self._output = detector, options, output
        self._writers = writers
        self._has_table = False

    def run(self, files: list[FileRecord], named: Sequence[Path]) -> None:
        """Give each of `files` a status. Those that the user `named` must be media."""
        if done := sum(file.status is not None for file in files):
            say(f"{done} of {plural(len(files), 'file')} had been searched already.")
        must_be_media = set(named)
        with progress(total=len(files), initial=done, unit="file", disable=len(files) == 1) as bar:
            for file in files:
                for frame in self.records.frames(file):
                    self._show(file, frame)
                if file.status is None:
                    self._search(file, file.source in must_be_media)
                    bar.update()
                if file.status == "unreadable" and len(files) == 1:
                    raise DecalError(file.problem)
                if file.status == "unreadable":
                    warn(f"{file.problem} It is left out.")
                elif file.status in ("damaged", "incomplete"):
                    warn(f"{file.problem} The rest was searched.")
        if all(file.status == "skipped" for file in files):
            raise DecalError("The inputs hold no images, PDFs or videos.")
        if all(file.status in ("skipped", "unreadable") for file in files):
            raise DecalError("None of the inputs could be read.")

    def _search(self, file: FileRecord, must_be_media: bool) -> None:
        try:
            media = open_media(file.source)
        except DecalError as error:
            is_other = isinstance(error, NotMediaError) and not must_be_media
            file.status, file.problem = "skipped" if is_other else "unreadable", str(error)
            return
        file.kind = media.kind
        waiting: list[FrameRecord] = []
        listed = len(file.written)
        with ExitStack() as resources:
            made = (
                kind(self._output, file, media, self._options, resources) for kind in self._writers
            )
            writers = [writer for writer in made if writer.is_wanted()]
            for found in resources.enter_context(closing(self._stream(file, media))):
                frame = FrameRecord.of(found) if found.searched else None
                for writer in writers:
                    writer.add(found, frame)
                if frame is None:
                    continue
                waiting.append(frame)
                file.add(frame)
                if frame.page or len(waiting) >= _VIDEO_FRAMES_IN_PART:
                    self.records.store(file, waiting, since=listed)
                    waiting, listed = [], len(file.written)
                self._show(file, frame)
            if file.problem and not (waiting or file.parts):
                file.status = "unreadable"
                return
            for writer in writers:
                writer.finish()
        file.status = "incomplete" if file.problem else "searched"
        if media.damage and not file.problem:
            file.problem = media.damage.message
            file.status = "incomplete" if media.damage.incomplete else "damaged"
        self.records.store(file, waiting)

    def _stream(self, file: FileRecord, media: Media) -> Generator[Detections, None, None]:
        """The frames that are left. A failure to read ends them, and is noted in the record."""
        options, after = self._options, file.last_page
        frames = self._detector.stream(
            media,
            options.threshold,
            classes=options.classes,
            tracking=options.tracking,
            after=after,
        )
        unit = "frame" if media.kind == "video" else "page"
        bar = progress(
            total=media.count, initial=after, unit=unit, leave=False, disable=media.count == 1
        )
        with closing(frames), bar:
            try:
                for found in frames:
                    yield found
                    bar.update()
            except DecalError as error:
                file.problem = str(error)

    def _show(self, file: FileRecord, frame: FrameRecord) -> None:
        append_detections(self._output, detection_rows(file, frame), first=not self._has_table)
        self._has_table = True
