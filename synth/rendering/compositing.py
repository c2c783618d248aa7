"""The pure half of generation: from a planned scene to pixels and labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.boxes import Box
from decal.imaging.camera import develop, distort
from decal.imaging.layers import clip_to, over
from decal.imaging.polygons import mask_to_polygons
from synth.recipe import Objects
from synth.rendering.panels import paint_panel
from synth.rendering.scene import Scene

_FEWEST_PIXELS = 12
_FAINTEST = 7
"""The difference from its surroundings, in levels of 255, below which an object isn't there."""


@dataclass
class Frame:
    """A finished image with its labels."""

    image: np.ndarray
    """RGB uint8."""
    instances: np.ndarray
    """(height, width) uint8, where k marks the k-th annotation and 0 the rest."""
    annotations: list[Annotation]
    decoys_xyxy: list[Box]
    """About where each decoy lies."""


def render(scene: Scene, settings: Objects) -> Frame:
    """Draw a scene, and label the objects that can be seen in it.

    Args:
        scene: What `Planner.plan` returns. It is left unchanged.
        settings: The recipe's `objects`, which say how much of an object must show.
    """
    image = scene.backdrop.pixels.copy()
    owners = np.zeros(image.shape[:2], np.uint8)
    for group in scene.groups:
        if group.panel:
            paint_panel(image, group.panel, scene.backdrop.allowed)

    objects, decoys = [], []
    for group in scene.groups:
        for piece in group.pieces:
            layer, left, top = group.warp.apply(
                piece.artwork, piece.rect, group.material.margin, piece.redrawing
            )
            layer, alpha = group.material.apply(layer, piece.artwork.is_plate)
            region, inside = clip_to(image, layer, left, top)
            if not inside.size:
                continue
            over(image[region], inside)
            number = 0
            solid = _solid(alpha)
            if piece.class_index is not None:
                objects.append((piece.class_index, np.count_nonzero(solid), region))
                number = len(objects)
            elif piece.is_decoy:
                x, y, width, height = cv2.boundingRect(solid.view(np.uint8))
                decoys.append((left + x, top + y, left + x + width, top + y + height))
            _stamp(owners[region], clip_to(image, solid, left, top)[1], number)

    if scene.camera.lens:
        image, owners = distort(image, owners, scene.camera.lens)
    frame = Frame(develop(image, scene.camera), np.zeros_like(owners), [], decoys)
    for number, (class_index, whole_area, region) in enumerate(objects, 1):
        if scene.camera.lens:
            x, y, width, height = cv2.boundingRect((owners == number).view(np.uint8))
            region = slice(max(0, y - 2), y + height + 2), slice(max(0, x - 2), x + width + 2)
        least = max(_FEWEST_PIXELS, settings.min_visible * whole_area)
        _label(frame, owners[region] == number, region, class_index, least)
    return frame


def _solid(alpha: np.ndarray) -> np.ndarray:
    """A mark's pixels: those it half covers, or a quarter if its lines are under a pixel wide."""
    solid = alpha >= 128
    if 255 * np.count_nonzero(solid) < 0.6 * cv2.sumElems(alpha)[0]:
        return alpha >= 64
    return solid


def _stamp(numbers: np.ndarray, mask: np.ndarray, number: int) -> None:
    """As `numbers[mask] = number`, several times faster."""
    cv2.copyTo(np.full(mask.shape, number, np.uint8), mask.view(np.uint8), numbers)


def _label(
    frame: Frame, mask: np.ndarray, region: tuple[slice, slice], class_index: int, least_area: float
) -> None:
    """Add an annotation for `mask`, which covers `region`, unless it is a sliver or invisible."""
    area = np.count_nonzero(mask)
    if area < least_area or not _stands_out(frame.image[region], mask.view(np.uint8)):
        return
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    left, top = region[1].start + x, region[0].start + y
    polygons = mask_to_polygons(mask[y : y + height, x : x + width], (left, top))
    box = left, top, left + width, top + height
    frame.annotations.append(Annotation(class_index, box, polygons, int(area)))
    _stamp(frame.instances[region], mask, len(frame.annotations))


def _stands_out(pixels: np.ndarray, mask: np.ndarray) -> bool:
    mean, spread = (values.ravel().tolist() for values in cv2.meanStdDev(pixels, mask=mask))
    if max(spread) >= 3 * _FAINTEST:
        return True
    around = cv2.dilate(mask, None, iterations=2) - mask
    outside = np.ravel(cv2.meanStdDev(pixels, mask=around))
    return bool(np.abs(outside - (mean + spread)).max() >= _FAINTEST)
