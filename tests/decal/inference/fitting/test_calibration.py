import numpy as np
import pytest
from blobs import RED, blob_detector

from decal.data.dataset import Annotation
from decal.inference.fitting.calibration import best_threshold, score_scenes


@pytest.mark.parametrize("confidence", [0.4, 1])
def test_the_threshold_lies_in_the_gap_however_confident_the_model_is(confidence):
    objects, alarms = np.linspace(0.6, 0.95, 50), np.linspace(0.1, 0.4, 200)
    threshold = best_threshold(objects * confidence, np.zeros(0), alarms * confidence)
    assert 0.4 * confidence < threshold < 0.6 * confidence


def test_a_find_that_brings_as_many_false_alarms_is_given_up():
    objects, alarms = np.repeat([0.9, 0.3], [40, 20]), np.full(20, 0.3)
    assert 0.3 < best_threshold(objects, alarms, np.zeros(0)) < 0.9


def test_an_alarm_on_a_decoy_costs_more_than_another():
    objects, errors, none = np.repeat([0.9, 0.3], [40, 20]), np.full(10, 0.3), np.zeros(0)
    assert best_threshold(objects, none, errors) < 0.3 < best_threshold(objects, errors, none)


def test_with_nothing_to_go_by_it_is_a_half():
    assert best_threshold(np.zeros(0), np.zeros(0), np.zeros(0)) == 0.5


BOX = (50, 60, 170, 180)


@pytest.mark.parametrize(
    ("labels", "decoys", "counts"),
    [
        ([Annotation(0, BOX)], [BOX], [1, 0, 0]),
        ([], [BOX], [0, 1, 0]),
        ([], [], [0, 0, 1]),
        ([Annotation(1, BOX)], [BOX], [0, 0, 1]),
    ],
)
def test_a_detection_is_a_find_an_alarm_on_a_decoy_or_another_alarm(labels, decoys, counts):
    image = np.full((240, 320, 3), 255, np.uint8)
    image[60:180, 50:170] = RED
    scored = score_scenes(blob_detector(), [(image, labels, decoys)])
    assert [(scores > 0.5).sum() for scores in scored] == counts
