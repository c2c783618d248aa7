"""Cuts an image into the tiles that a network is given, and maps their boxes back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from decal.imaging.boxes import centres_xy, share_inside, sides_wh
from decal.imaging.images import resize
from decal.inference.box_fusion import touching
from decal.inference.networks.candidates import Candidates

_TILE = 1408
_OVERLAP = 256
_HALVES_OVERLAP = 96
_GREY = 116
"""Fills the gaps of a mosaic. It is near the mean colour that networks subtract."""


@dataclass
class Windows:
    """Rectangles of an image, each to be shown to the network at its own scale.

    Attributes:
        sources_xyxy: (count, 4), in the image's pixels.
        sizes_wh: int (count, 2), the size at which each is shown.
        owned_xyxy: (count, 4), in the image's pixels. Only a box that is centred here counts:
            nearer the window's edge, the object may be cut off.
        levels: int (count,), indices into the scales, or `CLOSE_UP`.
    """

    sources_xyxy: np.ndarray
    sizes_wh: np.ndarray
    owned_xyxy: np.ndarray
    levels: np.ndarray

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, rows: np.ndarray) -> "Windows":
        return Windows(*(array[rows] for array in vars(self).values()))

    @classmethod
    def join(cls, parts: list["Windows"]) -> "Windows":
        """The windows of one or more parts, in order."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def coverage(self, boxes: np.ndarray, scale_count: int) -> np.ndarray:
        """Which scales, and last the close-up, showed boxes (count, 4): (count, scales + 1)."""
        rows, index = touching(np.tile(centres_xy(boxes), 2), self.owned_xyxy)
        shown = share_inside(boxes[rows], self.sources_xyxy[index]) > 0.9
        covered = np.zeros((len(boxes), scale_count + 1), bool)
        covered[rows[shown], self.levels[index[shown]]] = True
        return covered


@dataclass
class TileResult:
    """One tile's candidates, less those that another tile or window sees better.

    Attributes:
        candidates: All that the network found, in the tile's pixels.
        rows: int (count,), the candidates that count.
        boxes_xyxy: (count, 4), their boxes in the image's pixels.
        levels: int (count,), the level of the window in which each was found.
        layout: Where the tile's pixels came from.
    """

    candidates: Candidates
    rows: np.ndarray
    boxes_xyxy: np.ndarray
    levels: np.ndarray
    layout: "Layout"

    @property
    def scores(self) -> np.ndarray:
        return self.candidates.scores[self.rows]

    def proposals(self, min_objectness: float = 0) -> "TileResult | None":
        """The tile's region proposals in the same form, if the network shows any."""
        offer = self.candidates.proposals
        return self.layout.locate(offer(min_objectness)) if offer else None


@dataclass
class Layout:
    """The windows that make up a tile.

    Attributes:
        windows: Where the pixels came from.
        corners_xy: (count, 2), the top left corner of each window in the tile's pixels.
        bounds_xyxy: In the tile's pixels. A box that reaches past them is cut off, and is dropped.
    """

    windows: Windows
    corners_xy: np.ndarray
    bounds_xyxy: tuple[float, ...] = (-math.inf, -math.inf, math.inf, math.inf)

    def locate(self, found: Candidates) -> TileResult:
        """Map what the network found in the tile to the image."""
        windows, centres = self.windows, centres_xy(found.boxes_xyxy)[:, None]
        inside = (centres >= self.corners_xy) & (centres < self.corners_xy + windows.sizes_wh)
        starts, ends = found.boxes_xyxy[:, :2], found.boxes_xyxy[:, 2:]
        is_whole = (starts > self.bounds_xyxy[:2]) & (ends < self.bounds_xyxy[2:])
        rows, index = np.nonzero((inside & is_whole[:, None]).all(2))
        sources, owned = windows.sources_xyxy[index], windows.owned_xyxy[index]
        sizes_wh = np.tile(windows.sizes_wh[index], 2)
        shares = ((found.boxes_xyxy[rows] - np.tile(self.corners_xy[index], 2)) / sizes_wh).clip(
            0, 1
        )
        boxes = np.tile(sources[:, :2], 2) + shares * np.tile(sides_wh(sources), 2)
        centres = centres_xy(boxes)
        kept = ((centres > owned[:, :2]) & (centres < owned[:, 2:]) & (sides_wh(boxes) >= 1)).all(1)
        return TileResult(found, rows[kept], boxes[kept], windows.levels[index[kept]], self)


Tile = tuple[np.ndarray, Layout]
"""RGB uint8 pixels, and where they came from."""


