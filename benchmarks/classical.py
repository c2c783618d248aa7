"""Detectors that need no training, as baselines: template matching, and SIFT with RANSAC."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.baselines import Finder, each_artwork, on_ground, suppress_overlaps
from decal.data.dataset import Annotation
from decal.imaging.boxes import corners_of
from decal.imaging.images import resize, scaled_size_wh
from synth.assets.artwork import Artwork


def _grey(artwork: Artwork, long_side: int, margin: int) -> np.ndarray:
    return cv2.cvtColor(on_ground(artwork, long_side, margin), cv2.COLOR_RGB2GRAY)


def template_matcher(templates: Path) -> Finder:
    """Normalised correlation, in either polarity, at scales 15% apart and two widths."""
    patterns = []
    for class_index, artwork in each_artwork(templates):
        grey = _grey(artwork, round(32 / np.prod(artwork.extent_wh) ** 0.5), margin=3)
        patterns += [(class_index, cv2.resize(grey, None, fx=fx, fy=1)) for fx in (1, 0.8)]

    def find(rgb: np.ndarray) -> list[Annotation]:
        grey, found = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), []
        for scale in 1.15 ** -np.arange(22.0):
            level = resize(grey, scaled_size_wh(grey, scale))
            for class_index, pattern in patterns:
                height, width = pattern.shape
                if height <= len(level) and width <= level.shape[1]:
                    fit = np.abs(cv2.matchTemplate(level, pattern, cv2.TM_CCOEFF_NORMED))
                    for _ in range(2):
                        _, score, _, (x, y) = cv2.minMaxLoc(fit)
                        box = np.array([x, y, x + width, y + height]) / scale
                        found.append(Annotation(class_index, tuple(box), score=score))
                        cv2.circle(fit, (x, y), 20, 0, cv2.FILLED)
        return suppress_overlaps(found)

    return find


def sift_matcher(templates: Path) -> Finder:
    """RootSIFT on both polarities at two sizes, with up to three affine fits to each."""
    sift, matcher = cv2.SIFT_create(contrastThreshold=0.02), cv2.BFMatcher()

    def describe(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points, features = sift.detectAndCompute(grey, None)
        features = features if points else np.zeros((0, 128), np.float32)
        return np.array([p.pt for p in points], np.float32), np.sqrt(
            features / features.sum(1, keepdims=True)
        )

    patterns = []
    for class_index, artwork in each_artwork(templates):
        for grey in (_grey(artwork, side, margin=16) for side in (110, 320)):
            outline = np.array(corners_of((12, 12, grey.shape[1] - 12, len(grey) - 12)))
            patterns += [(class_index, outline, *describe(view)) for view in (grey, 255 - grey)]

    def find(rgb: np.ndarray) -> list[Annotation]:
        points, features = describe(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
        found = []
        for class_index, outline, own_points, own_features in patterns:
            pairs = matcher.knnMatch(features, own_features, k=2) if len(own_points) > 1 else []
            good = [(a.trainIdx, a.queryIdx) for a, b in pairs if a.distance < 0.8 * b.distance]
            matches = np.reshape(good, (-1, 2)).astype(int)
            for _ in range(3):
                if len(matches) < 4:
                    break
                fit, inliers = cv2.estimateAffine2D(
                    own_points[matches[:, 0]], points[matches[:, 1]]
                )
                if fit is None:
                    break
                support = len(np.unique(own_points[matches[inliers[:, 0] > 0, 0]].round(), axis=0))
                matches = matches[inliers[:, 0] == 0]
                longest, shortest = np.linalg.svd(fit[:, :2], compute_uv=False)
                if np.linalg.det(fit[:, :2]) > 0 and shortest > max(0.1, longest / 3):
                    corners = (outline @ fit[:, :2].T + fit[:, 2]).clip(0, rgb.shape[1::-1])
                    box = (*corners.min(0), *corners.max(0))
                    found.append(Annotation(class_index, box, score=support / (support + 10)))
        return suppress_overlaps(found)

    return find
