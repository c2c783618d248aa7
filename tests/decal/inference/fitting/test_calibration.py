import numpy as np
import pytest

from decal.inference.fitting.calibration import best_threshold


@pytest.mark.parametrize("confidence", [0.4, 1])
def test_the_threshold_lies_in_the_gap_however_confident_the_model_is(confidence):
    objects, alarms = np.linspace(0.6, 0.95, 50), np.linspace(0.1, 0.4, 200)
    threshold = best_threshold(objects * confidence, alarms * confidence, np.zeros(0))
    assert 0.4 * confidence < threshold < 0.6 * confidence


def test_a_find_that_brings_as_many_false_alarms_is_given_up():
    objects, alarms = np.repeat([0.9, 0.3], [40, 20]), np.full(20, 0.3)
    assert 0.3 < best_threshold(objects, alarms, np.zeros(0)) < 0.9


def test_a_false_alarm_costs_more_than_a_wrong_class():
    objects, errors, none = np.repeat([0.9, 0.3], [40, 20]), np.full(10, 0.3), np.zeros(0)
    assert best_threshold(objects, none, errors) < 0.3 < best_threshold(objects, errors, none)


def test_with_nothing_to_go_by_it_is_a_half():
    assert best_threshold(np.zeros(0), np.zeros(0), np.zeros(0)) == 0.5
