"""How long each class is on screen in a video, and each of its appearances."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from decal.imaging.boxes import box_area, centres_xy
from decal.imaging.media.video import Video
from decal.inference.detections import TRACK_ID, Detections
from decal.results.records import FrameRecord
from decal.results.writers import Writer


@dataclass
class _Appearance:
    """One track. Its sums are of score, share, x and y, each weighted by the frames' seconds."""

    name: str
    start: float
    end: float = 0
    seconds: float = 0
    sums: np.ndarray = field(default_factory=lambda: np.zeros(4))

    def row(self, number: int) -> dict[str, Any]:
        score, share, x, y = (self.sums / self.seconds).tolist()
        times = {"start": self.start, "end": self.end, "seconds": self.seconds}
        return {
            "class": self.name,
            **{key: round(value, 3) for key, value in times.items()},
            "score": round(score, 3),
            "share": round(share, 6),
            "x": round(x, 3),
            "y": round(y, 3),
            TRACK_ID: number,
        }


@dataclass
class Exposure(Writer):
    """Leaves a video's `seconds`, `exposure` rows and `appearances` rows in the record's `data`."""

    _appearances: dict[int, _Appearance] = field(default_factory=dict)
    _totals: dict[str, np.ndarray] = field(default_factory=dict)
    """By class: its seconds, and its share of the frame times those seconds."""
    _end: float = 0

    def is_wanted(self) -> bool:
        return isinstance(self.media, Video)

    def add(self, found: Detections, frame: FrameRecord | None) -> None:
        time, duration = found.frame.time, found.frame.duration
        assert time is not None and duration is not None
        self._end = time + duration
        boxes, names = found.boxes_xyxy / (found.size_wh * 2), found.names
        values = np.column_stack([found.scores, box_area(boxes), centres_xy(boxes)])
        for number, name, value in zip(found.data[TRACK_ID].tolist(), names, values, strict=True):
            appearance = self._appearances.setdefault(number, _Appearance(name, time))
            appearance.end = self._end
            appearance.seconds += duration
            appearance.sums += value * duration
        for name in set(names):
            own = boxes[[one == name for one in names]]
            share = shapely.union_all(shapely.box(*own.T)).area
            self._totals[name] = self._totals.get(name, 0) + np.array([1, share]) * duration

    def finish(self) -> None:
        counts = Counter(one.name for one in self._appearances.values())
        self.record.data["seconds"] = round(self._end, 3)
        self.record.data["appearances"] = [one.row(k) for k, one in self._appearances.items()]
        self.record.data["exposure"] = [
            {
                "class": name,
                "seconds": round(float(seconds), 3),
                "appearances": counts[name],
                "mean_share": round(float(covered / seconds), 6),
                "share_of_time": round(float(seconds / self._end), 4),
            }
            for name, (seconds, covered) in sorted(self._totals.items())
        ]
