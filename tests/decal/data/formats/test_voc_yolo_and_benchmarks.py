"""VOC, YOLO, GTSDB and SVHN."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from labelled import boxes_of
from support import SHARED, draw_photo, needs_shared

from synth import DecalError, load_dataset

BOX = "<bndbox><xmin>1</xmin><ymin>3</ymin><xmax>10</xmax><ymax>20</ymax></bndbox>"
OBJECT = "<object><name>{}</name>{}" + BOX + "</object>"


def write(path, text=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        draw_photo((40, 30)).save(path)
    else:
        Path(path).write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_a_labelimg_folder():
    part = OBJECT.format("head", "").replace("object>", "part>")
    objects = OBJECT.format("person", part) + OBJECT.format("dog", "<difficult>1</difficult>")
    write("set/a.xml", f"<annotation><filename>stale.jpg</filename>{objects}</annotation>")
    write("set/a.png")
    dataset = load_dataset("set")
    assert boxes_of(dataset) == {"a": [("dog", 0, 2, 10, 20), ("person", 0, 2, 10, 20)]}
    assert [annotation.crowd for annotation in dataset.samples[0].annotations] == [False, True]
    assert boxes_of(load_dataset("set", classes="person")) == {"a": [("person", 0, 2, 10, 20)]}
    with pytest.raises(DecalError, match="Did you mean 'person'"):
        load_dataset("set", classes="dog,persn")


def test_yolo_with_classes_txt_and_a_negative():
    write("set/classes.txt", "no\ntraffic light\n")
    write("set/labels/a.txt", "1 0.5 0.5 0.5 0.2\n\n")
    write("set/images/a.jpg")
    write("set/images/b.jpg")
    assert boxes_of(load_dataset("set")) == {"a": [("traffic light", 10, 12, 30, 18)], "b": []}


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.5", "7 0.5 0.5 0.5 0.5", "0 20 15 4 4", "0 0,5 0,5 0,5 0,5"]
)
def test_a_malformed_line_is_named(line):
    write("set/data.yaml", "train: images\nnames: [no]")
    write("set/images/a.jpg")
    write("set/labels/a.txt", f"0 0.5 0.5 0.5 0.5\n{line}")
    with pytest.raises(DecalError, match=r"a\.txt', line 2"):
        load_dataset("set")


def test_gtsdb():
    write("set/gt.txt", "00000.ppm;2;3;11;12;14\n00009.ppm;2;3;11;12;1\n")
    write("set/00000.jpg")
    write("set/00001.jpg")
    assert boxes_of(load_dataset("set")) == {"00000": [("14_stop", 2, 3, 12, 13)], "00001": []}


def test_svhn_with_one_digit_and_with_several():
    entries = {"1.png": [(10, 2, 3, 5, 9)], "2.png": [(4, 2, 3, 5, 9), (7, 9, 3, 5, 9)]}
    with h5py.File("digitStruct.mat", "w") as file:

        def stored(values):
            return file.create_dataset(f"#refs#/{len(file.get('#refs#', []))}", data=values).ref

        names, boxes = [], []
        for name, digits in entries.items():
            write(name)
            group = file.create_group(f"boxes/{name}")
            for key, values in zip(
                ("label", "left", "top", "width", "height"), np.transpose(digits), strict=True
            ):
                references = np.array([[stored([[value]])] for value in values], h5py.ref_dtype)
                group[key] = references if len(values) > 1 else [values]
            names.append([stored([[ord(character)] for character in name])])
            boxes.append([group.ref])
        file["digitStruct/name"], file["digitStruct/bbox"] = (
            np.array(x, h5py.ref_dtype) for x in (names, boxes)
        )
    assert boxes_of(load_dataset("digitStruct.mat")) == {
        "1": [("0", 2, 3, 7, 12)],
        "2": [("4", 2, 3, 7, 12), ("7", 9, 3, 14, 12)],
    }


@needs_shared
def test_the_benchmarks_own_files():
    assert boxes_of(load_dataset(SHARED / "signs/gt.txt")) == boxes_of(
        load_dataset(SHARED / "signs")
    )
    digits = boxes_of(load_dataset(SHARED / "digits/format_sample")).values()
    assert len(digits) == 3
    assert all(boxes in boxes_of(load_dataset(SHARED / "digits")).values() for boxes in digits)
    for split, images, objects in (("train", 160, 425), ("val", 80, 206)):
        voc = boxes_of(load_dataset(SHARED / "voc", split))
        assert (len(voc), sum(map(len, voc.values()))) == (images, objects)
    assert len(load_dataset(SHARED / "formats/labelimg_voc.xml").samples[0].annotations) == 2


@needs_shared
@pytest.mark.parametrize(
    ("name", "count"), [("roboflow_yolo_detection", 5), ("labelstudio_yolo_segmentation", 4)]
)
def test_yolo_from_real_tools(name, count):
    shutil.copytree(SHARED / "formats" / name, "set")
    for folder in filter(Path.is_dir, [Path("set"), *Path("set").rglob("*")]):
        folder.chmod(0o755)
    for labels in list(Path("set").glob("*/labels/*.txt")):
        write(labels.parents[1] / "images" / f"{labels.stem}.jpg")
    dataset = load_dataset("set", usual=None)
    assert len(dataset) == count
    assert all(sample.annotations for sample in dataset.samples)
