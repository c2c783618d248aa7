"""How a video's picture moves from frame to frame: the camera, single boxes, and cuts.

All of it works on small grey frames, by Lucas-Kanade optical flow. Boxes are in their pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.boxes import centres_xy, long_side, sides_wh
from decal.imaging.images import resize, scaled_size_wh

GREY_SIDE = 960
"""The long side at which boxes are followed."""
_THUMBNAIL_SIDE = 240
_FOLLOWED_SIDE = 64
_PATCH = 24
_FLOW_ERROR = 25
"""The mean difference in grey levels round a point, above which its flow is not believed."""
_CUT_DIFFERENCE, _CUT_CORRELATION = 10, 0.7


@dataclass
class GreyFrame:
    """A frame as the tracker sees it: uint8 brightness at two sizes."""

    grey: np.ndarray
    thumbnail: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray) -> "GreyFrame":
        """Add the thumbnail to `grey`, uint8 (height, width)."""
        return cls(grey, resize(grey, scaled_size_wh(grey, _THUMBNAIL_SIDE / max(grey.shape))))


def camera_motion(before: GreyFrame, after: GreyFrame) -> np.ndarray | None:
    """The (3, 3) similarity that takes most of `before` to `after`, or None at a cut."""
    first, second = before.thumbnail, after.thumbnail
    size_wh = first.shape[::-1]
    starts, ends = _flow(first, second, _grid(size_wh, 7), levels=3)
    motion, moved = np.eye(3), first
    if len(starts) >= 6:
        fitted, _ = cv2.estimateAffinePartial2D(starts, ends, ransacReprojThreshold=0.5)
        if fitted is not None and 0.8 < np.hypot(*fitted[0, :2]) < 1.25:
            warped = cv2.warpAffine(first, fitted, size_wh, borderMode=cv2.BORDER_REPLICATE)
            if cv2.norm(warped, second, cv2.NORM_L1) < cv2.norm(first, second, cv2.NORM_L1):
                motion[:2], moved = fitted, warped
    difference = cv2.norm(moved, second, cv2.NORM_L1) / second.size
    if difference > _CUT_DIFFERENCE and _correlation(moved, second) < _CUT_CORRELATION:
        return None
    motion[:2, 2] *= max(after.grey.shape) / max(size_wh)
    return motion


def moved_box(box: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """A box after a (3, 3) similarity. It stays upright, and doesn't grow as it turns."""
    centre = motion[:2, :2] @ centres_xy(box) + motion[:2, 2]
    half = sides_wh(box) * np.hypot(*motion[0, :2]) / 2
    return np.concatenate([centre - half, centre + half])


def follow_box(
    before: GreyFrame, after: GreyFrame, box: np.ndarray, camera: np.ndarray
) -> np.ndarray:
    """Where the picture in a box went, by the median of its optical flow.

    Args:
        before: The frame that the box is in.
        after: The frame to follow it to.
        box: xyxy, in the grey frame's pixels.
        camera: From `camera_motion`. It gives the first guess.
    """
    guess = moved_box(box, camera)
    zoom = min(1, _FOLLOWED_SIDE / long_side(box))
    reach_wh = np.ceil(sides_wh(box) * zoom).astype(int) + 64
    shift = centres_xy(guess) - centres_xy(box)
    first = _sample(before.grey, centres_xy(box), zoom, reach_wh)
    second = _sample(after.grey, centres_xy(box) + shift, zoom, reach_wh)
    half = sides_wh(box) * zoom / 2
    inside = np.concatenate([reach_wh / 2 - half, reach_wh / 2 + half])
    starts, ends = _flow(first, second, _corners(first, inside), levels=2)
    if len(starts) < 4:
        return guess + np.tile(_best_shift(first, second, inside) / zoom, 2)

    growth = np.hypot(*camera[0, :2])
    if long_side(inside) >= 32:  # A smaller box is all in one window of the flow.
        spans = [np.hypot(*(points[:, None] - points).T) for points in (starts, ends)]
        apart = spans[0] > 0
        growth = np.median(spans[1][apart] / spans[0][apart]).clip(0.85, 1.15)
    middle = reach_wh / 2
    drift = np.median(ends - middle - (starts - middle) * growth, axis=0) / zoom
    centre, half = centres_xy(guess) + drift, sides_wh(box) * growth / 2
    return np.concatenate([centre - half, centre + half])


