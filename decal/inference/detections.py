"""The one type that holds what was found in an image."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.drawing import draw
from decal.imaging.images import encode_jpeg
from decal.imaging.polygons import mask_to_polygons

_LONGEST_PICTURE = 2400
_SHORTEST_PICTURE = 480
_BLUR = 0.5
"""An extent ends halfway across the object's edge, which in a photo is at least a pixel wide."""


def picture_scale(image: np.ndarray) -> float:
    longest = max(image.shape[:2])
    return min(max(longest, _SHORTEST_PICTURE), _LONGEST_PICTURE) / longest


@dataclass(frozen=True, repr=False)
class Detections:
    """Aligned arrays, best score first. In a notebook it shows the drawn picture."""

    image: np.ndarray
    """The RGB uint8 pixels that were searched."""
    class_names: list[str]
    extents_xyxy: np.ndarray
    """float32 (count, 4): where each object is thought to end, in fractions of a pixel."""
    scores: np.ndarray
    class_indices: np.ndarray
    box_masks: np.ndarray | None
    """uint8 (count, side, side): each mask stretched over its extent; 128 and up is inside."""
    source: Path | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: int | slice | list[int] | np.ndarray) -> "Detections":
        """Select as in NumPy: `found[found.scores > 0.9]`."""
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        return replace(
            self,
            extents_xyxy=self.extents_xyxy[rows],
            scores=self.scores[rows],
            class_indices=self.class_indices[rows],
            box_masks=None if self.box_masks is None else self.box_masks[rows],
        )

    @property
    def boxes_xyxy(self) -> np.ndarray:
        """float32 (count, 4): every pixel that an object touches, ending one past the last."""
        starts, ends = self.extents_xyxy[:, :2] - _BLUR, self.extents_xyxy[:, 2:] + _BLUR
        size_wh = np.array(self.image.shape[1::-1], np.float32)
        return np.hstack([np.floor(starts).clip(0), np.minimum(np.ceil(ends), size_wh)])

    @property
    def names(self) -> list[str]:
        return [self.class_names[index] for index in self.class_indices]

    @property
    def masks(self) -> np.ndarray | None:
        """Boolean (count, height, width), built on each use. None from a model without masks."""
        if self.box_masks is None:
            return None
        masks = np.zeros((len(self), *self.image.shape[:2]), bool)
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
        scale = side / (box[2:] - box[:2])
        to_grid = np.column_stack(
            [np.diag(scale * step), (corner + step / 2 - box[:2]) * scale - 0.5]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        levels = cv2.warpAffine(self.box_masks[row], to_grid, size_wh.tolist(), flags=flags)
        mask = levels >= min(128, max(1, levels.max()))  # However unsure, it is not left empty.
        return mask, (int(corner[0]), int(corner[1]))

    def to_annotations(self) -> list[Annotation]:
        annotations = []
        for row, box in enumerate(self.boxes_xyxy.tolist()):
            annotation = Annotation(int(self.class_indices[row]), tuple(box))
            annotation.score = round(float(self.scores[row]), 6)
            if self.box_masks is not None:
                step = 1 + int(max(box[2] - box[0], box[3] - box[1]) // 1000)
                mask, corner = self.mask_in_box(row, step)
                rings = (
                    ring * step + np.array(corner, np.float32) for ring in mask_to_polygons(mask)
                )
                annotation.polygons = [
                    np.minimum(r, np.array(self.image.shape[1::-1], np.float32)) for r in rings
                ]
                annotation.area = int(mask.sum()) * step**2 or None
            annotations.append(annotation)
        return annotations

    def draw(self) -> np.ndarray:
        """The RGB picture with masks, boxes, names and scores, at 480 to 2,400 px."""
        return draw(self.image, self.to_annotations(), self.class_names, picture_scale(self.image))

    def __repr__(self) -> str:
        found = (f"{name} {score:.2f}" for name, score in zip(self.names, self.scores, strict=True))
        return f"Detections({', '.join(found) or 'none'})"

    def _repr_jpeg_(self) -> bytes:
        return encode_jpeg(self.draw())
