"""Labels and detections made by hand, for the tests of scoring."""

from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import corners_of


def square(left, class_index=0, score=None, side=30, *, top=10, outlined=False, crowd=False):
    box = (left, top, left + side, top + side)
    polygons = [np.array(corners_of(box), np.float32)] if outlined else []
    return Annotation(class_index, box, polygons, crowd=crowd, score=score)


def image_with(*labels):
    return Sample(Path(), (900, 900), list(labels))
