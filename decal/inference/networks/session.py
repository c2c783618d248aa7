"""Opens ONNX Runtime sessions."""

from typing import Any

from decal.utils.parallel import usable_cores


def session_lanes() -> int:
    """How many tiles to run at once. That keeps cores busier than one tile's threads do."""
    return min(2, usable_cores())


def open_session(graph: bytes) -> Any:
    """An `onnxruntime.InferenceSession` of a serialised ONNX model."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores() - session_lanes() + 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Every scale has another size.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
