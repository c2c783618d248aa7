"""`Detector`: a trained model, ready to search images."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, overload

import numpy as np

from decal.imaging.images import IMAGE_SUFFIXES, ImageLike, open_image
from decal.inference.detections import Detections
from decal.inference.model_folder import ModelInfo
from decal.inference.networks.candidates import Network
from decal.inference.networks.loading import open_model
from decal.inference.search import Search
from decal.results.folder import RESULTS_MARK
from decal.utils.console import warn
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, existing, find_files


class Detector:
    def __init__(self, network: Network, info: ModelInfo, folder: Path) -> None:
        self.network = network
        self.info = info
        self.names = info.names
        self.threshold = info.threshold
        self.folder = folder

    @classmethod
    def load(cls, model: "PathLike | Detector | None" = None, device: str = "auto") -> "Detector":
        """Load a model's folder or an ONNX file, by default the newest in `runs/`."""
        if isinstance(model, Detector):
            return model
        return cls(*open_model(model, device))

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return f"Detector('{self.folder}', {len(self.names)} classes, threshold {self.threshold})"

    @overload
    def predict(self, source: list[Any], threshold: float | None = None) -> list[Detections]: ...
    @overload
    def predict(self, source: ImageLike, threshold: float | None = None) -> Detections: ...
    def predict(self, source: Any, threshold: float | None = None) -> Detections | list[Detections]:
        """Search a file, a PIL image or an RGB array. A folder or a list gives a list."""
        if isinstance(source, list | tuple) or _is_folder(source):
            return list(self.predict_each(source, threshold))
        threshold = self._checked(threshold)
        path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
        return replace(self.detect(open_image(path or source), threshold), source=path)

    def predict_each(self, sources: Any, threshold: float | None = None) -> Iterator[Detections]:
        """Search files, folders and images one by one. Unreadable files are named and skipped."""
        threshold = self._checked(threshold)
        for source in list_inputs(sources):
            try:
                yield self.predict(source, threshold)
            except DecalError as error:
                if not isinstance(source, Path):
                    raise
                warn(f"{error} It is left out.")

    def proposals(self, source: ImageLike, count: int = 30) -> Detections:
        """The RPN's best boxes over all scales, before any class is given to them."""
        search = self.search(open_image(source), masks_from=None)
        if (proposals := search.proposals()) is None:
            raise DecalError(
                f"'{self.folder}' shows no proposals: that takes the folder of an R-CNN or an RPN."
            )
        return proposals[:count]

    def _checked(self, threshold: float | None) -> float:
        threshold = self.threshold if threshold is None else threshold
        check_number("--threshold", threshold, 0, 1)
        return threshold

    def detect(self, image: np.ndarray, threshold: float) -> Detections:
        """Search RGB uint8 pixels at every scale."""
        return self.search(image, masks_from=threshold).detections(threshold)

    def search(self, image: np.ndarray, masks_from: float | None) -> Search:
        """Run the network. Masks can be had for scores of `masks_from` and up; None gives none."""
        return Search(self.network, self.info, image, masks_from)


def _is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()


def list_inputs(sources: Any, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Any]:
    """Replace each folder with its images, less the pictures that an earlier prediction drew."""
    inputs: list[Any] = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if isinstance(source, str | os.PathLike):
            files = find_files(existing(source, "Input"), suffixes, skip=RESULTS_MARK)
            if not files:
                raise DecalError(f"'{source}' holds no images.")
            inputs += files
        else:
            inputs.append(source)
    return inputs
