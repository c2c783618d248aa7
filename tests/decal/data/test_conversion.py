"""Conversion between formats."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from labelled import BOX, boxes, boxes_of, coco, load_set, photos, voc, write_set
from PIL import Image
from support import run

from decal.data import conversion
from decal.imaging.polygons import polygons_to_mask
from synth import DecalError, convert_dataset, load_dataset


@pytest.mark.slow
@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_boxes_survive_the_trip_there_and_back(small_data, to):
    assert run("synth.convert", small_data, "--to", to, "--out", "there").returncode == 0
    convert_dataset("there", "coco", "back")
    original, back = load_dataset(small_data), load_dataset("back")
    assert back.names == original.names
    assert boxes_of(back) == boxes_of(original)


@pytest.mark.slow
def test_yolo_keeps_holes_and_parts_and_has_both_splits(small_data):
    convert_dataset(small_data, "yolo", "yolo")
    config = yaml.safe_load(Path("yolo/data.yaml").read_text())
    assert [len(list(Path("yolo", config[split]).iterdir())) for split in ("train", "val")] == [
        27,
        3,
    ]
    for sample in load_dataset("yolo", "val").samples:
        instances = np.asarray(Image.open(small_data / f"masks/{sample.path.stem}.png"))
        for number, annotation in enumerate(sample.annotations, 1):
            mask = polygons_to_mask(annotation.polygons, sample.size_wh)
            assert (mask ^ (instances == number)).sum() <= 0.1 * mask.sum() + 2


@pytest.mark.slow
def test_conversion_spares_the_users_files(small_data):
    write_set({"data.yaml": "mine"}, "out")
    with pytest.raises(DecalError, match=r"data\.yaml"):
        convert_dataset(small_data, "yolo", "out")
    with pytest.raises(DecalError, match="overlaps the input"):
        convert_dataset(small_data, "voc", small_data)


@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_a_stopped_run_leaves_no_part_of_a_set(to, monkeypatch):
    root = write_set(photos("1.jpg", "2.jpg") | {"x.json": coco("1.jpg", "2.jpg")})
    convert_dataset(root, to, "earlier")

    def stop_after_one(samples):
        yield b"part"
        raise KeyboardInterrupt

    monkeypatch.setattr(conversion, "_portable", stop_after_one)
    for out in ("new", "earlier"):
        with pytest.raises(KeyboardInterrupt):
            convert_dataset(root, to, out)
    with pytest.raises(DecalError, match="new"):
        load_dataset("new")
    assert boxes(load_dataset("earlier", usual=None)) == [BOX] * 2


def test_a_conversion_that_the_first_release_left_unfinished_is_refused():
    manifest = '\n["JPEGImages/1.jpg", "0"]\n["Annotations/1.xml", "0"]'
    with pytest.raises(DecalError, match="unfinished"):
        load_set(photos("JPEGImages/1.jpg") | {"Annotations/1.xml": voc(), ".written": manifest})


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_each_page_becomes_an_image(suffix):
    pages = [Image.new("RGB", (320, 240), (shade,) * 3) for shade in (0, 100, 200)]
    pages[0].save(f"scan.{suffix}", save_all=True, append_images=pages[1:])
    labels = coco(*[f"../scan.{suffix}"] * 3)
    for image, page in zip(labels["images"], (2, 3, 1), strict=True):
        image["page"] = page
    converted = load_dataset(convert_dataset(write_set({"x.json": labels}), "coco", "out"))
    shades = [np.asarray(Image.open(sample.path)).mean() for sample in converted.samples]
    assert shades == pytest.approx([100, 200, 0], abs=4)
    assert [(s.page, s.size_wh) for s in converted.samples] == [(None, (320, 240))] * 3


def test_a_folder_named_labels_keeps_its_own_images():
    write_set(photos("images/1.jpg"), ".")
    convert_dataset(write_set(photos("1.jpg") | {"x.json": coco("1.jpg")}), "coco", "labels")
    assert load_dataset("labels").samples[0].path == Path("labels/images/1.jpg")


def test_a_set_of_one_split_has_no_other_after_conversion():
    root = write_set(photos("1.jpg") | {"train.json": coco("1.jpg")})
    with pytest.raises(DecalError, match="no val split"):
        load_dataset(convert_dataset(root, "yolo", "out"), usual="val")


def test_a_name_that_would_break_a_list_of_lines_is_refused():
    root = write_set(photos("1.jpg") | {"1.xml": voc(name="two\nlines")})
    with pytest.raises(DecalError, match="class name"):
        convert_dataset(root, "voc", "out")
