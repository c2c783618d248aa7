"""The batched steps of training, each against Detectron2's own for one image."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from detectron2.modeling.matcher import Matcher
from detectron2.modeling.proposal_generator.proposal_utils import find_top_rpn_proposals
from detectron2.structures import Boxes, Instances, PolygonMasks, pairwise_iou
from torchvision.ops import generalized_box_iou_loss

from train.modeling.batched.mask_targets import rasterise
from train.modeling.batched.proposals import BOXES_PER_NMS, select_proposals
from train.modeling.batched.sampling import sample_regions
from train.modeling.matching import giou_loss


def random_boxes(*shape):
    corners = torch.rand(*shape, 2) * 110 - 20
    return torch.cat([corners, corners + torch.rand(*shape, 2) * 50 + 1], -1)


@pytest.mark.parametrize("per_call", [1, 450, BOXES_PER_NMS["cuda"]])
@pytest.mark.parametrize("most", [30, 500])
def test_proposals_are_detectron2s(monkeypatch, per_call, most):
    monkeypatch.setitem(BOXES_PER_NMS, "cpu", per_call)
    torch.manual_seed(0)
    boxes = [random_boxes(3, 150), random_boxes(3, 40)]
    logits, sizes = [torch.randn(3, 150), torch.randn(3, 40)], [(96, 96), (64, 90), (96, 40)]
    ours = select_proposals(boxes, logits, sizes, 0.4, most, 2)
    theirs = find_top_rpn_proposals(boxes, logits, sizes, 0.4, 150, most, 2, True)
    for one, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(one.proposal_boxes.tensor, other.proposal_boxes.tensor)
        torch.testing.assert_close(one.objectness_logits, other.objectness_logits)
    boxes[1][2, 7, 0] = torch.nan
    with pytest.raises(FloatingPointError):
        select_proposals(boxes, logits, sizes, 0.4, most, 2)


@pytest.mark.parametrize("bands", [([0.5], [0, 1]), ([0.1, 0.5], [0, -1, 1])])
def test_regions_are_labelled_and_counted_as_by_detectron2(bands):
    torch.manual_seed(0)
    heads = SimpleNamespace(
        proposal_matcher=Matcher(*bands),
        proposal_append_gt=True,
        batch_size_per_image=20,
        positive_fraction=0.25,
        num_classes=7,
    )
    proposals = [Instances((96, 96), proposal_boxes=Boxes(random_boxes(n))) for n in (90, 6, 9, 0)]
    targets = [
        Instances((96, 96), gt_boxes=Boxes(random_boxes(n)), gt_classes=torch.arange(n))
        for n in (7, 2, 0, 0)
    ]
    regions, objects = sample_regions(heads, proposals, targets)
    for offered, target, drawn, indices in zip(proposals, targets, regions, objects, strict=True):
        pool = Boxes.cat([offered.proposal_boxes, target.gt_boxes])
        _, verdicts = heads.proposal_matcher(pairwise_iou(target.gt_boxes, pool))
        count = min(5, int((verdicts == 1).sum()))
        assert len(drawn) == min(20, count + int((verdicts == 0).sum()))
        assert len(drawn.proposal_boxes.tensor.unique(dim=0)) == len(drawn)
        matches, verdicts = heads.proposal_matcher(
            pairwise_iou(target.gt_boxes, drawn.proposal_boxes)
        )
        assert verdicts.tolist() == [1] * count + [0] * (len(drawn) - count)
        assert indices.tolist() == matches[:count].tolist()
        assert drawn.gt_classes.tolist() == indices.tolist() + [7] * (len(drawn) - count)
        assert torch.equal(drawn.gt_boxes.tensor[:count], target.gt_boxes.tensor[indices])
    draws = [sample_regions(heads, proposals, targets)[1][0] for _ in range(20)]
    assert {indices[0] for indices in draws} > {draws[0][0]}
    assert set(np.concatenate(draws)) == set(range(7))


def test_masks_are_detectron2s_with_holes_overlaps_and_parts_outside():
    turn = np.linspace(0, 2 * np.pi, 30)
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    bridged = np.vstack([50 + 30 * circle, 50 + 14 * circle[::-1]]).ravel()
    overlapping = [(40 + 20 * circle).ravel(), np.array([30.2, 30, 90, 41.5, 55, 88])]
    polygons = [[bridged], overlapping, [bridged]]
    boxes = torch.tensor([[15, 18, 84, 83], [22.5, 10, 95, 70], [55, 30, 70, 90]])
    ours, theirs = rasterise(polygons, boxes, 56), PolygonMasks(polygons).crop_and_resize(boxes, 56)
    assert ((ours & theirs).sum((1, 2)) / (ours | theirs).sum((1, 2))).min() > 0.98
    assert not ours[0, 20:35, 20:35].any()
    assert rasterise([], boxes[:0], 56).shape == (0, 56, 56)


def test_the_giou_loss_is_torchvisions():
    torch.manual_seed(0)
    boxes, truth = random_boxes(50).requires_grad_(), random_boxes(50)
    losses = giou_loss(boxes, truth), generalized_box_iou_loss(boxes, truth, reduction="sum")
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, boxes) for loss in losses))