def _best_shift(first: np.ndarray, second: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Template matching, for a mark too plain or too fast for the flow. No match gives no shift."""
    left, top, right, bottom = (box + (-3, -3, 3, 3)).round().astype(int)
    fits = cv2.matchTemplate(second, first[top:bottom, left:right], cv2.TM_CCOEFF_NORMED)
    _, best, _, corner = cv2.minMaxLoc(fits)
    is_match = best > max(0.75, fits[top, left] + 0.01)
    return np.subtract(corner, (left, top)) if is_match else np.zeros(2)


def patch_of(view: GreyFrame, box: np.ndarray) -> np.ndarray:
    """The look of a box and its rim, as a small float square that is NaN outside the frame."""
    reach_wh = sides_wh(box) * 1.2 + 2
    zoom = 2 * _PATCH / reach_wh
    fine = _sample(view.grey, centres_xy(box), zoom, np.array([2 * _PATCH] * 2))
    patch = cv2.blur(cv2.resize(fine, (_PATCH, _PATCH)), (3, 3)).astype(np.float32)
    steps = (np.arange(_PATCH)[:, None] + 0.5) / _PATCH - 0.5
    positions = centres_xy(box) + steps * reach_wh
    outside = (positions < 0) | (positions > view.grey.shape[::-1])
    patch[outside[:, 1]] = patch[:, outside[:, 0]] = np.nan
    return patch


def patch_similarity(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of the patches `first` and `second`, from -1 to 1, where both are shown."""
    shown = ~np.isnan(first + second)
    return _correlation(first[shown], second[shown]) if shown.any() else 0


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's, but near 0 where either is flat."""
    first, second = (one.astype(np.float32) - np.float32(one.mean()) for one in (first, second))
    spread = np.sqrt(((first * first).mean() + 1) * ((second * second).mean() + 1))
    return float((first * second).mean() / spread)


def _sample(
    grey: np.ndarray, centre: np.ndarray, zoom: float | np.ndarray, size_wh: np.ndarray
) -> np.ndarray:
    """The picture round `centre`, resized by `zoom`."""
    scale = np.ones(2) * zoom
    matrix = np.column_stack([np.diag(scale), size_wh / 2 - 0.5 - (centre - 0.5) * scale])
    return cv2.warpAffine(grey, matrix, size_wh.tolist(), borderMode=cv2.BORDER_REPLICATE)


def _corners(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The points in and on a box that are best to follow, as (count, 2)."""
    left, top, right, bottom = (box + (-4, -4, 4, 4)).round().astype(int)
    points = cv2.goodFeaturesToTrack(grey[top:bottom, left:right], 16, 0.05, long_side(box) / 8)
    points = np.zeros((0, 2)) if points is None else points.reshape(-1, 2)
    return (points + (left, top)).astype(np.float32)


def _grid(size_wh: tuple[int, ...], count: int) -> np.ndarray:
    cells = (np.indices((count, count)).reshape(2, -1).T + 0.5) / count
    return np.ascontiguousarray(cells * size_wh, np.float32)


def _flow(
    first: np.ndarray, second: np.ndarray, points: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The points that could be followed, in the first picture and in the second."""
    if not len(points):
        return points, points
    ends, found, errors = cv2.calcOpticalFlowPyrLK(
        first, second, points, None, winSize=(13, 13), maxLevel=levels
    )
    good = (found.ravel() == 1) & (errors.ravel() < _FLOW_ERROR)
    return points[good], ends.reshape(-1, 2)[good]
