"""OWL-ViT (Minderer et al., 2022), an open one-shot detector, with the artwork as its queries.

It needs `pip install transformers`, and downloads 600 MB of weights from Hugging Face.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.baselines import Finder, each_artwork, on_ground, suppress_overlaps
from decal.data.dataset import Annotation
from decal.imaging.images import resize
from train.config.device import cpu_has_bfloat16

_MODEL = "google/owlvit-base-patch32"
_SIDE = 768
_BEST = 100


def owl_vit(templates: Path) -> Finder:
    """Each variant is one query, and a box takes its best query's class."""
    from transformers import OwlViTForObjectDetection, OwlViTImageProcessor

    processor = OwlViTImageProcessor.from_pretrained(_MODEL)
    model = OwlViTForObjectDetection.from_pretrained(_MODEL).eval()

    @torch.no_grad()
    def features(rgb: np.ndarray) -> tuple[Any, Any]:
        pixels = processor(resize(rgb, (_SIDE, _SIDE)), return_tensors="pt").pixel_values
        with torch.autocast("cpu", enabled=cpu_has_bfloat16()):
            grid = model.image_embedder(pixels)[0].float()
        return grid.flatten(1, 2), grid

    classes, artworks = zip(*each_artwork(templates), strict=True)
    with torch.no_grad():
        shown = (features(_squared(on_ground(artwork, 512, 64))) for artwork in artworks)
        queries = torch.cat([model.embed_image_query(*one)[0] for one in shown], 1)

    @torch.no_grad()
    def find(rgb: np.ndarray) -> list[Annotation]:
        tokens, grid = features(rgb)
        logits, best = model.class_predictor(tokens, queries)[0][0].max(1)
        centres, sides = model.box_predictor(tokens, grid)[0].split(2, 1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], 1).numpy()
        boxes *= rgb.shape[1::-1] * 2
        scores = (logits / 10).sigmoid().tolist()  # Its own probabilities tie at 1.
        rows = logits.topk(_BEST).indices.tolist()
        return suppress_overlaps(
            [Annotation(classes[best[row]], tuple(boxes[row]), score=scores[row]) for row in rows]
        )

    return find


def _squared(rgb: np.ndarray) -> np.ndarray:
    spare = [max(rgb.shape[:2]) - side for side in rgb.shape[:2]]
    return np.pad(rgb, [*((n // 2, n - n // 2) for n in spare), (0, 0)], "edge")
