import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import draw_mark, read_json, run, scene_with, visible_files

from decal.data.dataset import Annotation
from decal.imaging.boxes import box_iou
from decal.imaging.drawing import draw
from decal.imaging.polygons import mask_to_polygons
from decal.inference.box_fusion import fuse_scales
from decal.inference.detections import Detections
from synth import load_dataset
from train import DecalError, Detector, evaluate_detector

RED, BLUE = draw_mark((220, 30, 30)), draw_mark((30, 60, 220))


@pytest.mark.parametrize(("mark", "name"), [(RED, "red"), (BLUE, "blue")])
def test_twins_are_told_apart_through_a_path_an_image_and_an_array(detector, mark, name):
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


def test_boxes_take_in_the_blurred_edge_and_stay_inside_the_image():
    extents = np.float32([[10.2, 10.7, 20.3, 20.8], [0, 0.2, 39.9, 30]])
    image = np.zeros((30, 40, 3), np.uint8)
    found = Detections(image, ["a"], extents, np.ones(2), np.zeros(2, int), None)
    assert found.boxes_xyxy.tolist() == [[9, 10, 21, 22], [0, 0, 40, 30]]
    assert found.boxes_xyxy.dtype == np.float32


def test_nothing_found(detector):
    found = detector.predict(Image.new("RGB", (1, 1)))
    assert (found.boxes_xyxy.shape, found.masks.shape, found.names) == ((0, 4), (0, 1, 1), [])
    assert found._repr_jpeg_().startswith(b"\xff\xd8")


def test_drawing_leaves_holes_open():
    polygons = mask_to_polygons(np.asarray(RED)[..., 3] > 0)
    picture = draw(
        np.zeros((140, 200, 3), np.uint8), [Annotation(0, (0, 0, 200, 140), polygons)], ["a"]
    )
    assert picture[70, 15].any()
    assert not picture[70, 70].any()


def test_agreement_between_scales_outranks_one_sighting():
    boxes = np.array(
        [[0, 0, 80, 80], [1, 1, 81, 81], [2, 0, 80, 82], [200, 0, 280, 80]], np.float32
    )
    scores, levels = np.array([0.8, 0.8, 0.8, 0.99]), np.array([0, 1, 2, 0])
    merged = fuse_scales(boxes, scores, np.zeros(4, int), levels, [1, 0.67, 0.44], (18, 110))
    assert merged.leaders.tolist() == [0, 3]


def test_the_command_survives_bad_and_same_named_files(project):
    for folder, mark in (("a", RED), ("b", BLUE)):
        Path("photos", folder).mkdir(parents=True)
        scene_with(mark, (320, 240), 120, (50, 60))[0].save(f"photos/{folder}/same.png")
    Path("photos/broken.jpg").write_text("no picture")
    shutil.copytree(project / "runs/001", "runs/001")
    Path("runs/002").mkdir()
    result = run("train.predict", "photos")
    assert result.returncode == 3
    assert "runs/001" in result.stdout
    assert result.stderr.count("broken.jpg") == 1
    assert "1 file could not be read" in result.stdout.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert {n for n in visible_files("runs/001/predict-001") if not n.startswith("index")} == {
        "a/same.jpg",
        "b/same.jpg",
        "files.csv",
        "predictions.json",
        "detections.csv",
    }
    labels = load_dataset("runs/001/predict-001/predictions.json")
    found = [
        (s.path.parent.name, labels.names[a.class_index])
        for s in labels.samples
        for a in s.annotations
    ]
    assert found == [("a", "red"), ("b", "blue")]
    assert all(a.score > 0.5 and a.polygons for s in labels.samples for a in s.annotations)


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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.yaml", "MODEL: !!python/object/apply:os.mkdir [ran]"),
        (
            "config.yaml",
            "MODEL: {BACKBONE: {NAME: build_timm_fpn_backbone}}\nDECAL: {BACKBONE: 'local-dir:.'}",
        ),
        ("model.safetensors", "cut short"),
        ("model.json", '{"format_version": 3}'),
        ("model.json", "{"),
    ],
)
def test_a_damaged_or_hostile_model_is_refused(detector, name, content):
    shutil.copytree(detector.folder, "model")
    Path("model", name).write_text(content)
    with pytest.raises(DecalError):
        Detector.load("model")
    assert not Path("ran").exists()
