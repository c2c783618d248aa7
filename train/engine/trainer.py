"""The training loop, on Detectron2's engine. Every process of a run has one trainer."""

import gc
import math
import warnings
from contextlib import suppress
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.engine import TrainerBase
from detectron2.utils.events import EventStorage
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from decal.utils.console import warn
from decal.utils.errors import DecalError
from train.data.batch import Inputs
from train.data.loader import open_batches
from train.engine.checkpoint import RunState, Tensors
from train.engine.optimizer import Optimizer
from train.engine.precision import gradient_scaler, mixed_precision, training_dtype
from train.engine.schedule import Clock, lr_multiplier

OUT_OF_MEMORY = (
    "The GPU is out of memory. Close other programs that use it, "
    "or lower SOLVER.IMS_PER_BATCH with --set."
)
_MOST_RECOVERIES = 3
_SNAPSHOT_STEPS = 50
_MAX_GRADIENT_NORM = 10.0


class Trainer(TrainerBase):
    """Steps until the schedule ends. Process 0 keeps the time, and its hooks write the files.

    Args:
        cfg: The run's config. Its data sets are registered.
        model: The model, with its starting or its saved weights.
        state: The run's state, which the trainer keeps up to date.
        started: The `time.monotonic` at which the command began.
    """

    def __init__(self, cfg: CfgNode, model: nn.Module, state: RunState, started: float) -> None:
        super().__init__()
        self.cfg, self.model, self.state = cfg, model.train(), state
        self.optimizer = Optimizer(cfg, model)
        self.clock = Clock(state.schedule, started)
        self.rank, self.world = 0, 1
        self.interrupt_requested = False
        self.interrupted = False
        """Whether all the processes have agreed to stop before the end."""
        self._forward: Any = model
        self._device = torch.device(cfg.MODEL.DEVICE)
        self._dtype = training_dtype(cfg)
        self._scaler = gradient_scaler(self._device, self._dtype)

    @property
    def is_stopping(self) -> bool:
        """Whether the step just taken is this command's last."""
        return self.state.schedule.is_finished or self.interrupted

    def tensors(self) -> Tensors:
        """The live weights and optimiser state, by name."""
        return self.model.state_dict() | self.optimizer.tensors()

    def restore(self, saved: Tensors) -> None:
        """Take on an earlier `tensors()`. A weight that was frozen then has no optimiser state."""
        for name, tensor in self.tensors().items():
            if name in saved:
                tensor.copy_(saved[name])

    def run(self) -> None:
        """Train until the schedule ends, or until `interrupt_requested` is set in any process."""
        schedule = self.state.schedule
        if distributed.is_initialized():
            self.rank, self.world = distributed.get_rank(), distributed.get_world_size()
            self._forward = DistributedDataParallel(
                self.model, broadcast_buffers=False, gradient_as_bucket_view=True, bucket_cap_mb=100
            )
        torch.manual_seed(hash((self.cfg.SEED, self.rank, schedule.step)))
        own_images = range(self.rank, self.cfg.SOLVER.IMS_PER_BATCH, self.world)
        self._batch_size = max(1, len(own_images))
        self._snapshot()
        self.iter = self.start_iter = schedule.step
        with (
            open_batches(self.cfg, self._batch_size, self.rank, schedule.step) as self._batches,
            EventStorage(schedule.step) as self.storage,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Grad strides|.*__array__")
            self.before_train()
            try:
                self.clock.start()
                while not self.is_stopping:
                    self.before_step()
                    self.run_step()
                    self.after_step()
                    self.iter += 1
            finally:
                # If the wrapper outlived the process group, freeing it would wait for Gloo's
                # threads while holding the GIL, which they may need.
                self._forward = self.model
                self.after_train()

    def run_step(self) -> None:
        schedule = self.state.schedule
        multiplier = lr_multiplier(schedule) * self.cfg.DECAL.PACE * self.state.lr_backoff
        self.optimizer.lr_multiplier = multiplier
        self.storage.put_scalar("lr", self.cfg.SOLVER.BASE_LR * multiplier, smoothing_hint=False)

        losses = self._backward_within_memory(next(self._batches))
        self._scaler.unscale_(self.optimizer)
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        # All that the host needs comes in one transfer, so it waits for a GPU only here.
        numbers = torch.cat([self._agree(), torch.stack([norm, *losses.values()])]).tolist()
        progress, stop_requests, gradient_norm, *loss_values = numbers
        if math.isfinite(loss_values[0]):
            self.storage.put_scalars(**dict(zip(losses, loss_values, strict=True)))

        # The gradients are averaged by now, so every process takes the same branch.
        if math.isfinite(gradient_norm):
            if schedule.step % _SNAPSHOT_STEPS == _SNAPSHOT_STEPS - 1:
                self._snapshot()
            self.optimizer.step()
            self._scaler.update()
        elif self._scaler.get_scale() > 1:  # float16 may have overflowed: skip, and scale less.
            self._scaler.update()
        else:
            self._recover()
        schedule.step, schedule.progress = schedule.step + 1, progress
        self.interrupted = stop_requests > 0 and not schedule.is_finished

    def _agree(self) -> torch.Tensor:
        """Process 0's progress after this step, and how many processes were asked to stop."""
        progress = 1.0 if self.state.is_out_of_patience else self.clock.advance()
        own = [progress if self.rank == 0 else 0, self.interrupt_requested]
        shared = torch.tensor(own, dtype=torch.float64).to(self._device, non_blocking=True)
        if self.world > 1:
            distributed.all_reduce(shared)
        return shared

    def _backward_within_memory(self, batch: list[Inputs]) -> Tensors:
        """Call `_backward`, and halve this and later batches for as long as memory runs out."""
        while True:
            # The retry is outside of the handler, where the traceback would keep the graph alive.
            with suppress(torch.OutOfMemoryError):
                return self._backward(batch[: self._batch_size])
            if self._batch_size == 1 or self.world > 1:  # Other processes can't take a step again.
                raise DecalError(OUT_OF_MEMORY)
            self.free_memory()
            self._batch_size //= 2
            warn(f"The GPU is out of memory: going on with batches of {self._batch_size}.")

    def _backward(self, batch: list[Inputs]) -> Tensors:
        """Find the gradients. Return the total loss and then its parts, without their graph."""
        self.optimizer.zero_grad()
        losses = self._losses(batch)
        total: Any = sum(losses.values())
        self._scaler.scale(total).backward()
        return {name: loss.detach() for name, loss in ({"total_loss": total} | losses).items()}

    def _losses(self, batch: list[Inputs]) -> Tensors:
        with suppress(FloatingPointError), mixed_precision(self.model, self._dtype):
            return self._forward(batch)
        # The proposals were not finite. The other processes still wait for gradients.
        if self.world > 1:
            self._forward.reducer.prepare_for_backward([])
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        return {"diverged": torch.stack([weight.sum() for weight in weights]).sum() * math.nan}

    def free_memory(self) -> None:
        """Release the gradients, and what a step that ran out of memory has left behind."""
        self.optimizer.zero_grad()
        gc.collect()
        torch.cuda.empty_cache()

    def ensure_finite(self) -> None:
        """Raise unless all weights and optimiser state are finite. It waits for a GPU once."""
        tensors = {
            name: tensor
            for name, tensor in self.tensors().items()
            if tensor.is_floating_point() and tensor.device.type == self._device.type
        }
        finite = torch.stack(torch._foreach_norm(list(tensors.values()), 1)).isfinite().tolist()
        if not all(finite):
            name = list(tensors)[finite.index(False)]
            step = self.state.schedule.step
            raise DecalError(f"{name} is not finite at step {step}, so training stops.")

    def _snapshot(self) -> None:
        """Remember weights that have just given a finite gradient."""
        self.ensure_finite()
        self._last_good = {name: tensor.clone() for name, tensor in self.tensors().items()}

    def _recover(self) -> None:
        self.state.lr_backoff /= 2
        if self.state.lr_backoff < 2**-_MOST_RECOVERIES:
            raise DecalError(
                f"The loss is not finite at step {self.state.schedule.step}, even at a lower "
                "rate. Check --weights, or lower SOLVER.BASE_LR and DECAL.BACKBONE_LR with --set."
            )
        if self.rank == 0:
            warn("The loss is not finite: going back to the last good weights, at half the rate.")
        self.restore(self._last_good)
        self._scaler = gradient_scaler(self._device, self._dtype)
