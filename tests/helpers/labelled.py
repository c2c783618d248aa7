"""Small data sets in each tool's format. Every object is an `acme` in the box `BOX`."""

import json
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from decal.data.formats import check_images, load_dataset

SIZE = (320, 240)
BOX = (40, 60, 160, 120)
CORNERS = [[40, 60], [160, 60], [160, 120], [40, 120]]
YOLO_LINE = "0 0.3125 0.375 0.375 0.25\n"
PHOTO = object()


@cache
def _photo():
    Image.new("RGB", SIZE, "tan").save(file := BytesIO(), "JPEG")
    return file.getvalue()


def write_set(files, root="set"):
    """Write each name's content: `PHOTO`, bytes, text, or a value for JSON."""
    for name, content in files.items():
        if content is PHOTO:
            content = _photo()
        elif not isinstance(content, bytes):
            content = (content if isinstance(content, str) else json.dumps(content)).encode()
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_bytes(content)
    return Path(root)


def photos(*names):
    return dict.fromkeys(names, PHOTO)


def load_set(files, **options):
    dataset = load_dataset(write_set(files), **{"usual": None} | options)
    check_images(dataset)
    return dataset


def boxes(dataset):
    return [tuple(round(v, 2) for v in a.box_xyxy) for s in dataset.samples for a in s.annotations]


def boxes_of(dataset):
    """Each image's (class, box) pairs, with boxes to a tenth of a pixel."""
    return {
        sample.path.stem: sorted(
            (dataset.names[a.class_index], *np.round(a.box_xyxy, 1).tolist())
            for a in sample.annotations
        )
        for sample in dataset.samples
    }


def places(dataset):
    """Each image's split, by its path within the set."""
    return {s.path.relative_to("set").as_posix(): s.split for s in dataset.samples}


def coco(*names, **changes):
    numbered = list(enumerate(names, 1))
    label = {"category_id": 1, "bbox": [40, 60, 120, 60]} | changes
    return {
        "images": [{"id": n, "file_name": f, "width": 320, "height": 240} for n, f in numbered],
        "categories": [{"id": 1, "name": "acme"}],
        "annotations": [{"id": n, "image_id": n} | label for n, _ in numbered],
    }


def voc(filename="", name="acme", extra=""):
    corners = "<xmin>41</xmin><ymin>61</ymin><xmax>160</xmax><ymax>120</ymax>"
    return (
        f"<annotation><filename>{filename}</filename>"
        "<size><width>320</width><height>240</height></size>"
        f"<object><name>{name}</name><bndbox>{corners}</bndbox>{extra}</object></annotation>"
    )


def labelme(*shapes, **changes):
    document = {"shapes": [{"label": "acme"} | shape for shape in shapes], "imagePath": "a.jpg"}
    return document | {"imageHeight": 240, "imageWidth": 320} | changes


def cvat(*shapes, name="a.jpg"):
    image = f'<image id="0" name="{name}" width="320" height="240">{"".join(shapes)}</image>'
    meta = "<meta><task><labels><label><name>acme</name></label></labels></task></meta>"
    return f"<annotations><version>1.1</version>{meta}{image}</annotations>"


STUDIO_SIZE = {"original_width": 320, "original_height": 240}
STUDIO_BOX = {"x": 12.5, "y": 25, "width": 37.5, "height": 25, "rectanglelabels": ["acme"]}


def studio_task(*values, image="/data/upload/1/0a1b2c3d-a.jpg"):
    result = [STUDIO_SIZE | {"value": value} for value in values]
    return {"data": {"photo": image}, "annotations": [{"result": result}]}


RUNS = {"size": [240, 320], "counts": [9660, *[60, 180] * 119, 60, 38520]}
SAMPLES = {
    "annotations.json": {"annotations.json": coco("a.jpg", segmentation=[CORNERS], area=7200)},
    "runs.json": {"runs.json": coco("a.jpg", segmentation=RUNS)},
    "a.json": {"a.json": labelme({"points": CORNERS, "shape_type": "polygon", "group_id": 1})},
    "project.json": {"project.json": [studio_task(STUDIO_BOX | {"rotation": 0})]},
    "a.xml": {"a.xml": voc("a.jpg")},
    "annotations.xml": {
        "annotations.xml": cvat('<box label="acme" xtl="40" ytl="60" xbr="160" ybr="120"/>')
    },
    "a.txt": {"a.txt": YOLO_LINE, "classes.txt": "acme\n"},
    "data.yaml": {"data.yaml": "path: .\ntrain: .\nnames:\n  0: acme\n", "a.txt": YOLO_LINE},
    "obj.data": {
        "obj.data": "train = data/train.txt\nnames = data/obj.names\n",
        "obj.names": "acme\n",
        "train.txt": "data/a.jpg\n",
        "a.txt": YOLO_LINE,
    },
    "gt.txt": {"gt.txt": '"a.ppm";40.0;60;159;119;1;\n'},
}
"""One data set for each reader, less its photo `a.jpg`, by the name of its main file."""
