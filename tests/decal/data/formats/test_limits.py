"""Hostile and damaged label files are refused by name, and crash nothing."""

import json
import re
import tempfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from labelled import (
    BOX,
    RUNS,
    SAMPLES,
    SIZE,
    boxes,
    coco,
    cvat,
    labelme,
    load_set,
    photos,
    voc,
    write_set,
)
from pycocotools import mask as rle

from decal.data.formats import check_images, load_dataset
from decal.data.reading.shapes import trace_runs
from decal.imaging.polygons import polygons_to_mask, run_lengths
from decal.utils.errors import DecalError

HUGE = {"size": [30000, 30000], "counts": [0, 900_000_000]}
LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
HOSTILE = {
    "huge runs": ("x.json", coco("a.jpg", segmentation=HUGE)),
    "too many runs": ("x.json", coco("a.jpg", segmentation=RUNS | {"counts": [0, 10**12]})),
    "damaged runs": ("x.json", coco("a.jpg", segmentation=RUNS | {"counts": "o" * 99})),
    "a far point": ("x.json", coco("a.jpg", segmentation=[[0, 0, 1e9, 0, 9, 9]])),
    "an endless point": ("x.json", coco("a.jpg", segmentation=[[0, 0, 1e300, 0, 9, 9]])),
    "a zigzag": ("x.json", coco("a.jpg", segmentation=[[0, 0, 3000, 9] * 1000])),
    "deep JSON": ("x.json", '{"categories": [], "images": ' + "[" * 100_000),
    "a huge circle": ("a.json", labelme({"shape_type": "circle", "points": [[0, 0], [1e9, 0]]})),
    "a huge CVAT mask": (
        "x.xml",
        cvat('<mask label="a" rle="0,900000000" left="0" top="0" width="30000" height="30000"/>'),
    ),
    "entities": ("a.xml", f'<!DOCTYPE annotation [<!ENTITY e0 "ha">{LAUGHS}]>' + voc(name="&e10;")),
    "a file's entity": ("a.xml", '<!DOCTYPE annotation [<!ENTITY e SYSTEM "a.jpg">]>' + voc("&e;")),
    "deep XML": ("a.xml", "<annotation>" + "<a>" * 100_000),
    "deep YAML": ("data.yaml", "names: " + "[" * 100_000),
    "a split above the set": ("data.yaml", "train: ../../\nnames: [a]"),
    "nested names": ("data.yaml", "train: .\nnames: [[a]]"),
    "a mapping for a split": ("data.yaml", "train: {a: b}\nnames: [a]"),
    "a list for a path": ("data.yaml", "path: [a]\ntrain: .\nnames: [a]"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_refusal_names_the_file(name):
    file, content = HOSTILE[name]
    with pytest.raises(DecalError, match=re.escape(file)):
        load_set(photos("a.jpg") | {file: content})


@given(arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9))), st.integers(1, 9))
def test_run_lengths_agree_with_pycocotools(small, scale):
    mask = small.repeat(scale, 0).repeat(scale, 1)
    counts = rle.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    polygons = trace_runs(run_lengths(counts), mask.shape[::-1], by_rows=False)
    assert (polygons_to_mask(polygons, mask.shape[::-1]) == mask).all()


TOKEN = re.compile(r'"[^"]*"|[\w.]+|\[[^][]*\]')
ODD = [
    "",
    "0",
    "-1",
    "1e9",
    "1e999",
    "NaN",
    "null",
    "true",
    "[]",
    "[[]]",
    "{}",
    '""',
    '"x"',
    "9" * 30,
]
ODD += ['"\\u0000"', '"\\ud800"', '"/"', "..", "\0", "\n", "é" * 300]


@pytest.mark.parametrize("file", SAMPLES)
def test_each_sample_is_read(file):
    assert boxes(load_set(photos("a.jpg") | SAMPLES[file])) == [BOX]


@pytest.mark.parametrize("file", SAMPLES)
@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from(ODD)), min_size=1, max_size=2))
def test_any_change_gives_sound_labels_or_a_refusal(file, changes):
    content = SAMPLES[file][file]
    text = content if isinstance(content, str) else json.dumps(content)
    for place, odd in changes:
        if tokens := list(TOKEN.finditer(text)):
            start, end = tokens[place % len(tokens)].span()
            text = text[:start] + odd + text[end:]
    with suppress(DecalError):
        root = write_set(photos("a.jpg") | SAMPLES[file] | {file: text}, tempfile.mkdtemp(dir="."))
        dataset = load_dataset(root, usual=None)
        check_images(dataset)
        for annotation in (a for sample in dataset.samples for a in sample.annotations):
            left, top, right, bottom = annotation.box_xyxy
            assert 0 <= left < right <= SIZE[0]
            assert 0 <= top < bottom <= SIZE[1]
            assert dataset.names[annotation.class_index]
            assert polygons_to_mask(annotation.polygons, SIZE).shape == SIZE[::-1]
