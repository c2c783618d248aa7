"""Labels and detections made by hand, for the tests of scoring."""

from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats import coco
from decal.imaging.boxes import corners_of
from decal.imaging.images import encode_jpeg


def square(left, class_index=0, score=None, side=30, *, top=10, outlined=False, crowd=False):
    box = (left, top, left + side, top + side)
    polygons = [np.array(corners_of(box), np.float32)] if outlined else []
    return Annotation(class_index, box, polygons, crowd=crowd, score=score)


def image_with(*labels):
    return Sample(Path(), (900, 900), list(labels))


def save_dataset(folder, names, *labels, size_wh=(400, 120), file="annotations.json", **options):
    """A COCO data set with one image for each list of labels. Each is plain grey."""
    root = Path(folder)
    root.mkdir(parents=True, exist_ok=True)
    samples = [Sample(Path(f"{n}.jpg"), size_wh, own) for n, own in enumerate(labels)]
    photo = encode_jpeg(np.full((*size_wh[::-1], 3), 128, np.uint8))
    for sample in samples:
        (root / sample.path).write_bytes(photo)
    (root / file).write_bytes(b"".join(coco.encode(Dataset(root, names, samples, **options))))
    return root
