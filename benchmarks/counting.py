"""Counts on a CPU what would hold a GPU back: operations, and points where the host would wait."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from train.modeling.batched.proposals import BOXES_PER_NMS

_READS = {"_local_scalar_dense", "equal"}
_SIZED_BY_VALUES = {"nonzero", "masked_select", "_unique2", "unique_dim", "nms", "bincount"}


class _Operations(TorchDispatchMode):
    """Notes each of torch's operators by name, and those that would wait in `waits`."""

    def __init__(self) -> None:
        super().__init__()
        self.all: Counter[str] = Counter()
        self.waits: Counter[str] = Counter()

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        self.all[name] += 1
        is_masked = name in ("index", "index_put", "index_put_") and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        is_unsized = name == "repeat_interleave" and kwargs.get("output_size") is None
        if name in _READS or name in _SIZED_BY_VALUES or is_masked or is_unsized:
            self.waits[name] += 1
        return func(*args, **kwargs)


class _Copies(TorchFunctionMode):
    """Notes blocking copies to and from a device. On a CPU they reach no operator."""

    def __init__(self, waits: Counter[str], on_device: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self._waits = waits
        self._on_device = {tensor.untyped_storage().data_ptr() for tensor in on_device}

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in ("cpu", "tolist", "new_tensor") or self._is_blocking_copy(name, args, kwargs):
            self._waits[name] += 1
        return func(*args, **kwargs)

    def _is_blocking_copy(self, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
        if name not in ("to", "tensor", "as_tensor") or kwargs.get("non_blocking"):
            return False
        if not any(isinstance(one, torch.device | str) for one in (*args, *kwargs.values())):
            return False
        if not isinstance(args[0], torch.Tensor):
            return True
        is_there = args[0].untyped_storage().data_ptr() in self._on_device
        return name == "to" and args[0].numel() > 0 and not is_there


def count_operations(work: Callable[[], object]) -> Counter[str]:
    """How often `work` calls each of torch's operators, views included."""
    with _Operations() as operations:
        work()
    return operations.all


def count_waits(work: Callable[[], object], on_device: Iterable[torch.Tensor] = ()) -> Counter[str]:
    """Where `work` would wait for a GPU, by the name of the call.

    A wait is a read of a value, a result whose size depends on values, or a blocking copy. Those
    on tensors that would stay on the host count too.

    Args:
        work: Runs on the CPU.
        on_device: Tensors that would be on the GPU already, so that `to` would copy nothing.
    """
    as_on_a_gpu = patch.dict(BOXES_PER_NMS, cpu=BOXES_PER_NMS["cuda"])
    with as_on_a_gpu, _Operations() as operations, _Copies(operations.waits, on_device):
        work()
    return operations.waits
