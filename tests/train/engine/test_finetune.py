import json
import os
import pickle
import signal
import subprocess
from pathlib import Path
from urllib.error import URLError

import pytest
import torch
from detectron2.modeling import GeneralizedRCNN, StandardROIHeads, build_model
from detectron2.modeling.proposal_generator import RPN
from safetensors.torch import load_file
from support import (
    TINY,
    TINY_OPTIONS,
    assert_refused,
    command,
    draw_mark,
    draw_photo,
    read_json,
    run,
    signal_and_wait,
    visible_files,
    wait_for,
)
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from synth import generate_dataset
from train import (
    DecalError,
    Detector,
    evaluate_detector,
    export_detector,
    finetune_detector,
)
from train.config.detectron import zoo_config
from train.engine.checkpoint import read_checkpoint
from train.engine.trainer import Trainer
from train.engine.validation import Validator
from train.evaluation.metrics import Scores
from train.modeling import weights

ZOO = "mask_rcnn_R_50_FPN_3x"


def train_briefly(data, **options):
    return finetune_detector(data, **{"iterations": 2, "workers": 1, "settings": TINY} | options)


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
    assert losses[-1] < 0.6 * losses[0]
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


def test_another_backbone(small_data):
    detector = train_briefly(small_data, backbone="resnet18.a1_in1k", arch="faster_rcnn")
    assert "backbone.bottom_up.layer3.0.conv1.weight" in detector.network.model.state_dict()
    assert not detector.network.model.roi_heads.mask_on


def test_an_earlier_model_goes_on_with_a_class_added(project):
    Path("marks").mkdir()
    for name in ("added", "blue"):
        draw_mark(wedge=name == "added").save(f"marks/{name}.png")
    dataset = generate_dataset("marks", limit=4, size=256, workers=1)
    frozen = TINY | {"SOLVER.BASE_LR": 0, "DECAL.BACKBONE_LR": 0}
    train_briefly(dataset, weights=project / "runs/001", settings=frozen)
    old, new = (
        load_file(root / "runs/001/model.safetensors")["roi_heads.box_predictor.cls_score.weight"]
        for root in (project, Path())
    )
    assert torch.equal(new[[1, 2]], old[[0, 3]])


