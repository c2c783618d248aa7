"""What a model that has really been trained finds."""

import numpy as np
import pytest
from PIL import Image
from support import draw_mark, scene_with

from decal.imaging.boxes import box_iou

RED, BLUE = draw_mark((220, 30, 30)), draw_mark((30, 60, 220))


@pytest.mark.parametrize(("mark", "name"), [(RED, "red"), (BLUE, "blue")])
def test_lookalikes_are_told_apart_through_a_path_an_image_and_an_array(detector, mark, name):
    scene, _ = scene_with(mark, (320, 240), 120, (50, 60))
    scene.save("scene.png")
    results = [detector.predict(source) for source in ("scene.png", scene, np.asarray(scene))]
    assert [found.names for found in results] == [[name]] * 3
    assert all(np.array_equal(found.boxes_xyxy, results[0].boxes_xyxy) for found in results)


@pytest.mark.parametrize(
    ("size", "width", "at"),
    [
        ((800, 600), 24, (400, 90)),
        ((800, 600), 780, (10, 20)),
        ((2600, 1600), 70, (1270, 700)),
        ((60, 44), 40, (9, 8)),
    ],
    ids=["small", "fills the frame", "between two tiles", "tiny photo"],
)
def test_marks_of_every_size_are_found_once(detector, size, width, at):
    scene, box = scene_with(RED, size, width, at)
    found = detector.predict(scene, threshold=0.4)
    assert found.names == ["red"]
    assert box_iou(box, found.boxes_xyxy)[0] > 0.6
    assert found.mask_in_box(0)[0].any()


def test_a_predicted_mask_has_its_hole(detector):
    (mask,) = detector.predict(scene_with(RED, (320, 240), 200, (50, 60))[0]).masks
    assert mask.shape == (240, 320)
    assert mask[130, 66]
    assert not mask[130, 120]


def test_nothing_found(detector):
    found = detector.predict(Image.new("RGB", (1, 1)))
    assert (found.boxes_xyxy.shape, found.masks.shape, found.names) == ((0, 4), (0, 1, 1), [])
    assert found._repr_jpeg_().startswith(b"\xff\xd8")


def test_proposals_cover_the_mark(detector):
    scene, box = scene_with(draw_mark(), (320, 240), 120, (50, 60))
    proposals = detector.proposals(scene, count=5)
    assert set(proposals.names) == {"proposal"}
    assert box_iou(box, proposals.boxes_xyxy).max() > 0.6
