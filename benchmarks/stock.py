"""Detectron2 as it comes, as a baseline for speed. Only time is measured."""

import time
import warnings
from pathlib import Path
from typing import Any

import timm
import torch
from detectron2.config import CfgNode, get_cfg
from detectron2.data import DatasetMapper, build_detection_train_loader, transforms
from detectron2.engine import DefaultPredictor, SimpleTrainer
from detectron2.modeling import build_model
from detectron2.modeling.poolers import ROIPooler
from detectron2.utils.events import EventStorage
from detectron2.utils.file_io import PathManager
from safetensors.torch import load_file

from decal.inference.model_folder import WEIGHTS
from train.config.detectron import read_config, zoo_configs
from train.config.settings import Sources
from train.data.splits import load_splits

WARM_UP_STEPS = 10


def tutorial_predictor() -> Any:
    """It finds nothing, and so runs no mask head: a real one is slower still."""
    PathManager.set_logging(False)
    cfg = get_cfg()
    cfg.merge_from_file(str(zoo_configs()["mask_rcnn_R_50_FPN_3x"]))
    cfg.MODEL.DEVICE, cfg.MODEL.WEIGHTS, cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = "cpu", "", 1.0
    predictor = DefaultPredictor(cfg)
    for name, tensor in predictor.model.state_dict().items():
        if name.endswith(("conv3.norm.weight", "stem.conv1.norm.weight")):
            tensor *= 0.01  # Keeps the activations in the range of a trained model's.
    return predictor


def _with_stock_layers(cfg: CfgNode, weights: Path) -> Any:
    """The same network, with timm's own layers and frozen BatchNorm, and torchvision's RoIAlign."""
    model = build_model(cfg)
    model.load_state_dict(load_file(weights))
    ours = model.backbone.bottom_up
    frozen = {name for name, weight in ours.named_parameters() if not weight.requires_grad}
    trunk: Any = timm.create_model(cfg.DECAL.BACKBONE, features_only=True, out_indices=(2, 3))
    trunk.blocks = trunk.blocks[: len(ours.blocks)]
    for name, layer in trunk.named_modules():  # The same function, with BatchNorm unfolded.
        if isinstance(layer, torch.nn.Conv2d):
            folded = ours.get_submodule(name)
            layer.weight.data = folded.weight.data.reshape_as(layer.weight)
        if isinstance(layer, torch.nn.Conv2d | torch.nn.BatchNorm2d) and layer.bias is not None:
            layer.bias.data = folded.bias.data
    for name, weight in trunk.named_parameters():
        weight.requires_grad_(name not in frozen and ".bn" not in f".{name}")
    model.backbone.bottom_up = trunk
    for name, stride in (("box_pooler", 8), ("mask_pooler", 8), ("pixel_pooler", 1)):
        side = getattr(model.roi_heads, name).output_size
        setattr(model.roi_heads, name, ROIPooler(side, [1 / stride], 1, "ROIAlignV2"))
    model.roi_heads.box_head[0].__class__ = torch.nn.Conv2d
    return model.to(cfg.MODEL.DEVICE)


def training_rate(
    model_folder: Path, data: Path, device: str, steps: int, few_masks: bool
) -> float:
    """Images a second for a Decal model's config, under the stock trainer, loader and layers.

    Detectron2 learns a mask on every foreground RoI. `few_masks` lends it Decal's sampling.
    """
    PathManager.set_logging(False)
    cfg = read_config(model_folder / "config.yaml")
    cfg.MODEL.DEVICE, cfg.DATALOADER.NUM_WORKERS = device, get_cfg().DATALOADER.NUM_WORKERS
    if not few_masks:
        cfg.DECAL.MASKS_PER_IMAGE = cfg.MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE
    (records,) = load_splits(Sources([data])).train.values()
    crop = transforms.RandomCrop("absolute", (cfg.DECAL.CROP, cfg.DECAL.CROP))
    mapper = DatasetMapper(cfg, is_train=True, augmentations=[crop], instance_mask_format="polygon")
    with warnings.catch_warnings(action="ignore"):  # It has more workers than there are cores.
        loader = build_detection_train_loader(cfg, dataset=records, mapper=mapper)
    model = _with_stock_layers(cfg, model_folder / WEIGHTS)
    trainer = SimpleTrainer(
        model, loader, torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-4)
    )
    with EventStorage(), warnings.catch_warnings(action="ignore"):
        for step in range(WARM_UP_STEPS + steps):
            if step == WARM_UP_STEPS:
                began = time.perf_counter()
            trainer.run_step()
    return steps * cfg.SOLVER.IMS_PER_BATCH / (time.perf_counter() - began)
