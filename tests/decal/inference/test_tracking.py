import numpy as np
import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene, seconds_on_screen, table, write_clip

from decal import predict_files
from decal.imaging.boxes import box_iou
from decal.imaging.media import open_media
from decal.inference.tracking import Tracking

BLANK, MARKED = scene(), scene((RED, BOX))


def tracked(frames, **options):
    video = open_media(write_clip("clip.mp4", frames))
    return list(blob_detector().stream(video, tracking=Tracking(**options)))


def numbers(frames, **options):
    """Each frame's track as a digit, or a dot for none."""
    found = tracked(frames, **options)
    return "".join("".join(map(str, one.data["track_id"])) or "." for one in found)


def scoring(score):
    return scene(((round(255 * score), 0, 0), BOX))


def test_detections_under_the_threshold_count_towards_a_track():
    assert numbers([scoring(0.45)] * 4 + [scoring(0.8)] * 4 + [scoring(0.5)] * 4) == "1" * 12
    assert numbers([scoring(0.33)] * 12) == "." * 12


def test_a_small_mark_must_score_higher():
    def small(red):
        return [scene(((red, 0, 0), (100, 100, 130, 130)), size=(480, 360))] * 10

    assert (numbers(small(170)), numbers(small(210))) == ("." * 10, "1" * 10)


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    frames = [MARKED] * 5 + [BLANK] * 3 + [MARKED] * 5 + [BLANK] * 9 + [MARKED] * 5
    assert numbers(frames) == "1" * 13 + "." * 9 + "2" * 5


def test_a_track_ends_at_a_cut_even_if_a_mark_is_in_the_same_place():
    frames = [MARKED] * 5 + [scene((RED, BOX), seed=1)] * 6 + [scene(seed=2)] * 3
    assert numbers(frames) == "11111222222..."


def test_a_flicker_is_dropped_unless_a_miss_costs_more():
    frames = [BLANK] * 4 + [MARKED] + [BLANK] * 5
    assert numbers(frames) == "." * 10
    assert numbers(frames, thorough=True, margin=0.2) == "..11111..."


def test_a_board_that_changes_its_brand():
    names = [one.names for one in tracked([MARKED] * 8 + [scene((BLUE, BOX))] * 8)]
    assert names[:7] + names[8:] == [["red"]] * 7 + [["blue"]] * 8


@pytest.mark.parametrize("camera", [0, 5], ids=["the mark moves", "the camera pans"])
def test_boxes_follow_the_picture_between_searches(camera):
    boxes = [(105 - 5 * step, 30, 153 - 5 * step, 66) for step in range(15)]
    frames = [scene((RED, box), shift=camera * step) for step, box in enumerate(boxes)]
    found = tracked(frames, fps=1)
    assert [number for number, one in enumerate(found) if one.searched] == [0, 10]
    overlaps = [
        box_iou(np.array(b), one.boxes_xyxy)[0] for b, one in zip(boxes, found, strict=True)
    ]
    assert min(overlaps) > 0.8


def test_a_still_picture_is_searched_only_where_it_changes():
    detector, areas = blob_detector(), []
    network = detector.network
    detector.network = lambda rgb: areas.append(rgb.size // 3) or network(rgb)
    detector.network.prepare = network.prepare
    blank, marked = scene(size=(960, 640)), scene((RED, (500, 300, 548, 336)), size=(960, 640))
    detector.predict(marked)
    full_search = sum(areas)
    areas.clear()
    found = detector.predict(write_clip("clip.mp4", [blank] * 2 + [marked] * 3, 5))
    assert [len(one) for one in found] == [0, 0, 1, 1, 1]
    assert sum(areas) < 1.5 * full_search


def test_two_marks_of_a_brand_count_once_in_its_seconds():
    write_clip("clip.mp4", [scene((RED, BOX), (RED, (100, 70, 148, 106)))] * 10 + [BLANK] * 10)
    predict_files("clip.mp4", blob_detector(), "out")
    assert seconds_on_screen("out") == {"red": 1.0}
    (row,) = table("out", "exposure")
    assert (row["appearances"], row["share_of_time"]) == ("2", "0.5")
    assert float(row["mean_share"]) == pytest.approx(2 * 48 * 36 / (160 * 120), rel=0.2)
    places = sorted((float(one["x"]), float(one["y"])) for one in table("out", "appearances"))
    assert np.ravel(places) == pytest.approx([0.4, 0.4, 0.775, 0.733], abs=0.02)
