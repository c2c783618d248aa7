"""The shapes of labelme, CVAT and Label Studio, and turned boxes in every format."""

import base64
from io import BytesIO

import numpy as np
import pytest
from labelled import (
    BOX,
    CORNERS,
    SIZE,
    STUDIO_BOX,
    STUDIO_SIZE,
    boxes,
    coco,
    cvat,
    labelme,
    load_set,
    photos,
    places,
    studio_task,
    voc,
    write_set,
)
from PIL import Image

from decal.data.formats import load_dataset
from decal.imaging.polygons import polygons_to_mask
from decal.utils.errors import DecalError

A = photos("a.jpg")
UPRIGHT = 'xtl="70" ytl="30" xbr="130" ybr="150"'


def encoded(image, kind="PNG"):
    image.save(file := BytesIO(), kind)
    return base64.b64encode(file.getvalue()).decode()


def area(dataset):
    return polygons_to_mask(dataset.samples[0].annotations[0].polygons, SIZE).sum()


@pytest.mark.parametrize(
    ("shape", "box", "pixels"),
    [
        ({"shape_type": "rectangle", "points": [[160, 120], [40, 60]]}, BOX, 0),
        ({"shape_type": "oriented_rectangle", "points": CORNERS}, BOX, 0),
        ({"points": CORNERS}, BOX, 7200),
        ({"shape_type": "circle", "points": [[100, 90], [130, 130]]}, (50, 40, 150, 140), 7854),
        (
            {
                "shape_type": "mask",
                "points": [[40, 60], [159, 119]],
                "mask": encoded(Image.new("L", (120, 60), 1)),
            },
            BOX,
            7200,
        ),
    ],
)
def test_labelme_shapes(shape, box, pixels):
    dataset = load_set(A | {"a.json": labelme(shape)})
    assert boxes(dataset) == [box]
    assert area(dataset) == pytest.approx(pixels, rel=0.01)


def test_labelme_joins_a_group_and_counts_what_has_no_area(capsys):
    left, right = [[40, 60], [60, 60], [40, 120]], [[160, 60], [160, 120], [140, 120]]
    shapes = [{"points": left, "group_id": 0}, {"points": right, "group_id": 0}]
    shapes += [{"shape_type": kind, "points": left[:2]} for kind in ("line", "linestrip", "point")]
    assert boxes(load_set(A | {"a.json": labelme(*shapes)})) == [BOX]
    assert "line (1), linestrip (1), point (1)" in capsys.readouterr().err


def test_labelme_with_the_image_only_inside_it():
    data = encoded(Image.new("RGB", SIZE), "JPEG")
    dataset = load_set({"a.json": labelme({"points": CORNERS}, imageData=data)})
    assert (dataset.samples[0].path.name, boxes(dataset)) == ("a.jpg", [BOX])


@pytest.mark.parametrize(
    ("shapes", "pixels"),
    [
        (f'<box label="acme" {UPRIGHT} rotation="90"/><points label="acme" points="1,2"/>', 0),
        ('<polygon label="acme" points="40,60;160,60;160,120;40,120"/>', 7200),
        ('<ellipse label="acme" cx="100" cy="90" rx="30" ry="60" rotation="90"/>', 5655),
        (
            '<mask label="acme" rle="0, 60, 60, 7080" left="40" top="60" width="120" height="60"/>',
            7140,
        ),
        (
            '<polygon label="acme" group_id="1" points="40,60;50,60;50,70;40,70"/>'
            '<polygon label="acme" group_id="1" points="150,110;160,110;160,120;150,120"/>',
            200,
        ),
    ],
)
def test_cvat_shapes(shapes, pixels):
    dataset = load_set(photos("images/a.jpg") | {"annotations.xml": cvat(shapes)})
    assert boxes(dataset) == [BOX]
    assert area(dataset) == pytest.approx(pixels, rel=0.01)


def test_cvat_subsets():
    images = (f'<image name="1.jpg" subset="{name}"/>' for name in ("Train", "Validation"))
    files = photos("images/Train/1.jpg", "images/Validation/1.jpg")
    dataset = load_set(files | {"annotations.xml": f"<annotations>{''.join(images)}</annotations>"})
    assert places(dataset) == {"images/Train/1.jpg": "train", "images/Validation/1.jpg": "val"}


def test_cvat_tracks():
    shapes = "".join(
        f'<box frame="{n}" outside="{n - 3}" {UPRIGHT} rotation="90"/>' for n in (3, 4)
    )
    xml = f'<annotations><track label="acme">{shapes}</track></annotations>'
    assert boxes(load_set(photos("images/frame_000003.jpg") | {"annotations.xml": xml})) == [BOX]


STUDIO_SHAPES = [
    STUDIO_BOX,
    STUDIO_BOX | {"x": 50, "width": 18.75, "height": 50, "rotation": 90},
    {"points": (np.divide(CORNERS, SIZE) * 100).tolist(), "polygonlabels": ["acme"]},
    {"x": 31.25, "y": 37.5, "radiusX": 18.75, "radiusY": 12.5, "ellipselabels": ["acme"]},
]


def test_label_studio_in_full_and_minimal():
    assert boxes(load_set(A | {"p.json": [studio_task(*STUDIO_SHAPES)]})) == [BOX] * 4
    regions = [shape | STUDIO_SIZE for shape in STUDIO_SHAPES]
    minimal = {"image": "/data/local-files/?d=shoot%201/a.jpg", "label": regions}
    assert boxes(load_set({"p.json": [minimal]})) == [BOX] * 4


def test_label_studio_takes_one_persons_labels_and_no_unlabelled_task(capsys):
    task = studio_task(STUDIO_BOX)
    task["annotations"] = [
        {"result": []},
        *task["annotations"],
        {"result": [], "was_cancelled": True},
    ]
    untouched = {"data": {"image": "b.jpg"}, "annotations": [], "predictions": [task]}
    dataset = load_set(photos("a.jpg", "b.jpg") | {"p.json": [task, untouched]})
    assert (len(dataset), boxes(dataset)) == (1, [BOX])
    assert "1 task that nobody has labelled" in capsys.readouterr().err


def test_label_studios_brush_is_named():
    with pytest.raises(DecalError, match="brush"):
        load_set(A | {"p.json": [studio_task({"rle": [0], "brushlabels": ["acme"]})]})


def test_cvats_rotation_in_coco_and_voc():
    labels = coco("a.jpg", bbox=[70, 30, 60, 120], attributes={"rotation": 90})
    assert boxes(load_set(A | {"annotations.json": labels})) == [BOX]
    turn = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
    root = write_set(A | {"a.xml": voc(extra=turn)}, "voc")
    assert boxes(load_dataset(root)) == [(70, 30, 130, 150)]
