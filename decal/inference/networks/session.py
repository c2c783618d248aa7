"""Runs graphs in ONNX Runtime."""

from typing import Any

import numpy as np

from decal.utils.errors import DecalError
from decal.utils.parallel import usable_cores

_CUDA = "CUDAExecutionProvider"


def session_lanes() -> int:
    """How many tiles to run at once. That keeps cores busier than one tile's threads do."""
    return min(2, usable_cores())


def has_cuda_provider() -> bool:
    """Whether the installed ONNX Runtime is built for CUDA."""
    import onnxruntime

    return _CUDA in onnxruntime.get_available_providers()


class Sessions:
    """Graphs that are ready to run. Any thread may run them.

    Args:
        graphs: Serialised ONNX models by name.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: For each call. By default, the cores that the other lanes leave.
    """

    def __init__(
        self, graphs: dict[str, bytes], device: str = "cpu", threads: int | None = None
    ) -> None:
        threads = threads or usable_cores() - session_lanes() + 1
        self._sessions = {
            name: _open_session(graph, device, threads) for name, graph in graphs.items()
        }

    def run(self, stage: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Run the graph `stage` on those of `tensors` that it takes. Return its outputs by name."""
        session = self._sessions[stage]
        inputs = {one.name: tensors[one.name] for one in session.get_inputs()}
        names = [one.name for one in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))


def _open_session(graph: bytes, device: str, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Every scale has another size.
    if device == "cpu":
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    advice = "Install onnxruntime-gpu in place of onnxruntime, or give the model's folder."
    if not has_cuda_provider():
        raise DecalError(f"--device {device} needs an ONNX Runtime that has CUDA. {advice}")
    # By default, cuDNN would time its algorithms again for each new size of tile.
    cuda = {"device_id": int(device[5:] or 0), "cudnn_conv_algo_search": "HEURISTIC"}
    session = onnxruntime.InferenceSession(graph, options, [(_CUDA, cuda), "CPUExecutionProvider"])
    if _CUDA not in session.get_providers():  # It falls back to the CPU by itself.
        raise DecalError(
            f"--device {device} is not available: ONNX Runtime can't start CUDA on it."
        )
    return session
