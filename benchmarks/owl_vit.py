"""OWL-ViT (Minderer et al., 2022), an open one-shot detector, with the artwork as its queries.

It needs `pip install transformers`, and downloads 600 MB of weights from Hugging Face.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.baselines import Finder, each_artwork, on_ground, suppress_overlaps
from decal.data.dataset import Annotation
from decal.imaging.boxes import box_iou
from decal.imaging.images import resize
from synth.assets.artwork import Artwork
from train.config.device import cpu_has_bfloat16

_MODEL = "google/owlvit-base-patch32"
_SIDE, _SHOWN = 768, 384
_BEST = 10


def owl_vit(templates: Path) -> Finder:
    """Each variant is one query."""
    from transformers import OwlViTForObjectDetection, OwlViTImageProcessor

    processor = OwlViTImageProcessor.from_pretrained(_MODEL)
    model = OwlViTForObjectDetection.from_pretrained(_MODEL).eval()

    @torch.no_grad()
    def features(rgb: np.ndarray) -> tuple[Any, Any]:
        pixels = processor(resize(rgb, (_SIDE, _SIDE)), return_tensors="pt").pixel_values
        with torch.autocast("cpu", enabled=cpu_has_bfloat16()):
            grid = model.image_embedder(pixels)[0].float()
        return grid.flatten(1, 2), grid

    def boxes_xyxy(tokens: Any, grid: Any) -> np.ndarray:
        centres, sides = model.box_predictor(tokens, grid)[0].split(2, 1)
        return torch.cat([centres - sides / 2, centres + sides / 2], 1).numpy()

    @torch.no_grad()
    def query(artwork: Artwork) -> Any:
        """As in the paper: of the boxes that fit the artwork, the one least like the rest."""
        rgb = on_ground(artwork, _SHOWN, 4)
        before = [(_SIDE - side) // 2 for side in rgb.shape[:2]]
        tokens, grid = features(np.pad(rgb, [*((n, n) for n in before), (0, 0)], "edge"))
        corner = np.divide(before[::-1], _SIDE)
        ious = box_iou(boxes_xyxy(tokens, grid), np.hstack([corner, 1 - corner]))
        embeddings = model.class_predictor(tokens)[1][0]
        fitting = embeddings[ious >= 0.8 * ious.max()]
        return fitting[(fitting @ embeddings.mean(0)).argmin()]

    classes, artworks = zip(*each_artwork(templates), strict=True)
    queries = torch.stack([query(artwork) for artwork in artworks])[None]

    @torch.no_grad()
    def find(rgb: np.ndarray) -> list[Annotation]:
        tokens, grid = features(rgb)
        boxes = boxes_xyxy(tokens, grid) * (rgb.shape[1::-1] * 2)
        logits, rows = model.class_predictor(tokens, queries)[0][0].T.topk(_BEST)
        scores = (logits / 10).sigmoid()  # Its own probabilities tie at 1.
        return suppress_overlaps(
            [
                Annotation(class_index, tuple(boxes[row]), score=score)
                for class_index, *best in zip(classes, rows.tolist(), scores.tolist(), strict=True)
                for row, score in zip(*best, strict=True)
            ]
        )

    return find
