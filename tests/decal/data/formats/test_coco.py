"""COCO files as other tools write them."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import SHARED, draw_photo, needs_shared

from decal.data.formats import check_images
from decal.imaging.polygons import polygons_to_mask
from synth import DecalError, load_dataset
from train.config.settings import Sources
from train.data.splits import load_splits


def write_coco(path="set/annotations.json", encoding="utf-8", **changes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    draw_photo((40, 30)).save(Path(path).with_name("a.jpg"))
    coco = {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 40, "height": 30}],
        "categories": [{"id": 0, "name": "cat"}, {"id": 5, "name": "dog"}],
        "annotations": [label()],
    }
    Path(path).write_text(json.dumps(coco | changes), encoding=encoding)
    return path


def label(**changes):
    return {"id": 0, "image_id": 7, "category_id": 0, "bbox": [2, 3, 10, 20]} | changes


def labels_of(dataset):
    return [
        (dataset.names[a.class_index], a.box_xyxy) for s in dataset.samples for a in s.annotations
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ids_from_zero_with_gaps(encoding):
    write_coco(encoding=encoding, annotations=[label(), label(id=9, category_id=5)])
    assert labels_of(load_dataset("set")) == [("cat", (2, 3, 12, 23)), ("dog", (2, 3, 12, 23))]


def test_a_dummy_parent_category_is_no_class():
    categories = [
        {"id": 0, "name": "pets", "supercategory": "none"},
        {"id": 1, "name": "cat", "supercategory": "pets"},
    ]
    assert load_dataset(
        write_coco(categories=categories, annotations=[label(category_id=1)])
    ).names == ["cat"]


@pytest.mark.parametrize("name", ["C:\\work\\set\\a.jpg", "/elsewhere/a.jpg", "images\\A.JPG"])
def test_paths_from_another_machine(name):
    (sample,) = load_dataset(write_coco(images=[{"id": 7, "file_name": name}])).samples
    assert (sample.path, sample.size_wh) == (Path("set/a.jpg"), (40, 30))


def test_run_lengths_and_crowds():
    shape = {"size": [30, 40], "counts": [60, 90, 1050]}
    path = write_coco(annotations=[label(segmentation=shape, iscrowd=1, bbox=[2, 0, 3, 30])])
    (annotation,) = load_dataset(path).samples[0].annotations
    assert annotation.crowd
    assert np.flatnonzero(polygons_to_mask(annotation.polygons, (40, 30)).all(0)).tolist() == [
        2,
        3,
        4,
    ]


def test_bad_boxes_are_counted_in_one_line(capsys):
    boxes = [[30, 20, 50, 50], [5, 5, 0, 9], [90, 90, 5, 5]]
    dataset = load_dataset(write_coco(annotations=[label(bbox=box) for box in boxes]))
    assert labels_of(dataset) == [("cat", (30, 20, 40, 30))]
    (line,) = capsys.readouterr().err.splitlines()
    assert "clipped 1" in line
    assert "dropped 2" in line


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"annotations": [label(image_id=8)]}, "annotation 0: image_id 8"),
        ({"annotations": [label(bbox=[1, 2])]}, "annotation 0"),
        ({"categories": [{"id": 0, "name": None}]}, "category 0 has no name"),
        ({"images": [{"id": 7}]}, "no 'file_name' in image 7"),
        (
            {"images": [{"id": 7, "file_name": "b.jpg", "width": 40, "height": 30}]},
            "missing.*b.jpg",
        ),
        ({"images": [{"id": 7, "file_name": "a.jpg", "width": 30, "height": 40}]}, "EXIF"),
        ({"images": [{"id": 7, "file_name": "a.jpg", "width": 80, "height": 60}]}, "another size"),
    ],
)
def test_faults_are_named(changes, message):
    with pytest.raises(DecalError, match=message):
        check_images(load_dataset(write_coco(**changes)))


def test_splits():
    write_coco("set/train/_annotations.coco.json")
    write_coco("set/valid/_annotations.coco.json", annotations=[label(category_id=5)])
    assert labels_of(load_dataset("set"))[0][0] == "cat"
    assert labels_of(load_dataset("set", usual="val"))[0][0] == "dog"
    assert labels_of(load_dataset("set", "train", usual="val"))[0][0] == "cat"
    with pytest.raises(DecalError, match="train, val"):
        load_dataset("set", "nightly")


def test_sets_merge_by_class_name():
    first = write_coco("first/annotations.json")
    categories = [{"id": 0, "name": "dog"}, {"id": 1, "name": " eel "}]
    second = write_coco("second/annotations.json", categories=categories)
    splits = load_splits(Sources([first, second]))
    assert splits.names == ["cat", "dog", "eel"]
    assert [r[0]["annotations"][0]["category_id"] for r in splits.train.values()] == [0, 1]


@needs_shared
@pytest.mark.parametrize(
    ("name", "images", "objects"),
    [
        ("cvat_coco_boxes", 100, 273),
        ("cvat_coco_polygons", 10, 39),
        ("roboflow_coco", 29, 376),
        ("labelstudio_coco", 136, 427),
        ("mscoco_rle_iscrowd", 16, 197),
    ],
)
def test_files_from_real_tools(name, images, objects):
    dataset = load_dataset(SHARED / "formats" / f"{name}.json")
    assert (len(dataset), len(labels_of(dataset))) == (images, objects)
