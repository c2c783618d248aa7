"""What the mosaics show, and their targets."""

from itertools import islice

import numpy as np
from PIL import Image
from support import draw_mark

from decal.imaging.boxes import box_iou
from decal.utils.rng import Rng
from synth import generate_dataset
from train.config.detectron import light_config
from train.config.settings import Sources
from train.data.batch import Batch
from train.data.catalog import to_records
from train.data.crop_sampler import load_source, stream_views
from train.data.loader import stream_mosaics
from train.data.splits import load_splits


def test_mosaic_targets_lie_on_the_ink_unmirrored_and_with_their_holes(inputs):
    Image.new("RGB", (200, 150)).save("photos/wall.png")
    draw_mark("white").save("templates/mark.png")
    recipe = {"base": "plain", "geometry": {"rotation": 0}, "objects": {"empty": 0.3}}
    splits = load_splits(
        Sources([generate_dataset(**inputs | {"size": 480}, limit=9, recipe=recipe)])
    )
    splits.register()
    splits.register()
    assert len(splits.train["decal_train_0"]) == 9
    cfg, targets, agreement = light_config("cpu"), [], []
    for mosaic in islice(stream_mosaics(cfg, list(splits.train)), 6):
        instances = Batch.of([mosaic], cfg).to_inputs()[0]["instances"]
        masks = instances.gt_masks.crop_and_resize(instances.gt_boxes.tensor, 28).numpy()
        for box, mask in zip(mosaic.boxes_xyxy, masks, strict=True):
            seen = np.asarray(
                Image.fromarray(mosaic.pixels[..., 1]).resize((28, 28), box=tuple(box))
            )
            agreement.append(((seen > seen.max() / 2) == mask).mean())
        targets += list(masks)
    assert np.mean(agreement) > 0.92
    mean = np.mean(targets, axis=0)
    assert mean[14, 10] < 0.1
    assert mean[14, 17] > 0.8


def test_crowds_are_painted_out_but_not_the_objects_in_them():
    Image.new("RGB", (50, 50), "white").save("a.png")
    labels = [
        {"bbox": box, "iscrowd": crowd, "category_id": 0, "segmentation": []}
        for box, crowd in [((10, 10, 20, 20), 0), ((0, 0, 40, 40), 1)]
    ]
    source = load_source({"file_name": "a.png", "width": 50, "height": 50, "annotations": labels})
    assert source.boxes_xyxy.tolist() == [[10, 10, 20, 20]]
    assert [source.pixels[at, at, 0] == 255 for at in (5, 15, 45)] == [False, True, True]


def test_a_data_sets_decoys_get_tiles_of_their_own(inputs):
    Image.new("RGB", (200, 150)).save("photos/wall.png")
    draw_mark("white", wedge=True).save("rival.png")
    recipe = {"base": "plain", "objects": {"count": 2, "size": 0.2}, "decoys": {"count": 2}}
    dataset = generate_dataset(**inputs | {"size": 320}, limit=8, recipe=recipe, decoys="rival.png")
    assert [len(sample.decoys_xyxy) for sample in dataset.samples] == [2] * 8
    views = list(islice(stream_views(to_records(dataset.samples), 0, Rng(0)), 100))
    decoys = [view for view in views if view.target_xyxy not in view.source.box_list]
    assert 15 < len(decoys) < 40
    lit = []
    for view in decoys:
        left, top, right, bottom = map(int, view.target_xyxy)
        lit.append(view.source.pixels[top:bottom, left:right].max() > 60)
        assert box_iou(np.array(view.target_xyxy), view.source.boxes_xyxy).max() < 0.2
    assert np.mean(lit) > 0.7  # An invented decoy may be black, as the wall is.
