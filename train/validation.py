"""A quick score during training, on fixed mosaics of the validation images."""

from itertools import islice
from pathlib import Path

from detectron2.config import CfgNode
from torch import nn

from synth.dataset import Annotation, Sample
from train.loader import stream_mosaics
from train.metrics import Scores, average_precision
from train.network import TorchNetwork

_MOSAICS = 20


class Validator:
    def __init__(self, cfg: CfgNode, model: nn.Module, names: list[str]) -> None:
        self._network = TorchNetwork(cfg, model)
        self._names = names
        self._mosaics = list(islice(stream_mosaics(cfg, cfg.DATASETS.TEST, "validation"), _MOSAICS))

    def __call__(self) -> Scores:
        truth, found = [], []
        self._network.model.eval()
        for mosaic in self._mosaics:
            labels = zip(mosaic.classes, mosaic.boxes_xyxy, strict=True)
            annotations = [Annotation(int(index), tuple(box)) for index, box in labels]
            truth.append(Sample(Path(), mosaic.pixels.shape[:2], annotations))
            seen = self._network(mosaic.pixels)
            rows = zip(
                seen.class_indices.tolist(), seen.boxes_xyxy, seen.scores.tolist(), strict=True
            )
            found.append([Annotation(index, tuple(box), score=score) for index, box, score in rows])
        self._network.model.train()
        return average_precision(truth, found, self._names)
