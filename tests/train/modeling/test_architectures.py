"""One contract for every architecture, and what is particular to each."""

import numpy as np
import pytest
import torch
from detectron2.structures import BitMasks, Boxes, Instances, PolygonMasks
from detectron2.utils.events import EventStorage
from support import TINY, assert_refused, draw_mark, run, scene_with

from decal.data.dataset import Annotation
from decal.imaging.boxes import box_iou, corners_of
from synth import DecalError, generate_dataset
from train import Detector, evaluate_detector, export_detector, finetune_detector
from train.config.detectron import light_config, merge
from train.config.settings import ARCHITECTURES
from train.engine.precision import mixed_precision
from train.evaluation.metrics import first_hits
from train.modeling.anchors import anchor_shapes, fit_anchors
from train.modeling.network import TorchNetwork, build_network

QUICK = {"DECAL.CROP": 192, "DECAL.TILES": 3.5, "DECAL.CHECKS": 1}


@pytest.fixture(scope="module")
def one_mark(tmp_path_factory):
    root = tmp_path_factory.mktemp("one_mark")
    (root / "marks").mkdir()
    draw_mark().save(root / "marks/mark.png")
    recipe = {"base": "plain", "objects": {"count": 4, "size": [0.1, 0.4]}}
    for name, limit in (("train", 80), ("fresh", 10)):
        generate_dataset(
            root / "marks", out=root / name, limit=limit, seed=limit, size=320, recipe=recipe
        )
    return root


@pytest.mark.slow
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_it_learns_saves_loads_predicts_and_exports(arch, one_mark):
    # With no second stage, the mark's dot is a rival for longer, and boxes stay loose for longer.
    steps = 150 if arch in ("rpn", "yolov3") else 90
    trained = finetune_detector(one_mark / "train", arch=arch, iterations=steps, settings=QUICK)
    detector = Detector.load(trained.folder)
    result = evaluate_detector(one_mark / "fresh", detector)
    assert result.boxes.ap50 > 75
    if "rcnn" in arch or arch == "rpn":
        assert list(result.proposal_recall) == [10, 100, 300]
        assert result.proposal_recall[300] >= result.proposal_recall[10] > 0.7
    else:
        assert not result.proposal_recall
        with pytest.raises(DecalError, match="no proposals"):
            detector.proposals(draw_mark())

    scene, box = scene_with(draw_mark(), (333, 251), 110, (50, 60))
    found = detector.predict(scene, 0.1)
    assert found.names[0] == "mark"
    assert box_iou(box, found.boxes_xyxy)[0] > 0.5
    assert (found.masks is not None) == (arch == "mask_rcnn")
    in_torch = TorchNetwork(detector.network.cfg, detector.network.model)
    for reloaded in (
        Detector.load(export_detector(detector, out="model.onnx")),
        Detector(in_torch, detector.info, detector.folder),
    ):
        same = reloaded.predict(scene, 0.1)
        np.testing.assert_allclose(same.extents_xyxy[0], found.extents_xyxy[0], atol=0.1)
        assert same.scores[0] == pytest.approx(found.scores[0], abs=1e-3)
        assert not len(reloaded.predict(np.full((9, 13, 3), 128, np.uint8)))

    image = torch.tensor(np.asarray(scene)).permute(2, 0, 1)
    with torch.no_grad():
        (plain,) = in_torch.model([{"image": image}])  # Detectron2's own way in.
    assert len(plain["proposals" if arch == "rpn" else "instances"])


def losses_of(model, boxes, masks=None):
    labels = Instances((96, 96))
    labels.gt_boxes = Boxes(torch.tensor(boxes).reshape(-1, 4))
    labels.gt_classes = torch.zeros(len(boxes), dtype=torch.int64)
    labels.gt_masks = PolygonMasks([[np.ravel(corners_of(box))] for box in boxes])
    if not boxes:  # As from Detectron2's own loader.
        labels.remove("gt_masks")
    if masks is not None:
        labels.gt_masks = masks
    image = torch.randint(256, (3, 96, 96), generator=torch.Generator().manual_seed(0))
    with EventStorage():
        return model([{"image": image.byte(), "instances": labels}] * 2)


def untrained(arch, **settings):
    cfg = light_config("cpu", arch)
    merge(cfg, {"MODEL.DEVICE": "cpu", "MODEL.ROI_HEADS.NUM_CLASSES": 2})
    fit_anchors(cfg, np.random.default_rng(0).uniform(10, 90, (200, 2)))
    merge(cfg, settings)
    torch.manual_seed(0)
    return build_network(cfg).train()


@pytest.mark.parametrize("arch", ["rpn", "yolov3", "ssd"])
def test_a_vanished_box_adds_no_loss_and_an_empty_image_teaches(arch):
    box, vanished = [20.0, 10, 50, 70], [60.0, 30, 60, 70]
    torch.testing.assert_close(
        losses_of(untrained(arch), [box, vanished]), losses_of(untrained(arch), [box])
    )
    assert 0 < sum(losses_of(untrained(arch), []).values()) < np.inf


