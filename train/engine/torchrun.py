"""Training as one of the processes that `torchrun` starts, on one machine or several."""

import os
import signal
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from train.engine.launch import Request, follow, lead


def _from_leader(value: Any = None) -> Any:
    box = [value]
    distributed.broadcast_object_list(box)
    return box[0]


def train_as_rank(request: Request) -> Path:
    """Rank 0 reads the options and writes the model. All ranks need the images at one path."""
    if request.device != "cpu":
        request.device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(request.device)
    request.threads = max(1, request.threads // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    distributed.init_process_group("gloo" if request.device == "cpu" else "nccl")
    try:
        if distributed.get_rank() == 0:
            return _from_leader(lead(request, _from_leader))
        for number in (signal.SIGINT, signal.SIGTERM):  # Rank 0 stops them all, once it has saved.
            signal.signal(number, signal.SIG_IGN)
        worker_state = _from_leader()
        worker_state.cfg.MODEL.DEVICE = request.device
        if not follow(worker_state, request.threads):
            raise KeyboardInterrupt
        return _from_leader()
    finally:
        distributed.destroy_process_group()
