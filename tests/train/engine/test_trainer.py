"""The step: divergence, memory, precision, and how often the host waits."""

import sys
import weakref
from pathlib import Path

import pytest
import torch
from runs import prepared_trainer, train_briefly
from safetensors.torch import load_file
from support import TINY, read_json

from train import DecalError, Detector
from train.engine import trainer as trainer_module
from train.engine.hooks.validation import Validator
from train.engine.trainer import Trainer

pytestmark = pytest.mark.slow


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


def test_two_processes_stop_together_when_the_loss_keeps_diverging(small_data):
    with pytest.raises(DecalError, match="not finite"):
        train_briefly(small_data, iterations=30, workers=2, settings=TINY | {"DECAL.PACE": 1e30})
    assert not Path("runs/001/model.safetensors").exists()


@pytest.mark.parametrize("when", ["forward", "backward"])
def test_running_out_of_memory_frees_the_step_and_halves_the_batch(
    small_data, monkeypatch, capsys, when
):
    sizes, graphs, real_losses = [], [], Trainer._losses

    def run_out(*_):
        raise torch.OutOfMemoryError

    def cramped(trainer, batch):
        assert all(graph() is None for graph in graphs)
        sizes.append(len(batch))
        losses = real_losses(trainer, batch)
        graphs.append(weakref.ref(losses["loss_cls"]))
        if len(batch) > 2 and when == "forward":
            run_out()
        elif len(batch) > 2:
            losses["loss_cls"].register_hook(run_out)
        return losses

    trainer = prepared_trainer(
        small_data, iterations=2, settings=TINY | {"SOLVER.IMS_PER_BATCH": 8}
    )
    monkeypatch.setattr(Trainer, "_losses", cramped)
    trainer.run()
    assert Detector.load().info.steps == 2
    assert sizes == [8, 4, 2, 2]
    assert "batches of 2" in capsys.readouterr().err


def test_running_out_of_memory_elsewhere_loses_no_model(small_data, monkeypatch, capsys):
    def run_out(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Validator, "_score", run_out)
    trainer = prepared_trainer(small_data, iterations=1, settings=TINY)
    trainer.run()
    assert trainer.model.training
    assert read_json("runs/001/model.json")["steps"] == 1
    assert "no memory left to validate" in capsys.readouterr().err
    monkeypatch.setattr(Trainer, "_losses", run_out)
    with pytest.raises(DecalError, match=r"out of memory.*IMS_PER_BATCH"):
        train_briefly(small_data)


def test_float16_skips_a_step_that_overflows_and_keeps_its_learning_rate(small_data, monkeypatch):
    monkeypatch.setattr(trainer_module, "training_dtype", lambda _: torch.float16)
    trainer = prepared_trainer(small_data, iterations=3, settings=TINY)
    weight = trainer.model.roi_heads.box_predictor.cls_score.weight
    seen = []

    def overflow_at_first(gradient):
        seen.append((weight.detach().clone(), trainer._scaler.get_scale()))
        return gradient * torch.inf if len(seen) == 1 else gradient

    weight.register_hook(overflow_at_first)
    trainer.run()
    (first, first_scale), (second, second_scale), _ = seen
    assert torch.equal(first, second)
    assert second_scale == first_scale / 2 > 1
    assert not torch.equal(weight, first)
    assert trainer.state.lr_backoff == 1


def test_the_trainer_reads_from_the_device_once_a_step_and_once_a_check(small_data, monkeypatch):
    trainer = prepared_trainer(small_data, iterations=2, settings=TINY)
    trainer._hooks.clear()
    readers = []

    def counted(method):
        def read(tensor):
            caller = sys._getframe(1).f_code
            if caller.co_filename == trainer_module.__file__:
                readers.append(caller.co_name)
            return method(tensor)

        return read

    for name in ("item", "tolist", "__bool__", "__float__"):
        monkeypatch.setattr(torch.Tensor, name, counted(getattr(torch.Tensor, name)))
    trainer.run()
    assert readers == ["ensure_finite", "run_step", "run_step"]
