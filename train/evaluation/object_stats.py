"""Measures of how an object looks, by which a miss is compared with the training objects."""

import cv2
import numpy as np

from decal.imaging.boxes import Box

Ranges = dict[str, tuple[float, float]]


def measure(image: np.ndarray, box: Box) -> dict[str, float]:
    """Size in pixels, and brightness and contrast in levels of 255."""
    left, top = int(box[0]), int(box[1])
    part = image[top : max(top + 1, round(box[3])), left : max(left + 1, round(box[2]))]
    mean, deviation = cv2.meanStdDev(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY))
    size = max(box[2] - box[0], box[3] - box[1])
    return {"size": float(size), "brightness": mean.item(), "contrast": deviation.item()}


def usual_ranges(objects: list[dict[str, float]]) -> Ranges:
    """The 5th and the 95th percentile of each trait."""
    ranges = {}
    for trait in objects[0] if objects else ():
        low, high = np.percentile([one[trait] for one in objects], [5, 95]).round(1).tolist()
        ranges[trait] = low, high
    return ranges
