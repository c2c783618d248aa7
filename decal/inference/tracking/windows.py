"""Where to search a video's frame: all of it, or only round tracks and where it has changed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.boxes import box_area, box_iou, box_size, long_side, share_inside
from decal.imaging.media.frames import Frame
from decal.inference.box_fusion import Band, group_boxes
from decal.inference.detections import Detections
from decal.inference.multiscale import choose_scales
from decal.inference.tracking.motion import GreyFrame

SearchFunction = Callable[[np.ndarray, float | None], Detections]
"""Searches RGB pixels, from a given finest scale or else from the usual one."""

_FULL_SEARCH_SECONDS = 1.0
_MOST_COST = 0.6
"""Windows that would cost more than this share of a full search are replaced by one."""
_MOST_CHANGED_PIXELS = 700_000
"""Where more has changed, the frame is searched reduced. Small new marks wait for a full search."""
_WINDOW_COST = 200**2
"""What a window costs whatever its size, in searched pixels."""
_CONTEXT = 40
"""The searched pixels that the network needs round an object."""
_CHANGE = 16
"""Grey levels."""
_STEP = 1.5


@dataclass
class Window:
    """A part of the frame to search, in whole pixels, from the scale `finest` down."""

    box: np.ndarray
    finest: float
    around: np.ndarray | None = None
    """The tracked box that it is for. Its scales suit nothing smaller."""


class WindowSearch:
    """Searches the frames of one video, each as cheaply as it can.

    Args:
        search: Runs the network.
        band: The sizes in pixels that the model knows.
        thorough: Search every frame in full.
    """

    def __init__(self, search: SearchFunction, band: Band, thorough: bool) -> None:
        self._search, self._band, self._thorough = search, band, thorough
        self._reference: tuple[GreyFrame, float] | None = None
        """The shot's last frame that was searched in full, and its time."""
        self._motion = np.eye(3)

    def move(self, camera: np.ndarray | None) -> None:
        """Note the camera's motion to the next frame, or None for a cut."""
        if camera is None:
            self._reference = None
        else:
            self._motion = camera @ self._motion

    def search(
        self, frame: Frame, view: GreyFrame, tracked: Sequence[np.ndarray]
    ) -> Detections | None:
        """Search a frame, or return None if no part of it needs that.

        Args:
            frame: The frame in full.
            view: Its grey form, in which changes are looked for.
            tracked: The boxes at which marks are expected, as xyxy in the frame's pixels.
        """
        assert frame.time is not None
        windows = self._windows(frame, view, tracked)
        if windows is None:
            self._reference, self._motion = (view, frame.time), np.eye(3)
            return self._search(frame.pixels, None)
        parts = [self._search_window(frame, window) for window in windows]
        return _joined(frame, parts) if parts else None

    def _windows(
        self, frame: Frame, view: GreyFrame, tracked: Sequence[np.ndarray]
    ) -> list[Window] | None:
        """None where a full search is due, or costs little more."""
        assert frame.time is not None
        if self._thorough or self._reference is None:
            return None
        reference, searched_at = self._reference
        if frame.time - searched_at > _FULL_SEARCH_SECONDS - 0.05:
            return None
        size_wh, finest = frame.size_wh, choose_scales(frame.size_wh, self._band)[0]
        windows = [
            Window(_padded(box * max(size_wh), 2 * _CONTEXT / finest, size_wh), finest)
            for box in changed_boxes(reference, view, self._motion)
        ]
        if _cost(windows) > _MOST_CHANGED_PIXELS:
            coarse = finest
            while math.prod(size_wh) * coarse**2 > _MOST_CHANGED_PIXELS:
                coarse /= _STEP
            windows = [Window(np.array([0, 0, *size_wh]), coarse)]
        for box in tracked:
            scale = finest
            while long_side(box) * scale > 1.75 * self._band[1]:
                scale /= _STEP
            window = _padded(box, _CONTEXT / scale + 0.1 * long_side(box), size_wh)
            if not any(self._covers(other, window, box) for other in windows):
                windows.append(Window(window, scale, box))
        return windows if _cost(windows) < _MOST_COST * math.prod(size_wh) * finest**2 else None

    def _covers(self, window: Window, wanted: np.ndarray, box: np.ndarray) -> bool:
        """Whether a window already serves the tracked `box`, which wants the window `wanted`."""
        if window.around is not None:
            return bool(box_iou(window.around, box) > 0.6)
        is_large_enough = box_size(box) * window.finest > 2 * self._band[0]
        return bool(is_large_enough and share_inside(wanted, window.box) > 0.95)

    def _search_window(self, frame: Frame, window: Window) -> Detections:
        left, top, right, bottom = window.box.tolist()
        pixels = np.ascontiguousarray(frame.pixels[top:bottom, left:right])
        found = self._search(pixels, window.finest)
        found.extents_xyxy[:] += (left, top, left, top)
        # What touches the window's edge is cut off, unless that is the frame's edge too.
        is_inner = window.box != (0, 0, *frame.size_wh)
        is_whole = ~((np.abs(found.extents_xyxy - window.box) < 3) & is_inner).any(1)
        if window.around is not None:
            is_whole &= box_iou(window.around, found.extents_xyxy) > 0.1
        return found[is_whole]


def changed_boxes(reference: GreyFrame, view: GreyFrame, motion: np.ndarray) -> list[np.ndarray]:
    """What `view` shows that `reference` didn't, allowing for the camera's (3, 3) `motion`.

    The boxes are in units of the frame's long side.
    """
    current = view.thumbnail
    matrix = motion[:2].copy()
    matrix[:, 2] *= max(current.shape) / max(view.grey.shape)
    size_wh, square = current.shape[::-1], np.ones((3, 3), np.uint8)
    expected = cv2.warpAffine(reference.thumbnail, matrix, size_wh, borderMode=cv2.BORDER_REPLICATE)
    # The neighbours' range forgives a pixel of misalignment.
    darker = cv2.subtract(cv2.erode(expected, square), current)
    lighter = cv2.subtract(current, cv2.dilate(expected, square))
    changed = (np.maximum(darker, lighter) > _CHANGE).view(np.uint8)
    reach = 5
    joined = cv2.dilate(changed, np.ones((2 * reach + 1,) * 2, np.uint8))
    boxes = []
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        x, y, width, height = cv2.boundingRect(changed[top : top + height, left : left + width])
        boxes.append(np.array([x, y, x + width, y + height]) + (left, top) * 2)
    return [box / max(size_wh) for box in boxes]


def _padded(box: np.ndarray, margin: float, size_wh: tuple[int, int]) -> np.ndarray:
    padded = box + np.array([-1, -1, 1, 1]) * margin
    return padded.round().clip(0, size_wh * 2).astype(int)


def _cost(windows: list[Window]) -> float:
    """In searched pixels, at the finest scales."""
    return sum(float(box_area(one.box)) * one.finest**2 + _WINDOW_COST for one in windows)


def _joined(frame: Frame, parts: list[Detections]) -> Detections:
    """All that the windows found, with each object once."""
    parts = [part for part in parts if len(part)] or parts[:1]
    boxes = np.concatenate([part.extents_xyxy for part in parts])
    scores = np.concatenate([part.scores for part in parts])
    classes = np.concatenate([part.class_indices for part in parts])
    masks = [part.box_masks for part in parts if part.box_masks is not None]
    box_masks = np.concatenate(masks) if masks else None
    found = Detections(frame, parts[0].class_names, boxes, scores, classes, box_masks)
    return found[np.unique(group_boxes(boxes, scores, classes))] if len(found) else found
