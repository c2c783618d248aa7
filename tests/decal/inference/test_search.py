"""The passes of a search, crowds, and the geometry of tiles."""

import numpy as np
import pytest
from blobs import RED, BlobNetwork
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import draw_mark, scene_with

from decal.imaging.boxes import box_iou, sides_wh
from decal.inference.box_fusion import group_boxes
from decal.inference.model_folder import ModelInfo
from decal.inference.multiscale import SearchPlan
from decal.inference.networks.candidates import Candidates
from decal.inference.search import Search
from decal.inference.tiles import Windows, mosaic_tiles

INFO = ModelInfo(names=["red", "blue"], threshold=0.65, size_band=(18, 110))
MARK = draw_mark((220, 30, 30))


class Counting:
    """Counts the pixels that a network is shown."""

    def __init__(self, network):
        self.network, self.prepare, self.pixels = network, network.prepare, 0

    def __call__(self, rgb):
        self.pixels += rgb[..., 0].size
        return self.network(rgb)


class Capped(BlobNetwork):
    def __call__(self, rgb):
        found = super().__call__(rgb)
        return Candidates(found.boxes_xyxy[:30], found.scores[:30], found.class_indices[:30])


def sheet(mark, count, columns):
    image, rows = Image.new("RGB", (1400, 1000), "white"), -(-count // columns)
    for number in range(count):
        row, column = divmod(number, columns)
        image.paste(mark, (10 + column * 1390 // columns, 10 + row * 990 // rows), mark)
    return np.asarray(image)


@pytest.mark.parametrize(("count", "width", "columns"), [(330, 44, 22), (90, 24, 10)])
def test_a_crowd_is_counted(detector, count, width, columns):
    mark = MARK.resize((width, round(0.7 * width)), Image.Resampling.LANCZOS)
    found = detector.predict(sheet(mark, count, columns), threshold=0.4)
    assert len(found) == pytest.approx(count, rel=0.04)


def test_a_network_with_a_limit_counts_a_crowd_in_parts():
    image = sheet(Image.new("RGBA", (44, 44), RED), 330, 22)
    found = Search(Capped(), INFO, image, None).detections(0.65)
    assert len(found) == 330
    np.testing.assert_allclose(found.extents_xyxy[:, 2:] - found.extents_xyxy[:, :2], 44, atol=3)


@pytest.mark.parametrize("width", [24, 60, 200, 700])
def test_windows_find_what_whole_scales_find_from_fewer_pixels(detector, width):
    image = np.asarray(scene_with(MARK, (1400, 900), width, (300, 90))[0])
    quick, whole = Counting(detector.network), Counting(detector.network)
    found = Search(quick, detector.info, image, None).detections(0.4)
    expected = Search(whole, detector.info, image, None, exhaustive=True).detections(0.4)
    assert found.names == expected.names == ["red"]
    assert box_iou(found.extents_xyxy, expected.extents_xyxy) > 0.85
    assert found.scores == pytest.approx(expected.scores, abs=0.12)
    assert quick.pixels < 0.75 * whole.pixels


def test_a_crop_need_not_be_enlarged():
    image, network = np.full((90, 100, 3), 255, np.uint8), Counting(BlobNetwork())
    Search(network, INFO, image, None, finest=1)
    assert network.pixels == (16 + 90 + 16) * (16 + 100 + 16)  # With its grey border.


@pytest.mark.parametrize(("version", "looks"), [(1, False), (2, True)])
def test_a_large_object_gets_a_close_up_but_from_a_model_of_format_1(version, looks):
    image = np.asarray(scene_with(MARK, (320, 240), 200, (50, 20))[0])
    plan = SearchPlan(image, INFO.model_copy(update={"format_version": version}), None, False)
    for rgb, layout in plan.first_pass():
        plan.results.append(layout.locate(BlobNetwork()(rgb)))
    windows = [layout.windows for _, layout in plan.third_pass()]
    assert any((sides_wh(one.sources_xyxy) > 200).any() for one in windows) == looks


def test_a_field_follows_its_detection(detector):
    image = np.asarray(scene_with(MARK, (320, 240), 120, (50, 60))[0])
    search = detector.search(image, None)
    assert not search.detections(0.5).data
    assert search.detections(0.5, ["embedding"]).data["embedding"].shape == (1, 384)


RECTANGLES = st.lists(st.tuples(*[st.integers(0, 60)] * 2, *[st.integers(2, 60)] * 2), max_size=25)


@given(RECTANGLES, st.integers(1, 3), st.sampled_from([0, 16]))
def test_a_mosaic_shows_each_window_and_maps_it_back(rectangles, zoom, border):
    xywh = np.array(rectangles, int).reshape(-1, 4)
    sources = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
    windows = Windows(sources, zoom * xywh[:, 2:], sources, np.arange(len(xywh)))
    levels = []
    for rgb, layout in mosaic_tiles(np.zeros((120, 120, 3), np.uint8), windows, border):
        assert (rgb[..., 0] == 0).sum() == layout.windows.sizes_wh.prod(1).sum()
        boxes = np.hstack([layout.corners_xy, layout.corners_xy + layout.windows.sizes_wh])
        result = layout.locate(Candidates.unclassified(boxes, np.ones(len(boxes))))
        np.testing.assert_allclose(result.boxes_xyxy, sources[result.levels])
        levels += result.levels.tolist()
    assert sorted(levels) == list(range(len(xywh)))


@given(RECTANGLES, st.integers(0, 99))
def test_each_box_joins_the_best_leader_of_its_class_that_overlaps_it(rectangles, seed):
    rng, xywh = np.random.default_rng(seed), np.array(rectangles, float).reshape(-1, 4)
    boxes = np.hstack([xywh[:, :2] / 7, xywh[:, :2] / 7 + xywh[:, 2:] + 0.01])
    scores, classes = rng.integers(4, size=len(boxes)) / 4, rng.integers(2, size=len(boxes))
    leaders, expected = [], {}
    for row in np.argsort(-scores, kind="stable"):
        rivals = (one for one in leaders if classes[one] == classes[row])
        expected[row] = next((k for k in rivals if box_iou(boxes[k], boxes[row]) > 0.45), row)
        if expected[row] == row:
            leaders.append(row)
    assert dict(enumerate(group_boxes(boxes, scores, classes))) == expected
