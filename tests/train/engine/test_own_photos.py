"""Runs that learn from a review or from unlabelled photos."""

import json
import shutil
from pathlib import Path

import pytest
from runs import prepared_trainer, train_briefly
from support import TINY

from decal.data.kept_artwork import IN_MODEL, KeptArtwork, Variant
from train import DecalError, finetune_detector, predict_files
from train.data.own_photos import calibration
from train.engine.setup.own_photos import WORKSPACE


@pytest.fixture(scope="module")
def results(project, detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "photos").mkdir()
    for photo in sorted((project / "fresh/images").iterdir())[:5]:
        shutil.copy(photo, folder / "photos")
    predict_files(folder / "photos", detector, folder / "results", threshold=0.2)
    return folder / "results"


def review(results, judge):
    coco = json.loads((results / "predictions.json").read_bytes())
    for annotation in coco["annotations"]:
        if verdict := judge(annotation):
            annotation["review"] = verdict
    Path("review.json").write_text(json.dumps(coco))
    return "review.json"


def one_class(results):
    return review(results, lambda one: "accepted" if one["category_id"] == 1 else None)


def test_a_review_alone_rehearses_the_composites_beside_the_model(
    project, detector, results, monkeypatch, capsys
):
    monkeypatch.setattr(calibration, "FEWEST_JUDGEMENTS", 1)
    model = train_briefly(review(results, lambda _: "rejected"), weights=detector.folder)
    output = capsys.readouterr().out
    assert f"Also training on '{project / 'generated'}'" in output
    assert model.names == detector.names
    assert "estimated precision" in output
    assert f"The judgements set the threshold to {model.threshold:.2f}" in output
    assert model.threshold > 0.65
    assert not (model.folder / WORKSPACE).exists()


def test_a_model_far_from_its_composites_needs_its_artwork(project, detector, results):
    model = Path(shutil.copytree(detector.folder, "far/away/model"))
    (model / IN_MODEL).unlink(missing_ok=True)
    with pytest.raises(DecalError, match=r"would forget .*wedge.*another --data"):
        train_briefly(one_class(results), weights=model)
    assert not list(Path("runs").glob("*"))

    marks = {file.stem: file.read_bytes() for file in (project / "marks").iterdir()}
    classes = {name: [Variant(name=name, png=png)] for name, png in marks.items()}
    (model / IN_MODEL).write_text(KeptArtwork(classes=classes).model_dump_json())
    trainer = prepared_trainer(one_class(results), weights=model, iterations=2, settings=TINY)
    assert trainer.state.names == detector.names
    Path("runs/001").rename("moved")
    assert finetune_detector(out="moved", resume=True, workers=1).names == detector.names


def test_unreviewed_detections_are_unlabelled_photos(project, detector, results, capsys):
    data = [project / "fresh", results / "predictions.json"]
    trainer = prepared_trainer(data, weights=detector.folder, iterations=2, settings=TINY)
    assert "decal_own_photos" in trainer.cfg.DATASETS.TRAIN
    assert "count as unlabelled" in capsys.readouterr().out
    with pytest.raises(DecalError, match="not labels, so there is no example"):
        train_briefly(results)
    with pytest.raises(DecalError, match="not labels to validate on"):
        train_briefly(project / "fresh", val=results)


def test_a_resumed_run_needs_the_unlabelled_photos_no_more(project, detector, results):
    shutil.copytree(results.parent / "photos", "photos")
    prepared_trainer(unlabelled="photos", weights=detector.folder, iterations=2, settings=TINY)
    Path("photos").rename("others")
    with pytest.raises(DecalError, match="can't change --unlabelled"):
        prepared_trainer(resume=True, unlabelled="others")
    assert "decal_own_photos" in prepared_trainer(resume=True).cfg.DATASETS.TRAIN


def test_with_no_earlier_model_every_process_goes_on_after_the_run_s_own_has_searched(
    project, results, capsys
):
    photo = min((results.parent / "photos").iterdir())
    model = train_briefly(project / "fresh", unlabelled=photo, iterations=8, workers=2)
    before, after = capsys.readouterr().out.split("Searched 1 picture")
    assert "Training on 22 images" in before
    assert "Training on 23 images" in after
    assert model.info.steps == 8


def test_missing_unlabelled_photos_are_refused_at_once():
    with pytest.raises(DecalError, match="--unlabelled 'nowhere' does not exist"):
        finetune_detector(unlabelled="nowhere")
