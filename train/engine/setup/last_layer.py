"""Fits the rows of new classes in an R-CNN's last layer, before training begins."""

from itertools import islice
from pathlib import Path

import torch
from detectron2.config import CfgNode
from torch import nn

from decal.data.dataset import Annotation
from decal.inference.fitting.classifier import examples_in, fit_classifier
from decal.inference.networks.graphs import CLASSIFIER, read_graphs
from decal.inference.networks.rcnn import RcnnNetwork
from decal.utils.parallel import map_in_threads
from train.data.loader import stream_mosaics

_FEWEST_MOSAICS, _MOSAICS_PER_CLASS = 80, 2


def fit_last_layer(cfg: CfgNode, model: nn.Module, origin: Path, rows: list[int]) -> None:
    """Set some `rows` of the last layer by logistic regression on training mosaics.

    Nothing changes where `origin` has no embeddings of the right width to fit on.

    Args:
        cfg: The run's config, with its data sets registered.
        model: Has the weights of `origin`.
        origin: A model's folder, whose graphs give the embeddings.
        rows: Class indices. The number of classes stands for the background.
    """
    graphs = read_graphs(origin)
    if graphs is None or graphs.classifier is None:
        return
    layer = model.get_submodule(CLASSIFIER)
    assert isinstance(layer, nn.Linear)
    if layer.in_features != graphs.classifier.weight.shape[1]:
        return
    classes = cfg.MODEL.ROI_HEADS.NUM_CLASSES
    count = max(_FEWEST_MOSAICS, _MOSAICS_PER_CLASS * classes)
    scenes = (
        (
            one.pixels,
            [Annotation(c, box) for c, box in zip(one.classes, one.boxes_xyxy, strict=True)],
        )
        for one in islice(stream_mosaics(cfg, cfg.DATASETS.TRAIN, "fitting"), count)
    )
    network = RcnnNetwork(graphs)
    calls = ((network, scene, classes, count) for scene in scenes)
    fitted = fit_classifier(map_in_threads(examples_in, calls, network.prepare()), classes)
    with torch.no_grad():
        for own, array in ((layer.weight, fitted.weight), (layer.bias, fitted.bias)):
            # A softmax reads only differences: each row keeps its offset from the background's.
            values = torch.from_numpy(array).to(own.device)
            own[rows] = values[rows] - values[-1] + own[-1]
