"""Reads and searches a bounded number of the user's pictures, within a time limit."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from decal.data.dataset import Sample
from decal.data.pixels import sample_pixels
from decal.imaging.boxes import box_size, boxes_of
from decal.imaging.images import encode_jpeg, resize, scaled_size_wh
from decal.imaging.media import open_media
from decal.imaging.media.frames import Frame, Media, NotMediaError
from decal.imaging.media.stills import Document
from decal.imaging.media.video import Video
from decal.inference.tracking import Tracking
from decal.utils.console import plural, progress, warn
from decal.utils.errors import DecalError
from decal.utils.fingerprint import fingerprint
from decal.utils.rng import Rng
from train.data.own_photos.places import Picture, group_places, moved
from train.data.own_photos.sources import is_judged
from train.data.own_photos.teacher import Teacher, Tracks

MOST_PICTURES = 1000
"""Of unjudged pictures, over all files."""
_LONG_SIDE = 1600
_JUDGED_SIZE = 64
"""A photo is reduced less than `_LONG_SIDE` asks, if a judged box would be smaller than this."""
_TRACKING = Tracking(fps=3)
_TRACK_THRESHOLD = 0.5
_FRAME_GAP_SECONDS = (0.6, 3)
_LEAST_SECONDS_A_FILE = 5


class Reader:
    """Collects pictures. Judged ones come first, and are read even after the time is up.

    Args:
        folder: Where the pictures' copies go.
        class_count: The number of the run's classes.
        teacher: Without one, only judged pictures are read.
        seconds: How long to search for, or None for no limit.

    Attributes:
        pictures: What has been read.
        is_cut_short: Whether time or `MOST_PICTURES` ran out before the pictures did.
    """

    def __init__(
        self, folder: Path, class_count: int, teacher: Teacher | None, seconds: float | None
    ) -> None:
        self.pictures: list[Picture] = []
        self.is_cut_short = False
        self._folder, self._class_count, self._teacher = folder, class_count, teacher
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._most = MOST_PICTURES
        self._unlabelled: set[Path] = set()
        self._reviewed: set[tuple[Path, int | None]] = set()

    def read(self, reviewed: Sequence[Sample], unlabelled: Sequence[Path], rng: Rng) -> None:
        """Read what `OwnPhotos.located` gives. Where there is too much, a random part is read."""
        self._unlabelled = {file.resolve() for file in unlabelled}
        judged = list(filter(is_judged, reviewed))
        with progress(desc="Searching your photos", unit=" pictures") as self._bar:
            self._read_samples(judged)
            if self._teacher is None:
                return
            self._most += len(self.pictures)
            self._read_files(rng.sample(list(unlabelled), len(unlabelled)))
            rest = [
                one
                for one in reviewed
                if not is_judged(one) and one.path.resolve() not in self._unlabelled
            ]
            room = max(0, self._most - len(self.pictures))
            self.is_cut_short |= len(rest) > room
            chosen = sorted(rng.sample(range(len(rest)), min(room, len(rest))))
            self._read_samples([rest[index] for index in chosen])

    def _is_spent(self) -> bool:
        is_late = time.monotonic() > self._deadline and bool(self.pictures)
        is_spent = is_late or len(self.pictures) >= self._most
        self.is_cut_short |= is_spent
        return is_spent

    def _read_samples(self, samples: Sequence[Sample]) -> None:
        for path, of_file in groupby(samples, key=lambda sample: sample.path):
            some = list(of_file)
            decoded = sample_pixels(some)
            try:
                for sample in some:
                    if not is_judged(sample) and self._is_spent():
                        return
                    self._add_reviewed(sample, next(decoded))
            except DecalError as error:
                warn(f"{error} The rest of '{path.name}' is left out.")

    def _add_reviewed(self, sample: Sample, pixels: np.ndarray) -> None:
        if (size_wh := (pixels.shape[1], len(pixels))) != sample.size_wh:
            raise DecalError(
                "'{}' is {}x{}, but was searched at {}x{}.".format(
                    sample.path, *size_wh, *sample.size_wh
                )
            )
        judged = boxes_of(one for one in sample.annotations if one.review)
        smallest = box_size(judged).min(initial=math.inf)
        scale = min(1, max(_LONG_SIDE / max(size_wh), _JUDGED_SIZE / smallest))
        is_searched = time.monotonic() <= self._deadline and self._teacher is not None
        picture = self._add(pixels, scale, is_searched)
        picture.reviewed = [moved(one, scale) for one in sample.annotations]
        if not is_searched:
            picture.places = group_places(picture.reviewed, self._class_count)
            for place in picture.places:
                place.is_steady, place.weight = False, 0
        if sample.time is None:
            is_unlabelled = sample.path.resolve() in self._unlabelled
            picture.is_background_elsewhere = is_searched and is_unlabelled
            self._reviewed.add((sample.path.resolve(), sample.page))

    def _read_files(self, files: Sequence[Path]) -> None:
        seen: set[str] = set()
        others = 0
        for number, file in enumerate(files):
            if self._is_spent():
                break
            # Each file may take its share of what is left, so that one long one isn't all.
            left, now = len(files) - number, time.monotonic()
            most = max(4, (self._most - len(self.pictures)) // left)
            deadline = now + max(_LEAST_SECONDS_A_FILE, (self._deadline - now) / left)
            try:
                media = open_media(file)
                if (digest := fingerprint(file)) in seen:
                    continue
                seen.add(digest)
                if isinstance(media, Video):
                    self._read_video(media, most, deadline)
                else:
                    self._read_pages(media, file, most, deadline)
            except NotMediaError:
                others += 1
            except DecalError as error:
                warn(f"{error} It is left out.")
            else:
                if media.damage:
                    warn(media.damage.message)
        if others:
            warn(f"Passed over {plural(others, 'file')} of other kinds in --unlabelled.")

    def _read_pages(self, media: Media, file: Path, most: int, deadline: float) -> None:
        self.is_cut_short |= most < (media.count or 1)
        for frame in _some_pages(media, most):
            if (file.resolve(), frame.page) not in self._reviewed:
                scale = min(1, _LONG_SIDE / max(frame.size_wh))
                self._add(frame.pixels, scale).is_background_elsewhere = True
            if frame.page and (self._is_spent() or time.monotonic() > deadline):
                self.is_cut_short = True
                return

    def _read_video(self, video: Video, most: int, deadline: float) -> None:
        assert self._teacher is not None
        gap = float(np.clip((video.seconds or 0) / most, *_FRAME_GAP_SECONDS))
        tracks, due, last = Tracks(self._class_count), 0.0, len(self.pictures) + most
        frames = self._teacher.detector.stream(video, _TRACK_THRESHOLD, tracking=_TRACKING)
        with closing(frames):
            for tracked in frames:
                if not tracked.searched or (tracked.time or 0) < due:
                    continue
                is_full = len(self.pictures) >= last
                if due and (is_full or self._is_spent() or time.monotonic() > deadline):
                    self.is_cut_short = True
                    break
                due = (tracked.time or 0) + gap
                scale = min(1, _LONG_SIDE / max(tracked.size_wh))
                picture = self._add(tracked.image, scale)
                picture.is_background_elsewhere = True
                tracks.add(picture.places, tracked, scale)
        tracks.settle()

    def _add(self, pixels: np.ndarray, scale: float, is_searched: bool = True) -> Picture:
        pixels = resize(pixels, scaled_size_wh(pixels, scale))
        picture = Picture(self._folder / f"{len(self.pictures)}.jpg")
        picture.file.write_bytes(encode_jpeg(pixels, quality=97))
        if is_searched and self._teacher is not None:
            picture.places = self._teacher.places(pixels)
        self.pictures.append(picture)
        self._bar.update()
        return picture


def _some_pages(media: Media, most: int) -> Iterator[Frame]:
    """Up to `most` pages from all over a file. Only a PDF's can be had in a random order."""
    count = media.count or 1
    if not isinstance(media, Document):
        yield from islice(media.frames(), 0, None, math.ceil(count / most))
        return
    for index in Rng("pages").sample(range(count), min(most, count)):
        frame = next(media.frames(after=index), None)
        if frame is not None and frame.page == index + 1:
            yield frame
        else:
            warn(f"Cannot read page {index + 1} of {media.name}. It is left out.")