def test_the_zoos_model_trains_from_a_file_in_the_zoos_format(small_data):
    cfg = zoo_config(ZOO)
    cfg.MODEL.DEVICE = "cpu"
    torch.manual_seed(0)
    arrays = {name: tensor.numpy() for name, tensor in build_model(cfg).state_dict().items()}
    for name in arrays:
        if name.endswith(("conv3.norm.weight", "stem.conv1.norm.weight")):
            arrays[name] *= 0.01  # Untrained BatchNorm would let the activations explode.
    Path("zoo.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "test"}, protocol=2))
    one_image = generate_dataset(limit=1, size=256, recipe="plain")
    detector = train_briefly(one_image, zoo=ZOO, weights="zoo.pkl", iterations=1)
    stem = "backbone.bottom_up.stem.conv1.weight"
    assert (detector.network.model.state_dict()[stem].numpy() == arrays[stem]).all()
    found, exported = (
        one.predict(draw_photo((40, 30)), threshold=0)[:1]
        for one in (detector, Detector.load(export_detector(detector, out="zoo.onnx")))
    )
    assert len(found.masks) == len(exported.masks) == 1
    assert exported.scores == pytest.approx(found.scores, abs=1e-3)
    with pytest.raises(DecalError, match=r"does not fit.*--zoo"):
        train_briefly(small_data, weights="zoo.pkl")


def test_a_failed_zoo_download_says_what_to_do(small_data, monkeypatch, tmp_path):
    def unreachable(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr(weights, "urlopen", unreachable)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    with pytest.raises(DecalError, match=r"model_final_f10217\.pkl.*--weights"):
        train_briefly(small_data, zoo=ZOO)
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", ["weights.pkl", "weights.pth"])
def test_a_weights_file_runs_no_code(name):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path(name).write_bytes(pickle.dumps({"model": Payload()}, protocol=2))
    with pytest.raises(DecalError, match=name):
        weights.read_weights(Path(name))
    assert not Path("ran").exists()


def test_without_pretrained_weights_it_says_so(small_data, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    assert_refused(
        run("train.finetune", "--data", small_data, env=offline), "pretrained", "network"
    )


def test_early_stopping_keeps_the_best_weights(small_data, monkeypatch):
    scores = iter([20, 50, 30, 10])
    monkeypatch.setattr(Validator, "__call__", lambda _: Scores(next(scores), 0, {}))
    train_briefly(small_data, iterations=90, patience=2)
    assert read_json("runs/001/model.json")["steps"] == 30
    assert not Path("runs/001/checkpoint.safetensors").exists()


@pytest.mark.parametrize("lasting", [False, True])
def test_a_non_finite_loss_never_reaches_the_model(small_data, monkeypatch, lasting):
    step = Trainer.run_step

    def spoil_then_step(trainer):
        if trainer.iter == 2 or (lasting and trainer.iter > 2):
            trainer.model.backbone.laterals[0][0].weight.data.fill_(torch.nan)
        step(trainer)

    monkeypatch.setattr(Trainer, "run_step", spoil_then_step)
    if lasting:
        with pytest.raises(DecalError, match="not finite"):
            train_briefly(small_data, iterations=9)
    else:
        train_briefly(small_data, iterations=9)
    (saved,) = Path("runs/001").glob("*.safetensors")
    assert saved.stem == ("checkpoint" if lasting else "model")
    assert all(tensor.isfinite().all() for tensor in load_file(saved).values())


def test_running_out_of_memory_halves_the_batch(small_data, monkeypatch, capsys):
    sizes, losses = [], Trainer._losses

    def cramped(trainer, batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return losses(trainer, batch)

    monkeypatch.setattr(Trainer, "_losses", cramped)
    settings = TINY | {"SOLVER.IMS_PER_BATCH": 8}
    assert finetune_detector(small_data, iterations=2, workers=1, settings=settings).info.steps == 2
    assert sizes == [8, 4, 2, 2]
    assert "batches of 2" in capsys.readouterr().err


def test_two_processes_stop_together_when_the_loss_keeps_diverging(small_data):
    with pytest.raises(DecalError, match="not finite"):
        train_briefly(small_data, iterations=30, workers=2, settings=TINY | {"DECAL.PACE": 1e30})
    assert not Path("runs/001/model.safetensors").exists()


def test_ctrl_c_leaves_a_model_and_a_killed_run_resumes(small_data):
    def start(*options):
        arguments = command("train.finetune", "--workers", 2, *options)
        return subprocess.Popen(
            arguments, stderr=subprocess.PIPE, text=True, start_new_session=True
        )

    log = Path("runs/001/log.jsonl")
    process = start("--data", small_data, "--iterations", 90, *TINY_OPTIONS)
    wait_for(lambda: log.exists() and log.stat().st_size, process)
    errors = signal_and_wait(process, lambda: os.killpg(process.pid, signal.SIGINT))
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert len(Detector.load().names) == 4
    tensors, stopped = read_checkpoint(Path("runs/001"))
    assert 20 <= stopped.budget.step < 90
    assert {int(t) for name, t in tensors.items() if name.endswith("/steps")} == {
        stopped.budget.step
    }

    logged = log.stat().st_size
    process = start("--resume")
    wait_for(lambda: log.stat().st_size > logged, process)
    signal_and_wait(process, process.kill)
    tensors, killed = read_checkpoint(Path("runs/001"))
    assert {int(t) for name, t in tensors.items() if name.endswith("/steps")} == {
        killed.budget.step
    }
    assert killed.budget.step >= stopped.budget.step

    assert finetune_detector(resume=True, workers=1).folder == Path("runs/001")
    assert max(json.loads(line)["iteration"] for line in log.read_text().splitlines()) == 89
    with pytest.raises(DecalError, match="No unfinished run"):
        finetune_detector(resume=True)


def test_a_run_by_minutes_completes_its_schedule(small_data):
    train_briefly(small_data, iterations=None, minutes=0.15)
    assert read_json("runs/001/model.json")["steps"] >= 1
    assert not Path("runs/001/checkpoint.safetensors").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 1}, "not both"),
        ({"iterations": 0}, "at least 1"),
        ({"arch": "mask_rcn"}, "Did you mean 'mask_rcnn'"),
        ({"backbone": "resnet1"}, "Did you mean"),
        ({"backbone": "resnet18.nonesuch"}, "nonesuch"),
        ({"zoo": "mask_rcnn_R50_FPN_3x"}, f"Did you mean '{ZOO}'"),
        ({"device": "gpu"}, "cuda"),
        ({"weights": "nowhere.pkl"}, "does not exist"),
        ({"settings": {"SOLVER.BASELR": 1}}, "SOLVER.BASE_LR"),
        ({"settings": {"DECAL.CROP": 0}}, "from 64 to"),
        ({"settings": {"DECAL.CROP": "big"}}, "takes a value like"),
    ],
)
def test_bad_options_leave_nothing_behind(small_data, options, message):
    with pytest.raises(DecalError, match=message):
        train_briefly(small_data, **options)
    assert not Path("runs").exists()
