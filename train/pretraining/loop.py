"""`pretrain`: the training loop of the base, on a stream of scenes that never repeats."""

import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.structures import Boxes, Instances, PolygonMasks
from detectron2.utils.events import EventStorage
from safetensors.torch import load_file, save

from decal.imaging.boxes import box_size
from decal.inference.fitting.classifier import Scene
from decal.inference.model_folder import CHECKPOINT, CONFIG, WEIGHTS, ModelInfo
from decal.utils.console import progress, say
from decal.utils.errors import check_number
from decal.utils.files import PathLike, write_file
from decal.utils.outputs import run_folder
from train.config.derive import set_backbone
from train.config.detectron import defaults, light_config, merge
from train.engine.optimizer import Optimizer
from train.engine.precision import mixed_precision
from train.modeling.backend import store_graphs
from train.modeling.network import build_network, image_tensor
from train.modeling.weights import load_pretrained_trunk
from train.pretraining.oim import DesignTable, OIMOutputLayers

_BATCH = 8
_SAVE_EVERY = 250
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.6
_MOST_GRADIENT = 10.0
_WHILE_PRETRAINING = {
    "DECAL.MASKS_PER_IMAGE": 1,
    "DECAL.BACKBONE_LR": 0.004,
    "SOLVER.BASE_LR": 0.0012,
    "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 32,
    "MODEL.ROI_HEADS.POSITIVE_FRACTION": 0.6,
    "MODEL.ROI_HEADS.IOU_THRESHOLDS": [0.5],
    "MODEL.ROI_HEADS.IOU_LABELS": [0, 1],
    "MODEL.RPN.PRE_NMS_TOPK_TRAIN": 200,
    "MODEL.RPN.POST_NMS_TOPK_TRAIN": 48,
}
"""Changes to the config that is stored with the base, which is the one to fine-tune with."""


def pretrain(
    scenes_from: Callable[[int], Iterator[Scene]],
    current_designs: int,
    out: PathLike,
    iterations: int = 13_000,
) -> Path:
    """Train a base on a CPU, or go on with the unfinished one in `out`. Return its folder.

    Args:
        scenes_from: Gives the scenes from a number on. A label's `class_index` numbers its design.
        current_designs: How many designs the scenes show by turns, before later ones replace them.
        out: A new folder, or that of an unfinished run.
        iterations: The total number of steps.
    """
    check_number("--iterations", iterations, 1, whole=True)
    stored = _base_config()
    cfg = stored.clone()
    rows = 2 * current_designs  # Designs that have just left stay in the table, as negatives.
    merge(cfg, _WHILE_PRETRAINING | {"MODEL.ROI_HEADS.NUM_CLASSES": rows})
    torch.manual_seed(0)
    model: Any = build_network(cfg)
    load_pretrained_trunk(cfg, model)
    model.roi_heads.box_predictor = OIMOutputLayers(model.roi_heads.box_predictor, rows)

    resume = (Path(out).expanduser() / CHECKPOINT).exists()
    with run_folder(out, "pretrain", resume=resume) as folder:
        _train(cfg, model.train(), scenes_from, iterations, folder / CHECKPOINT)
        weights = {name: one for name, one in model.state_dict().items() if ".table." not in name}
        write_file(folder / WEIGHTS, _encoded(weights))
        write_file(folder / CONFIG, stored.dump())
        band = cfg.DECAL.SIZE_BAND
        ModelInfo(names=["mark"], threshold=0.5, size_band=band, steps=iterations).write(folder)
        store_graphs(folder)
        (folder / CHECKPOINT).unlink()
    say(f"The base is in '{folder}'.")
    return folder


def _base_config() -> CfgNode:
    cfg = light_config("cpu")
    merge(cfg, defaults("base") | {"MODEL.DEVICE": "cpu", "MODEL.ROI_HEADS.NUM_CLASSES": 1})
    set_backbone(cfg, cfg.DECAL.BACKBONE)
    return cfg


def _train(
    cfg: CfgNode,
    model: Any,
    scenes_from: Callable[[int], Iterator[Scene]],
    iterations: int,
    checkpoint: Path,
) -> None:
    optimizer, done = Optimizer(cfg, model), torch.tensor(0)
    state = model.state_dict() | optimizer.tensors() | {"step": done}
    for name, tensor in load_file(checkpoint).items() if checkpoint.exists() else ():
        state[name].copy_(tensor)
    table, first = model.roi_heads.box_predictor.table, int(done)
    scenes = scenes_from(first * _BATCH)
    bar = progress(range(first, iterations), initial=first, total=iterations, unit="step")
    with EventStorage(), warnings.catch_warnings(action="ignore"):
        for step in bar:
            batch = [_inputs(scene, cfg, table) for scene in islice(scenes, _BATCH)]
            optimizer.zero_grad()
            with mixed_precision(model):
                loss = torch.stack(list(model(batch).values())).sum()
            loss.backward()
            norm = torch.nn.utils.clip_grad_norm_(model.parameters(), _MOST_GRADIENT, foreach=True)
            if norm.isfinite():
                rise, fall = (step + 1) / _WARM_UP_STEPS, (1 - step / iterations) / _DECAY_SHARE
                optimizer.lr_multiplier = min(1, rise, fall)
                optimizer.step()
            bar.set_postfix_str(f"loss {loss.item():.2f}", refresh=False)
            done += 1
            if step % _SAVE_EVERY == 0:
                write_file(checkpoint, _encoded(state))


def _inputs(scene: Scene, cfg: CfgNode, table: DesignTable) -> dict[str, Any]:
    image, labels = scene
    labels = [label for label in labels if box_size(label.box_xyxy) >= cfg.DECAL.SIZE_BAND[0] / 2]
    instances = Instances(image.shape[:2])
    instances.gt_boxes = Boxes(torch.tensor([label.box_xyxy for label in labels]).reshape(-1, 4))
    instances.gt_classes = table.enrol(torch.tensor([label.class_index for label in labels]).long())
    instances.gt_masks = PolygonMasks([[ring.ravel() for ring in one.polygons] for one in labels])
    return {"image": image_tensor(image, cfg), "instances": instances}


def _encoded(tensors: dict[str, torch.Tensor]) -> bytes:
    return save({name: tensor.contiguous() for name, tensor in tensors.items()})
