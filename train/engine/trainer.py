"""The training loop, on Detectron2's engine. Every process of a run has one trainer."""

import math
import warnings
from contextlib import nullcontext, suppress
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import TrainerBase
from detectron2.utils.events import EventStorage
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from decal.utils.console import warn
from decal.utils.errors import DecalError
from train.data.loader import Inputs, build_loader
from train.engine.checkpoint import RunState, Tensors
from train.engine.optimizer import Optimizer
from train.engine.schedule import Clock, lr_multiplier
from train.modeling.network import mixed_precision

_MOST_RECOVERIES = 3
_SNAPSHOT_STEPS = 50


class Trainer(TrainerBase):
    """Steps until the budget ends. Process 0 keeps the time, and its hooks write the files."""

    def __init__(self, cfg: CfgNode, model: nn.Module, state: RunState, started: float) -> None:
        super().__init__()
        self.cfg, self.model, self.state = cfg, model.train(), state
        self.optimizer = Optimizer(cfg, model)
        self.clock = Clock(state.budget, started)
        self.rank, self.world = 0, 1
        self.reserve = 0.0
        """The seconds to keep back, at the end of the budget, for validating and saving."""
        self.interrupt_requested = False
        self.interrupted = False
        """Whether all the processes have agreed to stop before the end."""
        self._forward: Any = model
        self._device = torch.device(cfg.MODEL.DEVICE)
        self._half = self._device.type == "cuda" and torch.cuda.is_bf16_supported(False)

    def tensors(self) -> Tensors:
        """The live weights and optimiser state, by name."""
        return self.model.state_dict() | self.optimizer.tensors()

    def restore(self, saved: Tensors) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(saved[name])

    def run(self) -> None:
        budget = self.state.budget
        if distributed.is_initialized():
            self.rank, self.world = distributed.get_rank(), distributed.get_world_size()
            self._forward = DistributedDataParallel(
                self.model, broadcast_buffers=False, gradient_as_bucket_view=True, bucket_cap_mb=100
            )
        torch.manual_seed(hash((self.cfg.SEED, self.rank, budget.step)))
        self._batch_size = max(1, self.cfg.SOLVER.IMS_PER_BATCH // self.world)
        self._batches = iter(build_loader(self.cfg, self._batch_size, self.rank, budget.step))
        self._snapshot()
        self.iter = self.start_iter = budget.step
        with EventStorage(budget.step) as self.storage, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Grad strides|.*__array__")
            try:
                self.before_train()
                self.clock.start()
                while budget.progress < 1 and not self.interrupted:
                    self.before_step()
                    self.run_step()
                    self.after_step()
                    self.iter += 1
            finally:
                self.after_train()
                del self._batches

    def run_step(self) -> None:
        budget = self.state.budget
        self.optimizer.lr_multiplier = (
            lr_multiplier(budget) * self.cfg.DECAL.PACE * self.state.caution
        )
        self.storage.put_scalar(
            "lr", self.cfg.SOLVER.BASE_LR * self.optimizer.lr_multiplier, smoothing_hint=False
        )
        self._backward(next(self._batches))
        # After the gradients are averaged, every process sees the same norm and does the same.
        if math.isfinite(nn.utils.clip_grad_norm_(self.model.parameters(), 10.0, foreach=True)):
            if budget.step % _SNAPSHOT_STEPS == _SNAPSHOT_STEPS - 1:
                self._snapshot()
            self.optimizer.step()
        else:
            self._recover()

        progress = 1.0 if self.state.is_out_of_patience else self.clock.advance(self.reserve)
        news = [progress * (self.rank == 0), self.interrupt_requested]
        if self.world > 1:
            shared = torch.tensor(news, dtype=torch.float64, device=self._device)
            distributed.all_reduce(shared)
            news = shared.tolist()
        budget.step, budget.progress = budget.step + 1, news[0]
        self.interrupted = bool(news[1]) and budget.progress < 1

    def _backward(self, batch: list[Inputs]) -> None:
        while True:
            self.optimizer.zero_grad()
            try:
                losses = self._losses(batch[: self._batch_size])
                total: Any = sum(losses.values())
                total.backward()
                break
            except torch.OutOfMemoryError:
                if self._batch_size == 1 or self.world > 1:
                    raise DecalError(
                        "The GPU is out of memory. Lower SOLVER.IMS_PER_BATCH with --set."
                    ) from None
                self._batch_size //= 2
                warn(f"The GPU is out of memory: going on with batches of {self._batch_size}.")
        values = torch.stack([total, *losses.values()]).tolist()
        if math.isfinite(values[0]):
            self.storage.put_scalars(**dict(zip(["total_loss", *losses], values, strict=True)))

    def _losses(self, batch: list[Inputs]) -> dict[str, torch.Tensor]:
        with (
            suppress(FloatingPointError),
            mixed_precision(self.model) if self._half else nullcontext(),
        ):
            return self._forward(batch)
        # Detectron2 met non-finite proposals. The other processes still wait for gradients.
        if self.world > 1:
            self._forward.reducer.prepare_for_backward([])
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        return {"diverged": torch.stack([weight.sum() for weight in weights]).sum() * math.nan}

    def _snapshot(self) -> None:
        """Remember weights that have just given a finite gradient."""
        self.ensure_finite()
        self._good = {name: tensor.clone() for name, tensor in self.tensors().items()}

    def ensure_finite(self) -> None:
        for name, tensor in self.tensors().items():
            if not tensor.sum().isfinite():
                raise DecalError(
                    f"{name} is not finite at step {self.state.budget.step}, so training stops."
                )

    def _recover(self) -> None:
        self.state.caution /= 2
        if self.state.caution < 2**-_MOST_RECOVERIES:
            raise DecalError(
                f"The loss is not finite at step {self.state.budget.step}, even at a lower "
                "rate. Check --weights, or lower SOLVER.BASE_LR and DECAL.BACKBONE_LR with --set."
            )
        if self.rank == 0:
            warn("The loss is not finite: going back to the last good weights, at half the rate.")
        self.restore(self._good)
