"""Scoring a trained model, against pycocotools."""

import json
from pathlib import Path

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import read_json

from train import DecalError, evaluate_detector


@pytest.fixture
def renumbered(project):
    """Harder images than `fresh`, with the classes in another order, and ids from 0."""
    coco = read_json(project / "generated/annotations.json")
    coco["images"] = [
        i | {"file_name": str(project / "generated" / i["file_name"])} for i in coco["images"][:6]
    ]
    kept = [annotation for annotation in coco["annotations"] if annotation["image_id"] <= 6]
    coco["annotations"] = [
        a | {"id": n, "category_id": 3 - a["category_id"]} for n, a in enumerate(kept)
    ]
    coco["categories"] = [c | {"id": 3 - c["id"]} for c in reversed(coco["categories"])]
    Path("renumbered.json").write_text(json.dumps(coco))
    return coco


@pytest.mark.filterwarnings("ignore:__array__")
def test_scores_equal_pycocotools(project, detector, renumbered, capsys):
    result = evaluate_detector("renumbered.json", detector, "scores")
    assert "synthetic mask AP" in capsys.readouterr().out
    assert read_json("scores/metrics.json")["boxes"]["ap50"] == result.boxes.ap50
    for kind, scores in (("bbox", result.boxes), ("segm", result.masks)):
        found = COCO("scores/predictions.json")
        scorer = COCOeval(COCO(project / "generated/annotations.json"), found, kind)
        scorer.params.imgIds = list(range(1, 7))
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
        assert 0 < scores.ap < 100
        assert [scores.ap, scores.ap50] == pytest.approx(scorer.stats[:2] * 100)


def test_other_names_need_any_class(detector, renumbered):
    for category in renumbered["categories"]:
        category["name"] += " logo"
    Path("renamed.json").write_text(json.dumps(renumbered))
    with pytest.raises(DecalError, match="--any-class"):
        evaluate_detector("renamed.json", detector, "scores")
    assert evaluate_detector("renamed.json", detector, "scores", any_class=True).boxes.ap50 > 50
