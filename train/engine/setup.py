"""From options and data to a config and a model with its starting weights."""

from itertools import islice
from pathlib import Path

import numpy as np
import timm
import torch
from detectron2.config import CfgNode
from torch import nn

from decal.imaging.images import open_image
from decal.inference import model_folder
from decal.utils.console import say
from decal.utils.errors import DecalError
from train.config import detectron
from train.config.settings import Options
from train.data.loader import stream_mosaics
from train.data.splits import Splits
from train.evaluation.object_stats import Ranges, measure, usual_ranges
from train.modeling import weights
from train.modeling.anchors import anchor_shapes, best_possible_recall, fit_anchors, set_anchors
from train.modeling.backbone import check_backbone
from train.modeling.network import build_network

_ANCHOR_MOSAICS = 60
_TRAIT_IMAGES = 50
_PACE_WHEN_CONTINUING = 0.3


def assemble(options: Options, splits: Splits, device: str) -> tuple[CfgNode, nn.Module]:
    earlier = _earlier_model(options)
    if earlier:
        cfg = detectron.read_config(earlier / model_folder.CONFIG)
        cfg.DECAL.PACE = _PACE_WHEN_CONTINUING
        if options.arch != "mask_rcnn" and not detectron.is_architecture(cfg, options.arch):
            raise DecalError(f"'{earlier}' is not {options.arch}. Leave out --arch or --weights.")
    elif options.zoo:
        cfg = detectron.zoo_config(options.zoo)
    else:
        cfg = detectron.light_config(device, options.arch)
    cfg.SEED, cfg.MODEL.DEVICE = options.seed, device
    cfg.DATASETS.TRAIN, cfg.DATASETS.TEST = tuple(splits.train), tuple(splits.val)
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(detectron.output_names(cfg, splits.names))
    if cfg.MODEL.MASK_ON and not splits.has_masks:
        say("The data has boxes alone: training without the mask head.")
    cfg.MODEL.MASK_ON &= splits.has_masks and options.arch == "mask_rcnn"
    if options.backbone:
        cfg.DECAL.BACKBONE = options.backbone
    detectron.merge(cfg, options.settings)
    detectron.check_ranges(cfg)
    if not cfg.DECAL.ZOO:
        _match_input_to_backbone(cfg)

    mosaics = islice(stream_mosaics(cfg, cfg.DATASETS.TRAIN, "anchors"), _ANCHOR_MOSAICS)
    boxes = np.reshape([box for mosaic in mosaics for box in mosaic.boxes_xyxy], (-1, 4))
    if not len(boxes):
        raise DecalError("The labelled objects are too few, small or thin to train on.")
    boxes_wh = boxes[:, 2:] - boxes[:, :2]
    if given := options.anchors_wh():
        set_anchors(cfg, np.array(given))
    elif not earlier:
        fit_anchors(cfg, boxes_wh)
        detectron.merge(cfg, options.settings)  # Sizes and ratios that were given by hand win.
    shapes = dict.fromkeys(f"{width:.0f}x{height:.0f}" for width, height in anchor_shapes(cfg))
    say(
        f"Anchors {' '.join(shapes)}: "
        f"best possible recall {best_possible_recall(cfg, boxes_wh):.3f}."
    )

    torch.manual_seed(options.seed)
    model = build_network(cfg)
    if earlier:
        weights.load_earlier_model(model, earlier, splits.names)
    elif options.weights or cfg.DECAL.ZOO:
        path = Path(options.weights or weights.download_zoo_weights(cfg.DECAL.ZOO)).expanduser()
        weights.load_matching(model, weights.read_weights(path), path)
    else:
        weights.load_pretrained_trunk(cfg, model)
    return cfg, model


def measure_traits(splits: Splits) -> Ranges:
    """How the training objects look, from a sample of the largest set."""
    records, objects = max(splits.train.values(), key=len), []
    for record in [record for record in records if record["annotations"]][:_TRAIT_IMAGES]:
        try:
            image = open_image(record["file_name"], enough=480)
        except DecalError:
            continue  # The loader names it.
        scale = image.shape[1] / record["width"]
        for label in record["annotations"]:
            traits = measure(image, tuple(np.multiply(label["bbox"], scale)))
            objects.append(traits | {"size": traits["size"] / scale})
    return usual_ranges(objects)


def _earlier_model(options: Options) -> Path | None:
    """The folder of the Decal model that `--weights` names, if it names one."""
    if options.weights is None:
        return None
    path = Path(options.weights).expanduser()
    if not (
        path.is_dir() or (path.name == model_folder.WEIGHTS and model_folder.is_model(path.parent))
    ):
        return None
    return model_folder.find_model(path)


def _match_input_to_backbone(cfg: CfgNode) -> None:
    name = cfg.DECAL.BACKBONE
    check_backbone(name)
    try:
        pretrained = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError as error:
        raise DecalError(f"Unknown --backbone '{name}': {error}") from None
    assert pretrained is not None
    cfg.MODEL.PIXEL_MEAN = [255 * value for value in pretrained.mean]
    cfg.MODEL.PIXEL_STD = [255 * value for value in pretrained.std]
