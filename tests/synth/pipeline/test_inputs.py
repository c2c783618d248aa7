"""Whole runs on artwork and photos as people really have them."""

from pathlib import Path

import numpy as np
import pytest
from support import SHARED, draw_photo, needs_shared, visible_files

from decal.imaging.images import open_image
from synth import generate_dataset

PHOTO = draw_photo((60, 40))


def test_a_broken_photo_is_named_once_and_passed_over(inputs, capsys):
    generate_dataset(**inputs, limit=45, recipe="plain", out="clean")
    PHOTO.save("photos/cut.jpg")
    Path("photos/cut.jpg").write_bytes(Path("photos/cut.jpg").read_bytes()[:700])
    generate_dataset(**inputs | {"workers": 2}, limit=45, recipe="plain", out="other")
    assert capsys.readouterr().err.count("cut.jpg") == 1
    assert visible_files("other") == visible_files("clean")


@needs_shared
@pytest.mark.parametrize(
    "case",
    [f"templates/{name}" for name in ("palette", "upper-case", "wide-margin", "flat", "grey-alpha")]
    + [
        f"backgrounds/{name}"
        for name in ("exif-rotated", "cmyk", "nested", "png-named-jpg", "tiny")
    ],
)
def test_everyday_files_give_the_clean_result(case):
    root = SHARED / "everyday"
    clean = {kind: root / "clean" / kind for kind in ("templates", "backgrounds")}
    expected = generate_dataset(**clean, limit=6, workers=1, out="clean")
    found = generate_dataset(**clean | {case.split("/")[0]: root / case}, limit=6, workers=1)
    assert found.names == ["mark"]
    for ours, theirs in zip(found.samples, expected.samples, strict=True):
        if not case.endswith("tiny"):
            assert [a.box_xyxy for a in ours.annotations] == [
                a.box_xyxy for a in theirs.annotations
            ]
        if not case.endswith(("grey-alpha", "tiny")):
            assert np.abs(open_image(ours.path).astype(int) - open_image(theirs.path)).mean() < 3
