"""Whole runs, and what is refused before one starts."""

import json
import time
from pathlib import Path

import pytest
from detectron2.modeling import GeneralizedRCNN, StandardROIHeads
from detectron2.modeling.proposal_generator import RPN
from runs import prepared_trainer, train_briefly
from support import (
    TINY,
    draw_photo,
    read_json,
    visible_files,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from synth import generate_dataset
from train import DecalError, Detector, evaluate_detector
from train.config.detectron import light_config
from train.engine import finish
from train.engine.hooks.validation import Validator
from train.engine.setup import new_run
from train.engine.trainer import Trainer
from train.evaluation.metrics import Scores

pytestmark = pytest.mark.slow


def test_the_model_really_learns(project, detector):
    result = evaluate_detector(project / "fresh", detector, "scores")
    assert result.boxes.ap50 > 85
    assert result.masks.ap50 > 80


def test_it_is_detectron2s_mask_rcnn_and_leaves_its_logs(detector):
    model = detector.network.model
    assert isinstance(model, GeneralizedRCNN)
    assert isinstance(model.proposal_generator, RPN)
    assert isinstance(model.roi_heads, StandardROIHeads)
    events = EventAccumulator(str(detector.folder / "tensorboard")).Reload()
    losses = [event.value for event in events.Scalars("total_loss")]
    assert losses[-1] < 0.85 * losses[0]  # It starts low, from the base and fitted classes.
    assert events.Scalars("val_AP")
    assert not (detector.folder / "checkpoint.safetensors").exists()


def test_boxes_alone_train_without_masks_and_no_model_is_replaced(small_data):
    coco = read_json(small_data / "annotations.json")
    for annotation in coco["annotations"]:
        del annotation["segmentation"]
    for image in coco["images"]:
        image["file_name"] = str(small_data / image["file_name"])
    Path("boxes.json").write_text(json.dumps(coco))
    detector = train_briefly("boxes.json")
    assert detector.predict(draw_photo(), threshold=0).masks is None
    before = visible_files("runs/001")
    with pytest.raises(DecalError, match="already holds files"):
        train_briefly(small_data, out="runs/001")
    assert train_briefly(["boxes.json", small_data]).folder == Path("runs/002")
    assert visible_files("runs/001") == before
    assert Detector.load().folder == Path("runs/002")


def test_a_damaged_image_is_named_once_and_left_out(capsys):
    dataset = generate_dataset(limit=3, size=256)
    damaged = dataset.samples[1].path
    damaged.write_bytes(damaged.read_bytes()[:2000])
    assert train_briefly(dataset).names == dataset.names
    assert capsys.readouterr().err.count(damaged.name) == 1


def test_early_stopping_keeps_the_best_weights(small_data, monkeypatch):
    scores = iter([20, 50, 30, 10])
    monkeypatch.setattr(Validator, "__call__", lambda _: Scores(next(scores), 0, {}))
    train_briefly(small_data, iterations=90, patience=2)
    assert read_json("runs/001/model.json")["steps"] == 30
    assert not Path("runs/001/checkpoint.safetensors").exists()


def test_a_run_by_minutes_uses_them_and_ends_within_them(small_data, monkeypatch):
    """On a clock that only starting, steps, validation and finishing move."""
    now = 0.0

    def costs(owner, name, seconds):
        original = getattr(owner, name)

        def slowly(*arguments):
            nonlocal now
            now += seconds
            return original(*arguments)

        monkeypatch.setattr(owner, name, slowly)

    monkeypatch.setattr(time, "monotonic", lambda: now)
    costs(new_run, "load_splits", 20)
    costs(Trainer, "_backward", 2)
    costs(Validator, "__call__", 8)
    costs(finish, "store_graphs", 4)
    detector = train_briefly(small_data, iterations=None, minutes=1)
    assert 54 <= now <= 60
    assert detector.info.steps == (now - 20 - 8 - 4) / 2
    last = json.loads(Path("runs/001/log.jsonl").read_text().splitlines()[-1])
    assert last["lr"] < 0.25 * light_config("cpu").SOLVER.BASE_LR
    assert not Path("runs/001/checkpoint.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 1}, "not both"),
        ({"iterations": 0}, "at least 1"),
        ({"arch": "mask_rcn"}, "Did you mean 'mask_rcnn'"),
        ({"backbone": "resnet1"}, "Did you mean"),
        ({"backbone": "resnet18.nonesuch"}, "nonesuch"),
        ({"zoo": "mask_rcnn_R50_FPN_3x"}, "Did you mean 'mask_rcnn_R_50_FPN_3x'"),
        ({"device": "gpu"}, "cuda"),
        ({"weights": "nowhere.pkl"}, "does not exist"),
        ({"settings": {"SOLVER.BASELR": 1}}, "SOLVER.BASE_LR"),
        ({"settings": {"DECAL.CROP": 0}}, "from 64 to"),
        ({"settings": {"DECAL.CROP": "big"}}, "takes a value like"),
        ({"settings": {"SOLVER.MOMENTUM": 0.5}}, "SOLVER.MOMENTUM would have no effect"),
        ({"settings": {"MODEL.RPN.IOU_THRESHOLDS": [0.2, 0.6]}}, "THRESHOLDS would have no effect"),
        ({"arch": "ssd", "settings": {"MODEL.RPN.NMS_THRESH": 0.5}}, "THRESH would have no effect"),
        ({"settings": {"DECAL.SIZE_BAND": "[110, 18]"}}, "two rising sizes"),
        ({"settings": {"MODEL.ROI_HEADS.SCORE_THRESH_TEST": 1}}, "from 0 to 0.95"),
        ({"settings": {"TEST.DETECTIONS_PER_IMAGE": 0}}, "from 1 to"),
        ({"settings": {"SOLVER.BASE_LR": "inf"}}, "BASE_LR must be finite"),
        ({"settings": {"SOLVER.BASE_LR": 0}, "arch": "ssd"}, "would learn nothing"),
        ({"settings": {"MODEL.RPN.IN_FEATURES": ["p9"]}}, "IN_FEATURES gives a model that"),
        ({"settings": {"MODEL.ROI_HEADS.NAME": "StandardROIHeads"}}, "NAME gives a model that"),
        ({"settings": {"DECAL.STRIDES": [4, 8, 16]}}, "STRIDES gives a model.*nothing uses"),
        ({"anchors": "900x900 2000x2000"}, "anchors fit too few"),
    ],
)
def test_bad_options_leave_nothing_behind(small_data, options, message):
    with pytest.raises(DecalError, match=message):
        train_briefly(small_data, **options | {"settings": TINY | options.get("settings", {})})
    assert not Path("runs").exists()


def test_what_set_accepts_reaches_the_run(small_data):
    chosen = {"MODEL.ROI_BOX_HEAD.FC_DIM": "48", "MODEL.MASK_ON": "false"}
    trainer = prepared_trainer(small_data, settings=TINY | chosen | {"DATALOADER.NUM_WORKERS": 3})
    assert trainer.model.roi_heads.box_predictor.cls_score.in_features == 48
    assert not trainer.model.roi_heads.mask_on
    assert trainer.cfg.DATALOADER.NUM_WORKERS == 3


def test_patience_is_refused_where_nothing_is_validated():
    with pytest.raises(DecalError, match="--patience needs validation images"):
        train_briefly(generate_dataset(limit=2, size=128, workers=1), patience=1)


def test_out_may_not_be_the_data_or_a_file(small_data):
    before = visible_files(small_data)
    with pytest.raises(DecalError, match="overlaps the input"):
        train_briefly(small_data, out=small_data)
    assert visible_files(small_data) == before
    Path("notes").write_text("mine")
    with pytest.raises(DecalError, match="is a file"):
        train_briefly(small_data, out="notes")
