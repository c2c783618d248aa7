"""The record of what one page draws, and of what its covers erase."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pikepdf

from decal.imaging.boxes import enclosing_box, intersection, share_inside
from decal.results.redaction.pdf.geometry import mapped
from decal.results.redaction.pdf.text import Font

ObjectId = tuple[int, int]
_HAIRLINE = np.array([-0.01, -0.01, 0.01, 0.01])
"""Points. It gives a level line an area."""
_MOSTLY_MARK = 0.25
"""With this share of it under a cover, an object is part of the mark and not its background."""


@dataclass(frozen=True, eq=False)
class Placement:
    """One drawing of an image or a form, with the matrix from its own space to the page's."""

    object_id: ObjectId
    matrix: np.ndarray


class Survey:
    """Filled in while a page's content is read.

    Args:
        pdf: The document.
        covers: (count, 4), in the page's own coordinates.

    Attributes:
        placements: Every drawing of an image or a form.
        kept: The objects that the page still draws.
        dropped: Those that it drew and may not any more.
    """

    def __init__(self, pdf: pikepdf.Pdf, covers: np.ndarray) -> None:
        self.pdf, self.covers, self.has_covers = pdf, covers, bool(len(covers))
        self.placements: list[Placement] = []
        self.kept: set[ObjectId] = set()
        self.dropped: set[ObjectId] = set()
        self._erased: dict[int, dict[Placement | None, list[np.ndarray]]] = defaultdict(dict)
        self._fonts: dict[ObjectId, Font] = {}

    def font(self, font: Any) -> Font | None:
        """The widths of a font's dictionary, where the page's text has to be measured."""
        if font is None or not self.has_covers:
            return None
        if not font.is_indirect:
            return Font(font)
        if font.objgen not in self._fonts:
            self._fonts[font.objgen] = Font(font)
        return self._fonts[font.objgen]

    def place(self, drawn: Any, matrix: np.ndarray) -> Placement:
        """Note that the image or form `drawn` lies where the (3, 3) `matrix` puts it."""
        self.placements.append(Placement(drawn.objgen, matrix))
        return self.placements[-1]

    def keep(self, drawn: Any, *, with_parts: bool = False) -> Any:
        """Note that the page still shows `drawn`, and `with_parts` its resources. Returns it."""
        self.kept |= _with_parts(drawn) if with_parts else {drawn.objgen}
        return drawn

    def drop(self, drawn: Any) -> None:
        """Note that `drawn` and its resources are erased from this page."""
        self.dropped |= _with_parts(drawn)

    def touches(self, box: np.ndarray) -> bool:
        """Whether a `box` on the page overlaps any cover."""
        return bool((intersection(box + _HAIRLINE, self.covers) > 0).any())

    def is_background(self, box: np.ndarray) -> bool:
        """Whether the covers take only a small part of a box on the page."""
        return bool(share_inside(box + _HAIRLINE, self.covers).sum() < _MOSTLY_MARK)

    def erase(self, boxes: np.ndarray, owner: Placement | None) -> np.ndarray:
        """Which of (count, 4) boxes on the page touch a cover. `owner` is what draws them."""
        boxes = boxes + _HAIRLINE
        touches = intersection(boxes[:, None], self.covers) > 0
        for cover in np.flatnonzero(touches.any(0)).tolist():
            self._erased[cover].setdefault(owner, []).append(boxes[touches[:, cover]])
        return touches.any(1)

    def marks(self) -> Iterator[tuple[ObjectId, np.ndarray]]:
        """The images and forms that draw a covered mark, each with its box in their own space."""
        for index, owners in self._erased.items():
            cover = self.covers[index]
            for owner, parts in owners.items():
                box = enclosing_box(np.vstack(parts))
                if owner and (len(owners) == 1 or share_inside(box, cover) >= _MOSTLY_MARK):
                    under = box.clip(np.tile(cover[:2], 2), np.tile(cover[2:], 2))
                    yield owner.object_id, mapped(under, np.linalg.pinv(owner.matrix))[0]


def _with_parts(drawn: Any) -> set[ObjectId]:
    """An object, and the images and forms among its resources at any depth."""
    found, waiting = set(), [drawn]
    while waiting:
        one = waiting.pop()
        if isinstance(one, pikepdf.Stream) and one.objgen not in found:
            found.add(one.objgen)
            resources: Any = one.get("/Resources", pikepdf.Dictionary())
            waiting += [part for _, part in resources.get("/XObject", {}).items()]
    return found