def grid_tiles(pixels: np.ndarray, level: int, size_wh: tuple[int, int]) -> Iterator[Tile]:
    """Cut a whole scale into overlapping tiles.

    Args:
        pixels: The resized image, (height, width, 3).
        level: The index of its scale.
        size_wh: The size of the image itself.
    """
    scaled_wh = np.array(pixels.shape[1::-1])
    to_image, border = np.tile(size_wh / scaled_wh, 2), 0.4 * _OVERLAP
    for rows, columns in product(*map(_spans, pixels.shape[:2])):
        start, stop = np.transpose([columns, rows])
        source = np.array([[*start, *stop]])
        # A tile owns the objects that are centred in it, to just past the middle of an overlap.
        insets = np.hstack([np.where(start > 0, border, 0), np.where(stop < scaled_wh, -border, 0)])
        window = Windows(
            source * to_image, sides_wh(source), (source + insets) * to_image, np.array([level])
        )
        yield pixels[slice(*rows), slice(*columns)], Layout(window, np.zeros((1, 2), int))


def bordered_tile(pixels: np.ndarray, level: int, size_wh: tuple[int, int], border: int) -> Tile:
    """A small scale as one tile, with `border` pixels of grey round it. See `grid_tiles`."""
    whole = np.array([[0, 0, *size_wh]])
    window = Windows(whole, np.array([pixels.shape[1::-1]]), whole, np.array([level]))
    bordered = cv2.copyMakeBorder(pixels, *[border] * 4, cv2.BORDER_CONSTANT, value=[_GREY] * 3)
    return bordered, Layout(window, np.full((1, 2), border))


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)))
    starts = [round(number * (length - _OVERLAP) / count) for number in range(count + 1)]
    return [(start, after + _OVERLAP) for start, after in pairwise(starts)]


def halves(tile: Tile) -> Iterator[Tile]:
    """Cut a tile across its long side into two that overlap by more than a small object."""
    rgb, layout = tile
    size_wh = np.array(rgb.shape[1::-1])
    axis = size_wh.argmax()
    length = (size_wh[axis] + _HALVES_OVERLAP) // 2
    bounds = list(layout.bounds_xyxy)
    bounds[axis + 2] = length - 2
    yield (
        rgb.take(range(length), 1 - axis),
        Layout(layout.windows, layout.corners_xy, tuple(bounds)),
    )

    shift = np.zeros(2, int)
    shift[axis] = size_wh[axis] - length
    bounds = list(layout.bounds_xyxy - np.tile(shift, 2))
    bounds[axis] = 2
    yield (
        rgb[shift[1] :, shift[0] :],
        Layout(layout.windows, layout.corners_xy - shift, tuple(bounds)),
    )


def mosaic_tiles(image: np.ndarray, windows: Windows, border: int = 0) -> Iterator[Tile]:
    """Pack windows of `image`, whose sources are whole pixels, side by side as training does.

    A window gets `border` pixels of grey on each side at which it meets the image's edge.
    """
    borders = border * (windows.sources_xyxy == (0, 0, *image.shape[1::-1]))
    slots_wh = borders[:, :2] + windows.sizes_wh + borders[:, 2:]
    order = np.argsort(-slots_wh[:, 1], kind="stable")
    numbers = slots_wh[order].prod(1).cumsum() // _TILE**2
    for number in np.unique(numbers):
        rows = order[numbers == number]
        part, slot_corners = windows[rows], _pack(slots_wh[rows])
        corners = slot_corners + borders[rows, :2]
        width, height = (slot_corners + slots_wh[rows]).max(0)
        mosaic = np.full((height, width, 3), _GREY, np.uint8)
        for (left, top, right, bottom), (x, y), (width, height) in zip(
            part.sources_xyxy.tolist(), corners.tolist(), part.sizes_wh.tolist(), strict=True
        ):
            mosaic[y : y + height, x : x + width] = resize(
                image[top:bottom, left:right], (width, height)
            )
        yield mosaic, Layout(part, corners)


def _pack(sizes_wh: np.ndarray) -> np.ndarray:
    """Corners for rectangles that are sorted tallest first, on the shelves that waste least."""
    side, widest = math.sqrt(sizes_wh.prod(1).sum()), sizes_wh[:, 0].max()
    limits = {max(widest, side * stretch) for stretch in (0.6, 0.8, 1, 1.2, 1.5, 2)}
    packings = [_shelves(sizes_wh.tolist(), limit) for limit in sorted(limits)]
    return min(packings, key=lambda corners: (corners + sizes_wh).max(0).prod())


def _shelves(sizes_wh: list[list[int]], limit: float) -> np.ndarray:
    """First-fit shelf packing, in a strip `limit` pixels wide."""
    ends: list[list[int]] = []  # Where the next rectangle on each shelf would go.
    corners, bottom = [], 0
    for width, height in sizes_wh:
        end = next((end for end in ends if end[0] + width <= limit), None)
        if end is None:
            ends.append(end := [0, bottom])
            bottom += height
        corners.append(tuple(end))
        end[0] += width
    return np.array(corners)
