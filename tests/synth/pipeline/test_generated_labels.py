"""The labels of a whole generated data set."""

import numpy as np
import pytest
from masks import iou
from PIL import Image
from pycocotools.coco import COCO

from synth import generate_dataset


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:__array__")
def test_pycocotools_reads_a_balanced_data_set_with_empty_and_cut_off_cases():
    generate_dataset(limit=80, size=320, workers=1)
    coco = COCO("generated/annotations.json")
    for image in coco.imgs.values():
        instances = np.asarray(Image.open(f"generated/masks/{image['file_name'][7:-4]}.png"))
        for number, annotation in enumerate(coco.imgToAnns[image["id"]], 1):
            assert iou(coco.annToMask(annotation) > 0, instances == number) > 0.9
    counts = [len(coco.getAnnIds(catIds=[category])) for category in coco.cats]
    assert min(counts) > 0.8 * max(counts)
    assert any(not coco.imgToAnns[image] for image in coco.imgs)
    assert any(annotation["bbox"][0] == 0 for annotation in coco.anns.values())


def test_an_object_that_cannot_be_seen_has_no_label(inputs):
    Image.new("RGB", (200, 150), (200, 30, 30)).save("photos/wall.png")
    hidden = generate_dataset(**inputs, limit=5, recipe="plain")
    assert not any(sample.annotations for sample in hidden.samples)


def test_objects_keep_to_the_allowed_region(inputs):
    allowed = Image.new("L", (240, 180))
    allowed.paste(255, (120, 0, 240, 180))
    allowed.save("photos/wall.mask.png")
    recipe = {"backgrounds": {"procedural": 0, "pages": 0, "vary": False}, "camera": {"lens": 0}}
    dataset = generate_dataset(**inputs, limit=12, recipe=recipe)
    lefts = [a.box_xyxy[0] for sample in dataset.samples for a in sample.annotations]
    assert len(lefts) > 12
    assert min(lefts) >= 80
