"""PDF's matrices as (3, 3) arrays. Points are rows, so `a @ b` applies `a` first."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

IDENTITY = (1, 0, 0, 1, 0, 0)
UNIT_BOX = (0, 0, 1, 1)
"""Where an image lies, in its own space."""


def matrix_of(numbers: Iterable[Any]) -> np.ndarray:
    """From the six numbers that PDF gives."""
    return np.column_stack([np.reshape([float(one) for one in numbers], (3, 2)), (0, 0, 1)])


def moved(x: float, y: float) -> np.ndarray:
    """The matrix that shifts by `x` and `y`."""
    return matrix_of((1, 0, 0, 1, x, y))


def mapped(boxes: ArrayLike, matrix: np.ndarray) -> np.ndarray:
    """The upright bounds (count, 4) of boxes under a matrix. Their corners may be in any order."""
    corners = np.asarray(boxes, float).reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    points = corners @ matrix[:2, :2] + matrix[2, :2]
    return np.hstack([points.min(1), points.max(1)])


def stretched_over(box: np.ndarray) -> np.ndarray:
    """The matrix that takes `UNIT_BOX` to `box`."""
    return matrix_of((box[2] - box[0], 0, 0, box[3] - box[1], box[0], box[1]))
