"""A PDF's path, as the parts that can be erased one by one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

BUILDING = frozenset({"m", "l", "c", "v", "y", "h", "re"})
PAINTS = {
    "fill": frozenset({"f", "F", "f*", "B", "B*", "b", "b*"}),
    "stroke": frozenset({"S", "s", "B", "B*", "b", "b*"}),
}
ENDING = PAINTS["fill"] | PAINTS["stroke"] | {"n"}


@dataclass
class Subpath:
    """The instructions from one `m` or `re` up to the next."""

    instructions: list[Any] = field(default_factory=list)

    @property
    def is_rectangle(self) -> bool:
        return [str(one.operator) for one in self.instructions] == ["re"]

    @property
    def is_rule(self) -> bool:
        """Whether it is a rectangle or one straight line, as tables and banners are made of."""
        return self.is_rectangle or [str(one.operator) for one in self.instructions] == ["m", "l"]

    def segment_boxes(self) -> np.ndarray:
        """(count, 4): a box around each line or curve of the closed outline, in user space."""
        segments: list[np.ndarray] = []
        for one in self.instructions:
            points = np.reshape([float(number) for number in one.operands], (-1, 2))
            if str(one.operator) == "re":
                corner, size = points
                segments += [corner + size * [step] for step in ((0, 0), (1, 0), (1, 1), (0, 1))]
            elif len(points):
                segments.append(points)
        starts = [segment[-1:] for segment in segments[-1:] + segments[:-1]]
        hulls = map(np.vstack, zip(starts, segments, strict=True))
        return np.reshape([[*hull.min(0), *hull.max(0)] for hull in hulls], (-1, 4))
