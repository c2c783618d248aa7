"""Looking at a recipe before generating with it."""

from pathlib import Path

import numpy as np

from decal.imaging.images import open_image
from synth import generate_dataset, preview_recipe


def test_a_preview_shows_the_images_to_come_and_writes_nothing():
    sheet = np.asarray(preview_recipe("plain", count=1, size=160, labels=False), int)
    assert not list(Path().iterdir())
    (sample,) = generate_dataset(limit=1, size=160, recipe="plain").samples

    assert np.abs(sheet[2:-2, 2:-2] - open_image(sample.path)).mean() < 10
