"""Links a video's detections into tracks, and places each track in every frame."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from decal.imaging.boxes import box_iou, box_size, centres_xy, share_inside, sides_wh
from decal.inference.detections import Detections
from decal.inference.tracking.motion import GreyFrame, follow_box, patch_of, patch_similarity
from decal.inference.tracking.tracks import Placement, Track

_ALIKE = 0.55
"""The correlation with its last detection from which a box still shows the mark."""
_UNSEEN_SECONDS = 1.2
"""How long a mark that looks the same is followed without a detection, backwards or forwards."""
_BRIDGE_SECONDS = 0.5
"""How long a mark may be hidden."""
_JUDGED_SECONDS = 8.0
"""A doubtful track is judged on this much of what follows each of its frames."""
_MOST_VIEWS = 150
_SAME_PLACE = 0.5


@dataclass
class FrameState:
    """One frame, while its tracks may still change."""

    time: float
    end: float
    view: GreyFrame | None
    """Kept only as long as a new track may be followed back to it."""
    camera: np.ndarray | None
    """The motion from the frame before, or None after a cut."""
    searched: bool = False
    sure: list[np.ndarray] = field(default_factory=list)
    """The boxes of its detections that reach the threshold."""
    placed: dict[Track, Placement] = field(default_factory=dict)


class Tracker:
    """Give it each frame with `advance` and each search with `update`, and take `settled` frames.

    Args:
        size_wh: The frames' size.
        threshold: The score at which a detection is sure.
        interval: The seconds between searches.
        thorough: Report a track with even one sure detection, and while any of it is in the frame.
        margin: Seconds by which to lengthen tracks at both ends, within their shot.
    """

    def __init__(
        self,
        size_wh: tuple[int, int],
        threshold: float,
        interval: float,
        thorough: bool = False,
        margin: float = 0,
    ) -> None:
        self._frame_box = np.array([0, 0, *size_wh], float)
        self._threshold, self._thorough, self._margin = threshold, thorough, margin
        self._unseen = max(_UNSEEN_SECONDS, interval) + margin
        self._bridge = max(_BRIDGE_SECONDS, interval) + margin
        self._least_inside = 0.02 if thorough else 0.5
        self._moments: deque[FrameState] = deque()
        self._viewed: deque[FrameState] = deque()
        self._tracks: list[Track] = []
        self._start: float | None = None
        self._reported = 0

    def expected_boxes(self) -> list[np.ndarray]:
        """Where the tracks that are worth another look are in the newest frame."""
        boxes = (track.latest.box for track in self._tracks if track.is_promising(self._threshold))
        return [self._clipped(box) for box in boxes if self._is_inside(box, 0.3)]

    def advance(self, time: float, end: float, view: GreyFrame, camera: np.ndarray | None) -> None:
        """Move every track on to the next frame.

        Args:
            time: When the frame appears, in seconds.
            end: When it gives way to the next.
            view: Its picture.
            camera: The (3, 3) motion from the frame before. None at the first and at a cut.
        """
        for track in list(self._tracks):
            lost_too_long = track.lost_at is not None and time - track.lost_at > self._bridge + 0.05
            if camera is None or lost_too_long or time - track.seen_until > self._unseen:
                self._end(track)
        moment = FrameState(time, end, view, camera)
        for track in self._tracks:
            box = self._followed(track.latest.box, self._viewed[-1], moment, camera)
            track.latest = moment.placed[track] = replace(track.latest, box=box)
            if track.lost_at is None and not self._shows(moment, box, track.patch):
                track.lost_at = time
        self._start = time if self._start is None else self._start
        self._moments.append(moment)
        self._viewed.append(moment)
        while self._viewed[0] is not moment and (
            camera is None
            or len(self._viewed) > _MOST_VIEWS
            or self._viewed[0].end < time - self._unseen
        ):
            self._viewed.popleft().view = None

    def update(self, found: Detections | None) -> None:
        """Take in the search of the newest frame, with its detections under the threshold."""
        moment = self._moments[-1]
        moment.searched = True
        unmatched = list(self._tracks)
        for row in np.argsort(-found.scores, kind="stable") if found is not None else []:
            assert found is not None
            mask = None if found.box_masks is None else found.box_masks[row]
            seen = Placement(found.extents_xyxy[row].astype(float), float(found.scores[row]), mask)
            class_index = int(found.class_indices[row])
            if track := self._nearest(seen.box, class_index, unmatched):
                unmatched.remove(track)
                self._correct(track, seen)
            else:
                track = self._begin(class_index, seen)
            track.latest = moment.placed[track] = seen
            track.patch = self._patch(moment, seen.box)
            track.seen_until, track.lost_at = moment.end, None
            track.size = max(track.size, float(box_size(seen.box) / box_size(self._frame_box)))
            track.scores.append(seen.score)
            if seen.score >= self._threshold:
                moment.sure.append(seen.box)
        for track in unmatched:
            is_in_view = track.lost_at is None and self._is_inside(track.latest.box, 0.9)
            if is_in_view and (self._thorough or track.is_promising(self._threshold)):
                track.scores.append(0)
                if _is_among(track.latest.box, moment.sure):  # A board has changed its brand.
                    track.lost_at = moment.time

    def settled(self, *, at_end: bool = False) -> Iterator[FrameState]:
        """Hand over the frames that can't change any more, with only the tracks to report."""
        for track in list(self._tracks) if at_end else []:
            self._end(track)
        now = self._moments[-1].end if self._moments else 0
        while self._moments and (at_end or self._is_settled(self._moments[0], now)):
            moment = self._moments.popleft()
            moment.placed = dict(self._reportable(moment, now - (self._start or 0)))
            yield moment

    def _is_settled(self, moment: FrameState, now: float) -> bool:
        if moment.view is not None:
            return False
        waited = now - moment.end > _JUDGED_SECONDS
        return all(
            track.end is not None
            or (
                moment.end <= track.seen_until
                and (waited or track.number or track.is_sure(self._threshold))
            )
            for track in moment.placed
        )

    def _reportable(self, moment: FrameState, seconds: float) -> Iterator[tuple[Track, Placement]]:
        """Of two tracks in one place, the stronger is reported."""
        believed = [track for track in moment.placed if self._is_believed(track, seconds)]
        taken: list[np.ndarray] = []
        for track in sorted(believed, key=lambda track: -track.strength):
            placed = moment.placed[track]
            if not self._is_inside(placed.box, self._least_inside):
                continue
            if not self._thorough and _is_among(placed.box, taken):
                continue
            taken.append(placed.box)
            if track.number is None:
                self._reported += 1
                track.number = self._reported
            yield track, placed

    def _is_believed(self, track: Track, seconds: float) -> bool:
        if track.number or (self._thorough and max(track.scores) >= self._threshold):
            return True
        return track.is_believed(self._threshold, seconds)

    def _nearest(self, box: np.ndarray, class_index: int, tracks: list[Track]) -> Track | None:
        """The track that a detection continues. One that the flow has lost may be further off."""
        best, best_overlap = None, 0.25
        for track in tracks:
            if track.class_index == class_index:
                expected = self._clipped(track.latest.box)
                overlap = float(box_iou(box, expected))
                if track.lost_at is not None:
                    overlap = max(overlap, 0.9 * float(box_iou(_tripled(box), _tripled(expected))))
                if overlap > best_overlap:
                    best, best_overlap = track, overlap
        return best

    def _correct(self, track: Track, seen: Placement) -> None:
        """Spread the flow's drift over the frames since the last detection."""
        now, drift = self._moments[-1].time, seen.box - self._clipped(track.latest.box)
        for moment in reversed(self._moments):
            if moment.end <= track.seen_until or track not in moment.placed:
                break
            placed = moment.placed[track]
            share = (moment.end - track.seen_until) / (self._moments[-1].end - track.seen_until)
            if moment.time < now and (sides_wh(box := placed.box + drift * share) >= 1).all():
                placed.box = box

    def _begin(self, class_index: int, seen: Placement) -> Track:
        """Start a track, and follow it back to where the mark came into view."""
        later = self._viewed[-1]
        track = Track(class_index, seen, self._patch(later, seen.box), later.time, later.end)
        self._tracks.append(track)
        box, shown = seen.box, True
        for moment in list(self._viewed)[-2::-1]:
            assert later.camera is not None
            box = self._followed(box, later, moment, np.linalg.inv(later.camera))
            shown = shown and self._shows(moment, box, track.patch)
            shown = shown and not _is_among(box, moment.sure)
            if shown:
                track.start = moment.time
            elif moment.end <= track.start - self._margin + 1e-6:
                break
            moment.placed[track], later = replace(seen, box=box), moment
        return track

    def _end(self, track: Track) -> None:
        """End it where its box stopped showing the mark."""
        self._tracks.remove(track)
        track.end = self._viewed[-1].end if track.lost_at is None else track.lost_at
        for moment in reversed(self._moments):
            if moment.time < track.end + self._margin - 1e-6:
                break
            moment.placed.pop(track, None)

    def _followed(
        self, box: np.ndarray, source: FrameState, target: FrameState, camera: np.ndarray | None
    ) -> np.ndarray:
        assert source.view and target.view and camera is not None
        scale = self._to_view(source.view)
        return follow_box(source.view, target.view, box * scale, camera) / scale

    def _patch(self, moment: FrameState, box: np.ndarray) -> np.ndarray:
        assert moment.view
        return patch_of(moment.view, box * self._to_view(moment.view))

    def _shows(self, moment: FrameState, box: np.ndarray, patch: np.ndarray) -> bool:
        inside = self._is_inside(box, self._least_inside)
        return inside and patch_similarity(self._patch(moment, box), patch) > _ALIKE

    def _to_view(self, view: GreyFrame) -> np.ndarray:
        return np.tile(view.grey.shape[::-1] / self._frame_box[2:], 2)

    def _is_inside(self, box: np.ndarray, share: float) -> bool:
        return bool(share_inside(box, self._frame_box) >= share)

    def _clipped(self, box: np.ndarray) -> np.ndarray:
        return box.clip(0, np.tile(self._frame_box[2:], 2))


def _is_among(box: np.ndarray, boxes: list[np.ndarray]) -> bool:
    return any(box_iou(box, other) > _SAME_PLACE for other in boxes)


def _tripled(box: np.ndarray) -> np.ndarray:
    centre, reach = centres_xy(box), sides_wh(box) * 1.5
    return np.concatenate([centre - reach, centre + reach])
