"""What the detectors that Decal is compared with share: their artwork, and their last step."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation
from decal.imaging.boxes import box_iou
from decal.imaging.images import LUMA, shrink_to
from decal.imaging.layers import over
from synth.assets.artwork import Artwork
from synth.assets.templates import load_templates

Finder = Callable[[np.ndarray], list[Annotation]]


def on_ground(artwork: Artwork, long_side: int, margin: int) -> np.ndarray:
    """The artwork as RGB, on a ground that it stands out from."""
    pixels = np.pad(shrink_to(artwork.pixels, long_side), ((margin,) * 2, (margin,) * 2, (0, 0)))
    ground = np.full((*pixels.shape[:2], 3), 255 * int(artwork.mean_colour @ LUMA < 170), np.uint8)
    over(ground, pixels)
    return ground


def each_artwork(templates: Path) -> Iterator[tuple[int, Artwork]]:
    """Every variant in the folder `templates`, with its class's index."""
    for class_index, artworks in enumerate(load_templates(templates, 512).values()):
        yield from ((class_index, artwork) for artwork in artworks)


def suppress_overlaps(found: list[Annotation]) -> list[Annotation]:
    """The best of `found`, less those that overlap a better one of their class."""
    kept: list[Annotation] = []
    for one in sorted(found, key=lambda a: -(a.score or 0))[:300]:
        rivals = np.reshape([a.box_xyxy for a in kept if a.class_index == one.class_index], (-1, 4))
        if box_iou(np.array(one.box_xyxy), rivals).max(initial=0) < 0.3:
            kept.append(one)
    return kept
