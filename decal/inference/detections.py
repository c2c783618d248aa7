"""The one type that holds what was found in a photo, a page or a frame of video."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from decal.data.class_names import match_names, select_names
from decal.data.dataset import Annotation
from decal.imaging.boxes import long_side, sides_wh
from decal.imaging.drawing import draw, picture_scale
from decal.imaging.images import encode_jpeg
from decal.imaging.media.frames import Frame
from decal.imaging.polygons import mask_to_polygons
from decal.utils.errors import DecalError

TRACK_ID = "track_id"
"""The key in `Detections.data` of a video's track numbers, which count from 1 in each file."""
_BLUR = 0.5
"""An extent ends halfway across the object's edge, which in a photo is at least a pixel wide."""


class Names(list[str]):
    """A list of class names. Compared with one name, it gives a boolean array as NumPy does."""

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, str):
            return list(self) == other
        return np.array([index is not None for index in match_names(self, [other])], bool)

    def __ne__(self, other: object) -> Any:
        return ~(self == other) if isinstance(other, str) else list(self) != other


@dataclass(frozen=True, repr=False)
class Detections:
    """Aligned arrays, best score first. In a notebook it shows the drawn picture.

    Example:
        found = detector.predict("street.jpg")
        found[found.scores > 0.9].boxes_xyxy, found["dhl"].to_rows()
    """

    picture: Frame | np.ndarray
    """What was searched: a frame of an input, or bare RGB pixels. See `image` and `frame`."""
    class_names: list[str]
    extents_xyxy: np.ndarray
    """float32 (count, 4): where each object is thought to end, in fractions of a pixel."""
    scores: np.ndarray
    class_indices: np.ndarray
    box_masks: np.ndarray | None
    """uint8 (count, side, side): each mask stretched over its extent; 128 and up is inside."""
    data: dict[str, np.ndarray] = field(default_factory=dict)
    """Further fields, a row for each detection. Those of one value a row reach the tables."""
    searched: bool = True
    """False for a video's frame between two searched ones, whose boxes follow the picture."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: int | slice | str | Sequence[Any] | np.ndarray) -> "Detections":
        """Select as in NumPy, `found[found.scores > 0.9]`, or by class, `found[["dhl", "ups"]]`."""
        selection: Any = [chosen] if isinstance(chosen, str) else chosen
        if isinstance(selection, list | tuple) and selection and isinstance(selection[0], str):
            wanted = set(selection)
            if not wanted <= set(self.class_names):
                wanted = set(select_names(self.class_names, selection))
            selection = np.array([name in wanted for name in self.names], bool)
        elif isinstance(selection, bool | np.bool_):
            raise DecalError("Select detections with one boolean for each, not a single one.")
        rows = np.atleast_1d(np.arange(len(self))[selection])
        return replace(
            self,
            extents_xyxy=self.extents_xyxy[rows],
            scores=self.scores[rows],
            class_indices=self.class_indices[rows],
            box_masks=None if self.box_masks is None else self.box_masks[rows],
            data={key: values[rows] for key, values in self.data.items()},
        )

    @property
    def frame(self) -> Frame:
        return self.picture if isinstance(self.picture, Frame) else Frame(self.picture)

    @property
    def image(self) -> np.ndarray:
        """The RGB uint8 pixels that were searched, (height, width, 3)."""
        return self.frame.pixels

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.frame.size_wh

    @property
    def source(self) -> Path | None:
        return self.frame.source

    @property
    def page(self) -> int | None:
        """Counted from 1, in a PDF or an image of several frames."""
        return self.frame.page

    @property
    def time(self) -> float | None:
        """Seconds from the start, in a video."""
        return self.frame.time

    @property
    def boxes_xyxy(self) -> np.ndarray:
        """float32 (count, 4): every pixel that an object touches, ending one past the last."""
        starts, ends = self.extents_xyxy[:, :2] - _BLUR, self.extents_xyxy[:, 2:] + _BLUR
        size_wh = np.array(self.size_wh, np.float32)
        return np.hstack([np.floor(starts).clip(0), np.minimum(np.ceil(ends), size_wh)])

    @property
    def boxes_points(self) -> np.ndarray | None:
        """(count, 4) on a PDF's page: left, bottom, right and top in its own points, y upwards."""
        if (to_points := self.frame.to_points) is None:
            return None
        corners = self.boxes_xyxy.reshape(-1, 2, 2) @ to_points[:, :2].T + to_points[:, 2]
        return np.hstack([corners.min(1), corners.max(1)])

    @property
    def names(self) -> Names:
        return Names(self.class_names[index] for index in self.class_indices)

    @property
    def masks(self) -> np.ndarray | None:
        """Boolean (count, height, width), built on each use. None from a model without masks."""
        if self.box_masks is None:
            return None
        masks = np.zeros((len(self), *self.size_wh[::-1]), bool)
        for row, frame in enumerate(masks):
            mask, (left, top) = self.mask_in_box(row)
            frame[top : top + len(mask), left : left + mask.shape[1]] = mask
        return masks

    def mask_in_box(self, row: int, step: int = 1) -> tuple[np.ndarray, tuple[int, int]]:
        """One mask over its own box, a pixel in every `step`, and the box's left and top."""
        assert self.box_masks is not None
        box, side = self.extents_xyxy[row].astype(float), self.box_masks.shape[1]
        corner = np.floor(box[:2])
        size_wh = np.ceil((box[2:] - corner) / step).astype(int)
        scale = side / sides_wh(box)
        to_grid = np.column_stack(
            [np.diag(scale * step), (corner + step / 2 - box[:2]) * scale - 0.5]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        levels = cv2.warpAffine(self.box_masks[row], to_grid, size_wh.tolist(), flags=flags)
        mask = levels >= min(128, max(1, levels.max()))  # However unsure, it is not left empty.
        return mask, (int(corner[0]), int(corner[1]))

    def to_annotations(self) -> list[Annotation]:
        """The detections as a data set's labels, with their masks traced as polygons."""
        annotations = []
        for row, box in enumerate(self.boxes_xyxy.tolist()):
            annotation = Annotation(int(self.class_indices[row]), tuple(box))
            annotation.score = round(float(self.scores[row]), 6)
            if self.box_masks is not None:
                step = 1 + int(long_side(box) // 1000)
                mask, corner = self.mask_in_box(row, step)
                rings = (
                    ring * step + np.array(corner, np.float32) for ring in mask_to_polygons(mask)
                )
                annotation.polygons = [
                    np.minimum(r, np.array(self.size_wh, np.float32)) for r in rings
                ]
                annotation.area = int(mask.sum()) * step**2 or None
            annotations.append(annotation)
        return annotations

    def to_rows(self) -> list[dict[str, Any]]:
        """A table: a dict of plain values for each detection, as for `pandas.DataFrame`."""
        source = None if self.source is None else str(self.source)
        time = None if self.time is None else round(self.time, 3)
        columns = {"class": self.names, "score": self.scores.astype(float).round(6).tolist()}
        edges = self.boxes_xyxy.astype(int).T.tolist()
        columns |= zip(("left", "top", "right", "bottom"), edges, strict=True)
        if (points := self.boxes_points) is not None:
            edges = points.round(2).T.tolist()
            columns |= zip(("left_pt", "bottom_pt", "right_pt", "top_pt"), edges, strict=True)
        columns |= {key: values.tolist() for key, values in self.data.items() if values.ndim == 1}
        return [
            {"source": source, "page": self.page, "time": time}
            | {key: values[row] for key, values in columns.items()}
            for row in range(len(self))
        ]

    def to_json(self) -> str:
        """The rows of `to_rows` as a JSON list."""
        return json.dumps(self.to_rows())

    def to_supervision(self) -> Any:
        """A `supervision.Detections`, with masks, `data["class_name"]` and any `tracker_id`."""
        try:
            import supervision
        except ImportError:
            raise DecalError("This needs another package: run 'pip install supervision'.") from None
        data: dict[str, Any] = {**self.data, "class_name": np.array(self.names, str)}
        return supervision.Detections(
            xyxy=self.boxes_xyxy,
            mask=self.masks,
            confidence=self.scores,
            class_id=self.class_indices.astype(int),
            tracker_id=data.pop(TRACK_ID, None),
            data=data,
        )

    def draw(self) -> np.ndarray:
        """The RGB picture with masks, boxes, names and scores, at 480 to 2,400 px."""
        return draw(self.image, self.to_annotations(), self.class_names, picture_scale(self.image))

    def __repr__(self) -> str:
        found = (f"{name} {score:.2f}" for name, score in zip(self.names, self.scores, strict=True))
        return f"Detections({', '.join(found) or 'none'})"

    def _repr_jpeg_(self) -> bytes:
        return encode_jpeg(self.draw())
