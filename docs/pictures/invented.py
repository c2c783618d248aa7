"""Draws invented.jpg: a column for each kind of mark, and below them families of look-alikes."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from decal.imaging.drawing import contact_sheet
from decal.imaging.layers import over
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.invented import invent_family
from synth.assets.invented.design import Design
from synth.assets.invented.marks import KINDS, draw_mark
from synth.assets.invented.words import Vocabulary

_CELL = 84


def cell(mark: Artwork | None) -> np.ndarray:
    picture = np.full((_CELL, _CELL, 3), 222, np.uint8)
    if mark:
        width, height = (round(side * (_CELL - 10)) for side in mark.extent_wh)
        left, top = (_CELL - width) // 2, (_CELL - height) // 2
        pixels = cv2.resize(mark.pixels, (width, height), interpolation=cv2.INTER_AREA)
        over(picture[top : top + height, left : left + width], pixels)
    return picture


if __name__ == "__main__":
    rng = Rng(1)
    marks = [draw_mark(Design(rng.getrandbits(64), Vocabulary()), kind) for kind in [*KINDS] * 4]
    marks += [mark for _ in range(6) for mark in invent_family(rng, len(KINDS) // 2)]
    sheet = contact_sheet([cell(mark) for mark in marks], len(KINDS))
    Image.fromarray(sheet).save(Path(__file__).with_name("invented.jpg"), quality=85)
