"""A quick score during training, on fixed mosaics of the validation images."""

from itertools import islice
from pathlib import Path

from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from torch import nn

from decal.data.dataset import Annotation, Sample
from train.config.detectron import output_names
from train.data.loader import stream_mosaics
from train.evaluation.metrics import Scores, average_precision
from train.modeling.network import TorchNetwork

_MOSAICS = 20


class Validator:
    """Scores the live weights when it is called.

    Args:
        cfg: The run's config. Its `DATASETS.TEST` are registered.
        model: The model in training.
        names: The classes of the data.
        label: What messages call these scores.
    """

    def __init__(self, cfg: CfgNode, model: nn.Module, names: list[str], label: str) -> None:
        self.label = label
        self._network = TorchNetwork(cfg, model)
        self._names = output_names(cfg, names)
        self._mosaics = list(islice(stream_mosaics(cfg, cfg.DATASETS.TEST, "validation"), _MOSAICS))
        labelled = sum(
            len(r["annotations"]) for n in cfg.DATASETS.TEST for r in DatasetCatalog.get(n)
        )
        shown = sum(len(mosaic.classes) for mosaic in self._mosaics)
        self.noise = 30 / max(4, min(labelled, shown)) ** 0.5
        """The points of AP by which two equally good models can differ, on so few objects."""

    def __call__(self) -> Scores:
        self._network.model.eval()
        try:
            return self._score()
        finally:
            self._network.model.train()

    def _score(self) -> Scores:
        truth, found = [], []
        for mosaic in self._mosaics:
            classes = mosaic.classes if len(self._names) > 1 else [0] * len(mosaic.classes)
            labels = zip(classes, mosaic.boxes_xyxy, strict=True)
            annotations = [Annotation(index, box) for index, box in labels]
            truth.append(Sample(Path(), mosaic.pixels.shape[:2], annotations))
            seen = self._network(mosaic.pixels)
            rows = zip(
                seen.class_indices.tolist(), seen.boxes_xyxy, seen.scores.tolist(), strict=True
            )
            found.append([Annotation(index, tuple(box), score=score) for index, box, score in rows])
        return average_precision(truth, found, self._names)