def test_masks_are_learnt_from_polygons_or_bitmaps_and_not_from_a_box_alone():
    model, box = untrained("mask_rcnn"), [20.0, 10, 50, 70]
    bitmap = torch.zeros(1, 96, 96, dtype=torch.bool)
    bitmap[0, 10:70, 20:50] = True
    losses = []
    for boxes, masks in [([box], None), ([box], BitMasks(bitmap)), ([box], PolygonMasks([[]]))]:
        torch.manual_seed(0)
        losses.append(losses_of(model, boxes, masks)["loss_mask"].item())
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
    assert losses[0] > losses[2] == 0
    sum(losses_of(model, []).values()).backward()  # Processes must agree on what has a gradient.
    assert all(w.grad.isfinite().all() for w in model.parameters() if w.requires_grad)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_mixed_precision_gives_about_the_same_losses_and_pools_in_full(arch):
    boxes, pooled = [[20.0, 10, 50, 70]], []
    full = losses_of(untrained(arch), boxes)
    model = untrained(arch)
    if "rcnn" in arch:
        model.roi_heads.box_pooler.register_forward_hook(lambda *call: pooled.append(call[2].dtype))
    with mixed_precision(model):
        half = losses_of(model, boxes)
    sum(half.values()).backward()
    assert pooled == [torch.float32] * ("rcnn" in arch)
    assert all(loss.dtype == torch.float32 for loss in half.values())
    torch.testing.assert_close(sum(half.values()), sum(full.values()), rtol=0.15, atol=0)
    assert all(w.grad.isfinite().all() for w in model.parameters() if w.requires_grad)


CLASSIC = {
    "DECAL.BACKBONE": "vgg16.tv_in1k",
    "MODEL.ANCHOR_GENERATOR.SIZES": [[32, 64, 128]],
    "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS": [[0.5, 1, 2]],
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arch", "settings", "anchors"),
    [("faster_rcnn", CLASSIC, [9, 9]), ("yolov3", {"DECAL.BACKBONE": "darknet53"}, [3, 3, 3])],
)
def test_the_classic_backbones_have_the_shapes_and_take_gradients(arch, settings, anchors):
    model = untrained(arch, **settings)
    assert getattr(model, "proposal_generator", model).anchor_generator.num_anchors == anchors
    features = model.backbone(torch.zeros(1, 3, 96, 64))
    for name, shape in model.backbone.output_shape().items():
        assert features[name].shape == (1, 96, 96 // shape.stride, 64 // shape.stride)
    sum(losses_of(model, [[20.0, 10, 50, 70]]).values()).backward()
    gradients = [weight.grad for weight in model.backbone.parameters() if weight.requires_grad]
    assert all(gradient.isfinite().all() for gradient in gradients)
    assert gradients[0].any()


def test_yolo_has_nine_priors_that_follow_the_boxes():
    shapes = np.array([(w, h) for w in (10, 25, 70) for h in (12, 35, 110)], float)
    cfg = light_config("cpu", "yolov3")
    fit_anchors(cfg, shapes.repeat(20, 0))
    np.testing.assert_allclose(anchor_shapes(cfg), shapes[shapes.prod(1).argsort()], rtol=0.01)


@pytest.mark.slow
def test_an_rpn_names_no_class_and_takes_anchors_by_hand(small_data):
    given = "60x30, 10x20 30X30"
    options = {"iterations": 2, "workers": 1, "settings": TINY}
    detector = finetune_detector(small_data, arch="rpn", anchors=given, **options)
    assert detector.names == ["object"]
    np.testing.assert_allclose(
        anchor_shapes(detector.network.cfg), [(10, 20), (30, 30), (60, 30)], rtol=0.01
    )
    fresh = generate_dataset(limit=2, size=128, workers=1)
    assert evaluate_detector(fresh, detector).names == ["any class"]
    with pytest.raises(DecalError, match="multiple of 3"):
        finetune_detector(small_data, arch="ssd", anchors=[(10, 20)], **options)
    with pytest.raises(DecalError, match="is not ssd"):
        finetune_detector(small_data, arch="ssd", weights=detector.folder, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("arch", "output"), [("ssd", "cls_score"), ("yolov3", "class_logits")])
def test_training_on_keeps_each_class_by_name(arch, output, small_data):
    options = {"iterations": 1, "workers": 1}
    before = finetune_detector(small_data, arch=arch, settings=TINY, **options)
    still = {"SOLVER.BASE_LR": 0}
    after = finetune_detector(
        small_data, weights=before.folder, classes=before.names[:0:-1], settings=still, **options
    )
    old, new = (one.network.model.head[0].outputs[output].weight for one in (before, after))
    torch.testing.assert_close(new[:3], old[3 * len(before.names) - 3 :][:3])


def test_bad_choices_are_refused():
    assert_refused(run("train.finetune", "--anchors", "32"), "WIDTHxHEIGHT")
    assert_refused(run("train.finetune", "--arch", "ssd", "--zoo", "x"), "R-CNN")
    assert_refused(run("train.finetune", "--arch", "yolo3"), "yolov3")


def test_a_proposal_counts_from_its_rank():
    labels = [Annotation(0, box) for box in [(0, 0, 10, 10), (50, 50, 60, 60)]]
    labels.append(Annotation(0, (0, 0, 9, 9), crowd=True))
    boxes = np.array([[0, 0, 30, 10], [0, 0, 20, 10], [0, 0, 10, 10.0]])
    assert first_hits(labels, boxes) == [1, np.inf]
