"""Measures of how an object looks, by which a miss is compared with the training objects."""

import cv2
import numpy as np

from decal.imaging.boxes import Box, long_side

Ranges = dict[str, tuple[float, float]]


def measure(image: np.ndarray, box: Box) -> dict[str, float]:
    """An object's long side in pixels, and its brightness and contrast in levels of 255.

    Args:
        image: RGB uint8 (height, width, 3).
        box: The object's, as xyxy in pixels.
    """
    left, top = int(box[0]), int(box[1])
    part = image[top : max(top + 1, round(box[3])), left : max(left + 1, round(box[2]))]
    mean, deviation = cv2.meanStdDev(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY))
    size = long_side(box)
    return {"size": float(size), "brightness": mean.item(), "contrast": deviation.item()}


def usual_ranges(objects: list[dict[str, float]]) -> Ranges:
    """The 5th and the 95th percentile of each statistic of `objects`, from `measure`."""
    ranges = {}
    for statistic in objects[0] if objects else ():
        low, high = np.percentile([one[statistic] for one in objects], [5, 95]).round(1).tolist()
        ranges[statistic] = low, high
    return ranges
