"""A detector whose findings are given, for tests of what is done with them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from decal.inference.detections import Detections
from decal.inference.detector import Detector
from decal.inference.model_folder import ModelInfo


class ScriptedDetector(Detector):
    """Reports the next list of annotations for each image that it searches."""

    def __init__(self, names, found, threshold=0.5, **info):
        info = ModelInfo(names=names, threshold=threshold, size_band=(18, 110), **info)
        Path("model").mkdir(exist_ok=True)
        super().__init__(None, info, Path("model"))
        self._found = iter(found)

    def search(self, image, masks_from):
        found = sorted(next(self._found), key=lambda one: -one.score)
        boxes = np.array([one.box_xyxy for one in found], np.float32).reshape(-1, 4)
        detections = Detections(
            image,
            self.names,
            boxes + np.float32([0.5, 0.5, -0.5, -0.5]),
            np.array([one.score for one in found]),
            np.array([one.class_index for one in found], int),
            None if masks_from is None else np.full((len(found), 28, 28), 255, np.uint8),
        )
        return SimpleNamespace(
            detections=lambda lowest: detections[detections.scores >= lowest],
            proposals=lambda: None,
        )
