"""The batched optimiser, against its formulas applied to one weight at a time."""

import copy

import pytest
import torch
from torch import nn

from train.config.detectron import light_config
from train.engine.muon import Orthogonaliser, orthogonalised
from train.engine.optimizer import Optimizer


@pytest.mark.parametrize("shape", [(24, 90), (90, 24), (256, 2000)])
def test_orthogonalising_evens_out_singular_values(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * 1e-4
    buffer = torch.cat([matrix.flatten(), torch.zeros(1)])
    Orthogonaliser(buffer, [torch.arange(matrix.numel(), dtype=torch.int32).view(shape)])()
    values = torch.linalg.svdvals(buffer[:-1].view(shape))
    assert 0.5 < values.min() <= values.max() < 1.3


def small_model():
    """More shapes than there are stacks, so that some are padded."""
    torch.manual_seed(0)
    model, sides = nn.Module(), [16, 20, 50, 24, 33, 17, 64, 40, 28]
    model.backbone = nn.Module()
    model.backbone.bottom_up = nn.Sequential(*map(nn.Linear, sides, sides[1:]))
    model.backbone.bottom_up.append(nn.Conv2d(16, 16, 3, groups=16))
    model.head = nn.Sequential(nn.Conv2d(16, 24, 3), nn.LayerNorm(24))
    model.cls_score = nn.Linear(32, 32)
    return model.to(memory_format=torch.channels_last)


def step_one_by_one(optimizer):
    for group in optimizer.param_groups:
        (weight,), rate = group["params"], group["lr"] * optimizer.lr_multiplier
        if (gradient := weight.grad) is None:
            continue
        state = optimizer.state[weight]
        steps, magnitude = state["steps"].add_(1).item(), state.get("magnitude", 1)
        momentum = state["momentum"].lerp_(gradient, 0.1)
        if group["muon"]:
            matrix = (gradient.lerp(momentum, 0.9) * magnitude).flatten(1)
            is_tall = matrix.shape[0] > matrix.shape[1]
            even = orthogonalised(matrix.T[None])[0].T if is_tall else orthogonalised(matrix[None])
            update = even.reshape(weight.shape) * 0.3 * max(matrix.shape) ** 0.5
        else:
            variance = state["variance"].lerp_(gradient.square(), 0.02)
            update = momentum / (variance.sqrt() + 1e-9) * (1 - 0.98**steps) ** 0.5
            update /= 1 - 0.9**steps
        weight.data.mul_(1 - rate * group["decay"]).sub_(rate * update * magnitude)


@pytest.mark.parametrize("muon", [True, False])
def test_a_step_is_that_of_each_weight_alone_also_after_a_restore_or_without_a_gradient(muon):
    cfg, ours = light_config("cpu"), small_model()
    cfg.DECAL.MUON, plain = muon, copy.deepcopy(ours)
    optimizers = Optimizer(cfg, ours), Optimizer(cfg, plain)
    for step in range(4):
        for number, pair in enumerate(zip(ours.parameters(), plain.parameters(), strict=True)):
            gradient = None if (step, number) in [(1, 0), (1, 1)] else torch.randn_like(pair[0])
            pair[0].grad = pair[1].grad = gradient
        for optimizer in optimizers:
            optimizer.lr_multiplier = 1 / (step + 1)
            if step == 3:
                optimizer.tensors()["backbone.bottom_up.2.weight/magnitude"].mul_(5)
        optimizers[0].step()
        step_one_by_one(optimizers[1])
        torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    torch.testing.assert_close(*(optimizer.tensors() for optimizer in optimizers))


def test_the_state_has_the_names_of_stored_checkpoints():
    names = set(Optimizer(light_config("cpu"), small_model()).tensors())
    for weight, keys in {
        "backbone.bottom_up.0.weight": {"steps", "momentum", "magnitude"},
        "cls_score.bias": {"steps", "momentum", "variance"},
    }.items():
        assert {name.split("/")[1] for name in names if name.startswith(weight)} == keys
