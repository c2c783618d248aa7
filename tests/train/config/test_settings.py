import inspect

import pytest

from train import DecalError, finetune_detector
from train.config.settings import Settings


def test_a_chosen_value_is_told_from_a_default():
    assert Settings.from_options(seed=0, minutes=None).chosen == {"seed"}
    assert Settings.from_options().seconds == 600
    assert Settings.from_options(iterations=5).seconds is None
    assert Settings.from_options(data="one").sources.data == ["one"]


def test_the_function_shows_every_option_with_its_default():
    parameters = inspect.signature(finetune_detector).parameters
    assert list(parameters)[:3] == ["data", "val", "out"]
    assert (parameters["minutes"].default, parameters["arch"].default) == (10, "mask_rcnn")


def test_set_takes_pairs_dotted_keys_and_trees():
    forms = [("SOLVER.BASE_LR", 1)] * 2, {"SOLVER.BASE_LR": 1}, {"SOLVER": {"BASE_LR": 1}}
    for form in forms:
        assert Settings.from_options(settings=form).overrides == {"SOLVER.BASE_LR": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minuts": 1}, "Did you mean 'minutes'"),
        ({"minutes": 10, "iterations": 5}, "--minutes or --iterations"),
        ({"zoo": "fast_rcnn_R_50_FPN_1x"}, "Did you mean 'faster_rcnn_R_50_FPN_1x'"),
        ({"settings": {"SOLVER.MAX_ITER": 9}}, "SOLVER.MAX_ITER.*--iterations"),
        ({"settings": {"SOLVER.STEPS": [9]}}, "SOLVER.STEPS.*--minutes"),
        ({"settings": {"INPUT.RANDOM_FLIP": "horizontal"}}, "RANDOM_FLIP.*geometry.mirror"),
        ({"settings": {"MODEL.WEIGHTS": "a.pkl"}}, "MODEL.WEIGHTS.*--weights"),
        ({"settings": {"MODEL.ROI_HEADS.NUM_CLASSES": 9}}, "NUM_CLASSES.*--classes"),
        ({"settings": [("DECAL.CROP", "96"), ("DECAL.CROP", "128")]}, "as 96 and as 128"),
        ({"anchors": "9x9", "settings": {"MODEL.ANCHOR_GENERATOR.SIZES": [[9]]}}, "not both"),
    ],
)
def test_an_option_that_could_not_act_is_refused_by_name(options, message):
    with pytest.raises(DecalError, match=message):
        Settings.from_options(**options)
