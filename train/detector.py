"""`Detector`: a trained model, ready to search images."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, overload

import numpy as np

from synth.console import warn
from synth.errors import DecalError, check_number
from synth.files import PathLike, existing, find_files
from synth.images import IMAGE_SUFFIXES, ImageLike, open_image
from train.detections import Detections
from train.merge import merge_scales
from train.onnx_model import OnnxNetwork
from train.pyramid import Candidates, Network, Sighting, choose_scales, search
from train.requirements import pick_device, require_detectron2
from train.results import RESULTS_MARK
from train.runs import Card, find_model

_TILES_HELD = 12
"""How many tiles may keep their features, in case their masks are wanted."""


class Detector:
    def __init__(self, network: Network, card: Card, folder: Path) -> None:
        self.network = network
        self.card = card
        self.names = card.names
        self.threshold = card.threshold
        self.folder = folder

    @classmethod
    def load(cls, model: "PathLike | Detector | None" = None, device: str = "auto") -> "Detector":
        """Load a model's folder or an ONNX file, by default the newest in `runs/`."""
        if isinstance(model, Detector):
            return model
        if model is not None and Path(model).suffix.lower() == ".onnx":
            exported = OnnxNetwork(path := existing(model, "Model"))
            return cls(exported, exported.card, path)
        require_detectron2()
        folder = find_model(model)
        card = Card.read(folder)
        from train.network import TorchNetwork

        network = TorchNetwork.load(folder, pick_device(device))
        if len(card.names) != network.cfg.MODEL.ROI_HEADS.NUM_CLASSES:
            raise DecalError(
                f"The model in '{folder}' is damaged: its names and classes differ in number."
            )
        return cls(network, card, folder)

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
        return self.detect(open_image(path or source), threshold, source=path)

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
        if not (propose := getattr(self.network, "proposals", None)):
            raise DecalError("An ONNX model does not show its proposals. Load the model's folder.")
        card = self.card.model_copy(update={"names": ["proposal"]})
        return Detector(propose, card, self.folder).predict(source, threshold=0)[:count]

    def _checked(self, threshold: float | None) -> float:
        threshold = self.threshold if threshold is None else threshold
        check_number("--threshold", threshold, 0, 1)
        return threshold

    def detect(
        self, image: np.ndarray, threshold: float, *, masks: bool = True, source: Path | None = None
    ) -> Detections:
        """Search RGB uint8 pixels at every scale."""
        scales = choose_scales((image.shape[1], len(image)), self.card.size_band)
        sightings: list[Sighting] = []
        for sighting in search(self.network, image, scales, self.card.size_band):
            sightings.append(sighting)
            if len(sightings) > _TILES_HELD:
                _release(sightings[-1 - _TILES_HELD].candidates, threshold if masks else np.inf)
        tile = np.repeat(np.arange(len(sightings)), [len(one.rows) for one in sightings])
        rows = np.concatenate([one.rows for one in sightings])
        classes = np.concatenate([one.candidates.class_indices[one.rows] for one in sightings])
        merged = merge_scales(
            np.concatenate([one.boxes_xyxy for one in sightings]),
            np.concatenate([one.candidates.scores[one.rows] for one in sightings]),
            classes,
            np.array([one.level for one in sightings])[tile],
            scales,
            self.card.size_band,
        )
        kept = merged.scores >= threshold
        leaders = merged.leaders[kept]
        box_masks = None
        if masks and sightings[-1].candidates.masks:
            box_masks = _masks(sightings, tile[leaders], rows[leaders])
        return Detections(
            image,
            self.names,
            merged.boxes_xyxy[kept],
            merged.scores[kept],
            classes[leaders],
            box_masks,
            source,
        )


def _release(candidates: Candidates, threshold: float) -> None:
    """Compute the masks that could be wanted now, so that the tile's features can be freed."""
    if candidates.masks:
        wanted = np.flatnonzero(candidates.scores >= threshold)
        masks = dict(zip(wanted, candidates.masks(wanted) if len(wanted) else [], strict=True))
        candidates.masks = lambda rows: np.stack([masks[row] for row in rows])


def _masks(sightings: list[Sighting], tiles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    masks: dict[int, np.ndarray] = {}
    for tile in np.unique(tiles):
        compute, positions = sightings[tile].candidates.masks, np.flatnonzero(tiles == tile)
        assert compute is not None
        masks.update(zip(positions, compute(rows[positions]), strict=True))
    return (
        np.stack([masks[k] for k in range(len(rows))]) if masks else np.zeros((0, 1, 1), np.uint8)
    )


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
