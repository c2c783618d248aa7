"""Folders as tools lay them out. Nothing goes missing in silence, and no image is swapped."""

import pytest
from labelled import (
    BOX,
    CORNERS,
    YOLO_LINE,
    boxes,
    coco,
    labelme,
    load_set,
    photos,
    places,
    voc,
)

from decal.utils.errors import DecalError

SPLIT = {"images/train/1.jpg": "train", "images/val/1.jpg": "val"}
YOLO = photos(*SPLIT) | {"labels/train/1.txt": YOLO_LINE, "labels/val/1.txt": YOLO_LINE}
YAML = "train: images/train\nval: images/val\nnames: [acme]\n"
ROBOFLOW = {"train/Images/1.jpg": "train", "valid/Images/1.jpg": "val"}
DAYS = {"JPEGImages/monday/1.jpg": None, "JPEGImages/tuesday/1.jpg": None}
CVAT_LISTS = {
    "Train.txt": "data/images/train/1.jpg",
    "Validation.txt": "C:\\work\\images\\val\\1.jpg",
    "data.yaml": "Train: Train.txt\nValidation: Validation.txt\npath: .\nnames: {0: acme}",
}
DARKNET = {
    "obj.data": "classes = 1\ntrain = data/train.txt\nvalid = data/v.txt\nnames = data/obj.names",
    "obj.names": "acme",
    "train.txt": "data/images/train/1.jpg",
    "v.txt": "data/images/val/1.jpg",
}
LAYOUTS = {
    "COCO's own": (
        {
            f"annotations/{task}_{split}2017.json": coco("1.jpg")
            for task in ("instances", "person_keypoints")
            for split in ("train", "val")
        },
        {"train2017/1.jpg": "train", "val2017/1.jpg": "val"},
    ),
    "CVAT's COCO": (
        {"annotations/instances_default.json": coco("1.jpg")},
        {"images/default/1.jpg": None},
    ),
    "CVAT's own subsets": (
        {f"annotations/instances_{name}.json": coco("1.jpg") for name in ("Day", "Night")},
        {"images/Day/1.jpg": "day", "images/Night/1.jpg": "night"},
    ),
    "COCO by split": ({"train.json": coco("1.jpg"), "valid.json": coco("1.jpg")}, SPLIT),
    "COCO from afar": ({"x.json": coco("/a/monday/1.jpg", "/a/tuesday/1.jpg")}, DAYS),
    "VOC in subfolders": (
        {f"Annotations/{day}/1.xml": voc("1.jpg") for day in ("monday", "tuesday")}
        | {"ImageSets/Main/default.txt": "monday/1\ntuesday/1.jpg"},
        DAYS,
    ),
    "VOC's trainval": (
        {"Annotations/1.xml": voc(), "Annotations/2.xml": voc()}
        | {
            "ImageSets/Main/trainval.txt": "1\n2",
            "ImageSets/Main/val.txt": "2",
            "ImageSets/Main/acme_val.txt": "2  1",
        },
        {"JPEGImages/1.jpg": "train", "JPEGImages/2.jpg": "val"},
    ),
    "VOC beside classes.txt": ({"1.xml": voc(), "classes.txt": "acme"}, {"1.jpg": None}),
    "VOC beside results": ({"1.xml": voc(), "out/predictions.json": coco()}, {"1.jpg": None}),
    "labelme apart": ({"labels/a.json": labelme({"points": CORNERS})}, {"images/a.jpg": None}),
    "YOLO's lists": (YOLO | CVAT_LISTS, SPLIT),
    "YOLO from afar": (
        {"data.yaml": "train: /c/x/train/images\nval: /c/x/valid/images\nnames: [acme]"}
        | {"train/Labels/1.txt": YOLO_LINE, "valid/Labels/1.TXT": YOLO_LINE},
        ROBOFLOW,
    ),
    "YOLO's names in a file": (
        YOLO | {"data.yaml": YAML.replace("[acme]", "n.txt"), "n.txt": "acme"},
        SPLIT,
    ),
    "YOLO's confidence": (
        YOLO | {"data.yaml": YAML, "labels/val/1.txt": YOLO_LINE[:-1] + " 0.9"},
        SPLIT,
    ),
    "YOLO's key points": (
        YOLO
        | {
            "data.yaml": YAML + "kpt_shape: [1, 2]",
            "labels/val/1.txt": YOLO_LINE[:-1] + " 0.1 0.1",
        },
        SPLIT,
    ),
    "LabelImg's YOLO": (
        YOLO | {f"labels/{split}/classes.txt": "acme" for split in ("train", "val")},
        SPLIT,
    ),
    "Darknet": (YOLO | DARKNET, SPLIT),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_image_has_its_object_and_its_split(name):
    files, expected = LAYOUTS[name]
    dataset = load_set(photos(*expected) | files)
    assert places(dataset) == expected
    assert (dataset.names, boxes(dataset)) == (["acme"], [BOX] * len(expected))


MISSING = "1 of 2 images is missing"
FAULTS = {
    "another day's photo": (
        photos("images/monday/1.jpg") | {"x.json": coco("monday/1.jpg", "tuesday/1.jpg")},
        MISSING,
    ),
    "an unlisted photo": (
        photos("monday/1.jpg", "monday/2.jpg", "2.jpg")
        | {"x.json": coco("/a/monday/1.jpg", "/a/tuesday/2.jpg")},
        MISSING,
    ),
    "a thumbnail": (photos("1.jpg", "small/2.jpg") | {"x.json": coco("1.jpg", "2.jpg")}, MISSING),
    "another format": (photos("1.png") | {"x.json": coco("1.png", "1.jpg")}, MISSING),
    "another split's photo": (
        photos("train/1.jpg") | {"train.json": coco("1.jpg"), "val.json": coco("1.jpg")},
        MISSING,
    ),
    "a stale file name": (
        photos("1.jpg") | {"1.xml": voc("1.jpg"), "2.xml": voc("1.jpg")},
        MISSING,
    ),
    "VOC's other folder": (
        photos("JPEGImages/monday/1.jpg")
        | {f"Annotations/{day}/1.xml": voc("1.jpg") for day in ("monday", "tuesday")},
        MISSING,
    ),
    "a listed photo": (YOLO | CVAT_LISTS | {"Validation.txt": "images/val/2.jpg"}, MISSING),
    "a listed label file": (
        {"Annotations/1.xml": voc(), "ImageSets/Main/val.txt": "1\n2"},
        r"lacks 1 of.*2\.xml",
    ),
    "an orphan": (YOLO | {"data.yaml": YAML, "labels/val/2.txt": YOLO_LINE}, r"No image.*2\.txt"),
    "labels astray": (
        photos("images/1.jpg") | {"classes.txt": "acme", "boxes/1.txt": YOLO_LINE},
        r"No image.*1\.txt",
    ),
    "a shared label file": (YOLO | {"data.yaml": YAML} | photos("images/val/1.png"), "could label"),
    "a damaged split": (
        photos("1.jpg") | {"train.json": coco("1.jpg"), "val.json": '{"ima'},
        r"val\.json",
    ),
    "a damaged label file": (photos("1.jpg") | {"1.xml": voc(), "2.xml": ""}, r"2\.xml"),
    "Windows' text": (YOLO | {"classes.txt": "café".encode("cp1252")}, r"classes\.txt.*UTF-8"),
    "Windows' XML": ({"1.xml": voc(name="café").encode("cp1252")}, r"1\.xml.*UTF-8"),
    "fractions": (
        photos("1.jpg") | {"x.json": coco("1.jpg", bbox=[0.1, 0.2, 0.5, 0.5])},
        "fractions",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_refused_by_name(name):
    files, message = FAULTS[name]
    with pytest.raises(DecalError, match=message):
        load_set(files)


NOTES = {
    "test ('images/test')": YOLO | {"data.yaml": YAML + "test: images/test"},
    "in no split: 1 label file": YOLO | {"data.yaml": "train: images/train\nnames: [acme]"},
    "don't name them: 1 image": photos("1.jpg", "2.jpg") | {"1.xml": voc()},
    "names them: 1 label file": photos("JPEGImages/1.jpg")
    | {"Annotations/1.xml": voc(), "Annotations/2.xml": voc(), "ImageSets/Main/val.txt": "1"},
    "Its other labels are not: VOC": photos("1.jpg") | {"x.json": coco("1.jpg"), "1.xml": voc()},
    "val.json": photos("1.jpg") | {"annotations.json": coco("1.jpg"), "val.json": coco()},
    "dropped 1": photos("1.jpg") | {"x.json": coco("1.jpg", bbox=[], segmentation=[])},
}


@pytest.mark.parametrize("note", NOTES)
def test_what_is_not_read_is_named(note, capsys):
    load_set(NOTES[note])
    assert note in capsys.readouterr().err


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "train: images/train\nnames: [acme]"},
        {"data.yaml": "train: images/train\nval: images/train\nnames: [acme]"},
        {"data.yaml": "train: images/train\ntest: images/val\nnames: [acme]"},
        {"train.json": coco("1.jpg")},
    ],
)
def test_the_training_split_never_stands_in_for_val(files):
    with pytest.raises(DecalError, match=r"no val split.*--split"):
        load_set(YOLO | files, usual="val")
    assert places(load_set(files, split="Train", usual="val")) == {"images/train/1.jpg": "train"}


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "café"), ("GBK", "商标"), ("UTF-16", "é")]
)
def test_xml_in_the_encoding_that_it_declares(encoding, name):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{voc(name=name)}'.encode(encoding)
    assert load_set(photos("1.jpg") | {"1.xml": xml}).names == [name]


def test_a_class_is_one_across_splits_whatever_its_case():
    files = photos("train/1.jpg", "val/1.jpg") | {
        "train/1.xml": voc(),
        "val/1.xml": voc(name="ACME"),
    }
    dataset = load_set(files, classes="Acme")
    assert (dataset.names, boxes(dataset)) == (["acme"], [BOX] * 2)
