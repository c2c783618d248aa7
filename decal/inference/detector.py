"""`Detector`: a trained model, ready to search photos, pages and video."""

import io
import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import numpy as np
from PIL import Image

from decal.data.class_names import select_names
from decal.imaging.images import ImageLike, open_image
from decal.imaging.media import open_media
from decal.imaging.media.frames import Media, NotMediaError
from decal.imaging.media.video import Video
from decal.inference.detections import Detections
from decal.inference.inputs import input_files, is_collection, is_path
from decal.inference.model_folder import ModelInfo
from decal.inference.networks.candidates import Network
from decal.inference.networks.loading import open_model
from decal.inference.search import Search
from decal.inference.tracking import FAINTEST_SHARE, Tracking, track_video
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, existing
from decal.utils.stages import import_stage

Classes = str | Sequence[str] | None


class Detector:
    """A model that finds its classes in images, PDFs and video. Threads may share one.

    Attributes:
        names: Its classes.
        threshold: The score from which detections are reported, unless a call gives another.
        folder: The folder or file that it came from.

    Example:
        `Detector.load("runs/001").predict("street.jpg").names`
    """

    def __init__(self, network: Network, info: ModelInfo, folder: Path) -> None:
        self.network = network
        self.info = info
        self.names = info.names
        self.threshold = info.threshold
        self.folder = folder

    @classmethod
    def load(cls, model: "PathLike | Detector | None" = None, device: str = "auto") -> "Detector":
        """Load a model.

        Args:
            model: A model's folder or an ONNX file, by default the newest in `runs/`.
            device: `auto`, `cpu`, `cuda` or `cuda:N`.
        """
        if isinstance(model, Detector):
            return model
        return cls(*open_model(model, device))

    @classmethod
    def from_artwork(
        cls, artwork: PathLike | Sequence[PathLike], *, recipe: Any = "logos", minutes: float = 0
    ) -> "Detector":
        """Fit the classes of some artwork on the pretrained base, in seconds and without torch.

        The model is saved in `runs/`, and is used again while the artwork is unchanged.

        Args:
            artwork: A file, a folder or a list of them. Each file or subfolder is a class.
            recipe: How the artwork may look: a preset's name, a TOML file or a dictionary.
            minutes: Train for this long as well, which needs Detectron2.

        Example:
            `Detector.from_artwork("my_logos").predict("street.jpg")`
        """
        models = import_stage("decal.commands.artwork_models")
        return cls.load(models.model_from_artwork(artwork, recipe, minutes))

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        classes = plural(len(self.names), "class")
        return f"Detector('{self.folder}', {classes}, threshold {self.threshold})"

    @overload
    def predict(
        self, source: list[Any], threshold: float | None = None, **options: Any
    ) -> list[Detections]: ...
    @overload
    def predict(
        self, source: np.ndarray | Image.Image, threshold: float | None = None, **options: Any
    ) -> Detections: ...
    @overload
    def predict(self, source: Any, threshold: float | None = None, **options: Any) -> Any: ...
    def predict(self, source: Any, threshold: float | None = None, **options: Any) -> Any:
        """Search one source. The arguments are those of `predict_each`.

        Returns:
            `Detections` for one image. A list of them for a folder, a list, a generator, a PDF, a
            video or an image of several frames; each holds its pixels.
        """
        if is_collection(source) or (is_path(source) and existing(source, "Input").is_dir()):
            return list(self.predict_each(source, threshold, **options))
        found = list(self._search_one(source, threshold, **options))
        return found[0] if found[0].page is None and found[0].time is None else found

    def predict_each(
        self,
        sources: Any,
        threshold: float | None = None,
        *,
        classes: Classes = None,
        fps: float = 5,
    ) -> Iterator[Detections]:
        """Yield the detections of each photo, page and searched frame of video, one by one.

        Files that can't be read are named and passed over.

        Args:
            sources: A file, a folder, a file's bytes, an open binary file, a PIL image, an RGB
                array of (height, width, 3), or a list or generator of those.
            threshold: The lowest score to report, from 0 to 1. By default the model's.
            classes: Report only these.
            fps: How many frames of a video to search a second.

        Example:
            for found in detector.predict_each(["photos", "report.pdf"], classes="dhl"):
                print(found.source, found.page, found.boxes_xyxy)
        """
        threshold, classes = self.checked_threshold(threshold), select_names(self.names, classes)
        Tracking(fps)  # It refuses a bad `fps` before any file is searched.
        for source in sources if is_collection(sources) else [sources]:
            if not is_path(source):
                yield from self._search_one(source, threshold, classes=classes, fps=fps)
                continue
            others = 0
            for path in input_files(source):
                try:
                    yield from self._search_one(path, threshold, classes=classes, fps=fps)
                except DecalError as error:
                    if isinstance(error, NotMediaError) and path != Path(source).expanduser():
                        others += 1
                    else:
                        warn(f"{error} It is left out.")
            if others:
                warn(f"Passed over {plural(others, 'file')} of other kinds in '{source}'.")

    def _search_one(
        self, source: Any, threshold: float | None, *, classes: Classes = None, fps: float = 5
    ) -> Iterator[Detections]:
        if is_path(source):
            media = open_media(Path(source).expanduser())
        elif isinstance(source, bytes | bytearray | memoryview):
            media = open_media(bytes(source))
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            if hasattr(source, "seekable") and source.seekable():
                source.seek(0)
            media = open_media(source.read())
        else:
            found = self.detect(open_image(source), self.checked_threshold(threshold))
            yield found[select_names(self.names, classes)]
            return
        frames = self.stream(media, threshold, classes=classes, tracking=Tracking(fps))
        yield from (found for found in frames if found.searched)
        if media.damage:
            warn(media.damage.message)

    def stream(
        self,
        media: Media,
        threshold: float | None = None,
        *,
        classes: Classes = None,
        tracking: Tracking | None = None,
        after: int = 0,
        exhaustive: bool = False,
    ) -> Generator[Detections, None, None]:
        """Yield the detections of every frame of one input. `predict` and `redact` read this.

        Args:
            media: From `open_media`. Its `damage` is known afterwards.
            threshold: The lowest score to report. By default the model's.
            classes: Report only these.
            tracking: How to search a video. Frames between the searched ones get followed boxes.
            after: How many pages to pass over.
            exhaustive: Take twice as long, to find a few more of the small, faint marks.
        """
        threshold, names = self.checked_threshold(threshold), select_names(self.names, classes)
        if not isinstance(media, Video):
            for frame in media.frames(after):
                found = self.detect(frame.pixels, threshold, exhaustive)
                yield replace(found[names], picture=frame)
            return

        def search(pixels: np.ndarray, finest: float | None) -> Detections:
            faintest = FAINTEST_SHARE * threshold
            return self.search(pixels, faintest, finest, exhaustive).detections(faintest)

        # The other classes are tracked too, so that a look-alike isn't taken for a chosen one.
        band, tracking = self.info.size_band, tracking or Tracking()
        with closing(track_video(media, search, self.names, band, threshold, tracking)) as frames:
            yield from (found[names] for found in frames)

    def proposals(self, source: ImageLike, count: int = 30) -> Detections:
        """The RPN's best `count` boxes in an image, before any class is given to them."""
        search = self.search(open_image(source), masks_from=None)
        if (proposals := search.proposals()) is None:
            raise DecalError(
                f"'{self.folder}' shows no proposals: that takes the folder of an R-CNN or an RPN."
            )
        return proposals[:count]

    def checked_threshold(self, threshold: float | None) -> float:
        """`threshold` if it is from 0 to 1, or the model's own for None."""
        threshold = self.threshold if threshold is None else threshold
        check_number("--threshold", threshold, 0, 1)
        return threshold

    def detect(self, image: np.ndarray, threshold: float, exhaustive: bool = False) -> Detections:
        """Search one image at every scale.

        Args:
            image: RGB uint8 (height, width, 3).
            threshold: The lowest score to report, from 0 to 1.
            exhaustive: As for `stream`.
        """
        return self.search(image, threshold, exhaustive=exhaustive).detections(threshold)

    def search(
        self,
        image: np.ndarray,
        masks_from: float | None,
        finest: float | None = None,
        exhaustive: bool = False,
    ) -> Search:
        """Run the network on RGB uint8 pixels. The arguments are those of `Search`."""
        return Search(self.network, self.info, image, masks_from, finest, exhaustive)
