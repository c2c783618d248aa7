"""Tracking: from a video to the marks in each of its frames.

The video is decoded twice. One pass runs ahead, searching and tracking, and keeps no pictures.
The other follows once a frame's tracks are settled, so memory doesn't grow with the wait.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.boxes import sides_wh
from decal.imaging.media.video import Video
from decal.imaging.media.video_frame import VideoFrame
from decal.inference.box_fusion import Band
from decal.inference.detections import TRACK_ID, Detections
from decal.inference.tracking.motion import GREY_SIDE, GreyFrame, camera_motion
from decal.inference.tracking.tracker import FrameState, Tracker
from decal.inference.tracking.windows import SearchFunction, WindowSearch
from decal.utils.errors import check_number
from decal.utils.prefetch import prefetched

FAINTEST_SHARE = 0.3
"""Detections from this share of the threshold count as a track's evidence."""


@dataclass(frozen=True)
class Tracking:
    """How a video is searched.

    Attributes:
        fps: How many frames to search a second.
        thorough: For when a miss costs more than a false alarm. Search each of those frames in
            full, keep flickers, and follow a mark for as long as any of it is in the frame.
        margin: Seconds by which to lengthen each track at both ends, within its shot.
    """

    fps: float = 5
    thorough: bool = False
    margin: float = 0

    def __post_init__(self) -> None:
        check_number("--fps", self.fps, 0.001, 1000)


def track_video(
    video: Video,
    search: SearchFunction,
    names: list[str],
    band: Band,
    threshold: float,
    options: Tracking,
) -> Generator[Detections, None, None]:
    """Yield the tracked marks of every frame, with their track's number in `data["track_id"]`.

    Args:
        video: What to search.
        search: Runs the network, and keeps scores from `FAINTEST_SHARE` of `threshold`.
        names: The model's classes.
        band: The sizes in pixels that the model knows.
        threshold: The score at which a detection is sure.
        options: How often and how carefully to search.
    """
    searcher = WindowSearch(search, band, options.thorough)
    with (
        closing(prefetched(_moments(video, searcher, threshold, options), 200)) as moments,
        closing(prefetched(video.frames(), 4)) as frames,
    ):
        for moment, frame in zip(moments, frames, strict=False):
            yield _as_detections(moment, frame, names)


def _moments(
    video: Video, searcher: WindowSearch, threshold: float, options: Tracking
) -> Iterator[FrameState]:
    tracker, due = None, 0.0
    with closing(prefetched(_views(video), 12)) as views:
        for frame, view, camera in views:
            tracker = tracker or Tracker(
                frame.size_wh, threshold, 1 / options.fps, options.thorough, options.margin
            )
            end = frame.time + frame.duration
            tracker.advance(frame.time, end, view, camera)
            searcher.move(camera)
            # Search the frame that is on screen at each tick. Timestamps may be rounded to 1 ms.
            if (shown_until := end - min(0.002, frame.duration / 4)) > due:
                due = (math.floor(shown_until * options.fps) + 1) / options.fps
                tracker.update(searcher.search(frame, view, tracker.expected_boxes()))
            yield from tracker.settled()
    if tracker:
        yield from tracker.settled(at_end=True)


def _views(video: Video) -> Iterator[tuple[VideoFrame, GreyFrame, np.ndarray | None]]:
    """Each frame, its small grey form, and the camera's motion from the frame before."""
    before = None
    for frame in video.frames():
        scale = min(1, GREY_SIDE / max(frame.size_wh))
        width, height = (max(1, round(side * scale)) for side in frame.size_wh)
        view = GreyFrame.of(frame.grey((width, height)))
        yield frame, view, None if before is None else camera_motion(before, view)
        before = view


def _as_detections(moment: FrameState, frame: VideoFrame, names: list[str]) -> Detections:
    placements = moment.placed.values()
    boxes = np.array([one.box for one in placements], np.float32).reshape(-1, 4)
    shown = boxes.clip(0, np.array(frame.size_wh * 2, np.float32))
    masks = [
        _cropped(one.box_mask, box, part)
        for one, box, part in zip(placements, boxes, shown, strict=True)
        if one.box_mask is not None
    ]
    found = Detections(
        frame,
        names,
        shown,
        np.array([one.score for one in placements], np.float32),
        np.array([track.class_index for track in moment.placed], int),
        np.stack(masks) if masks else None,
        {TRACK_ID: np.array([track.number for track in moment.placed], int)},
        moment.searched,
    )
    return found[np.argsort(-found.scores, kind="stable")]


def _cropped(box_mask: np.ndarray, box: np.ndarray, part: np.ndarray) -> np.ndarray:
    """A mask that is stretched over `box`, as one stretched over a part of that box."""
    if (box == part).all():
        return box_mask
    side = len(box_mask)
    scale, offset = sides_wh(box) / sides_wh(part), (box[:2] - part[:2]) / sides_wh(part) * side
    return cv2.warpAffine(box_mask, np.column_stack([np.diag(scale), offset]), (side, side))
