"""A Jupyter widget that steps through a folder's predictions."""

import html
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from decal.imaging.drawing import draw, picture_scale
from decal.imaging.images import encode_jpeg, open_image
from decal.inference.detector import Detector
from decal.inference.inputs import list_inputs
from decal.utils.errors import DecalError
from decal.utils.files import PathLike

_LOWEST = 0.05


def browse(detector: Detector, photos: PathLike | list[PathLike]) -> Any:
    """Each photo is searched once, when first shown. The sliders and the filter only redraw it."""
    try:
        import ipywidgets as widgets
    except ImportError:
        raise DecalError(
            "The browser needs another package: run 'pip install ipywidgets'."
        ) from None
    files: list[Path] = list_inputs(photos)
    found: dict[Path, list[Any]] = {}
    pixels = lru_cache(2)(open_image)

    position = widgets.IntSlider(1, 1, len(files), description="photo", continuous_update=False)
    back, forward = (
        widgets.Button(description=text, layout={"width": "6em"}) for text in ("Back", "Next")
    )
    threshold = widgets.FloatSlider(
        detector.threshold, min=_LOWEST, max=1, step=0.01, description="threshold"
    )
    classes = [("all", -1), *((name, index) for index, name in enumerate(detector.names))]
    chosen = widgets.Dropdown(options=classes, description="class")
    caption, picture = (
        widgets.HTML(),
        widgets.Image(
            format="jpeg",
            layout={"max_height": "70vh", "object_fit": "contain", "object_position": "left"},
        ),
    )

    def show(_: object = None) -> None:
        path = files[position.value - 1]
        try:
            image = pixels(path)
        except DecalError as error:
            caption.value, picture.value = (
                html.escape(str(error)),
                encode_jpeg(np.zeros((1, 1, 3), np.uint8)),
            )
            return
        if path not in found:
            found[path] = detector.predict(image, _LOWEST).to_annotations()
        shown = [
            a
            for a in found[path]
            if a.score >= threshold.value and chosen.value in (-1, a.class_index)
        ]
        caption.value = html.escape(f"{path}: {len(shown)} shown")
        picture.value = encode_jpeg(draw(image, shown, detector.names, picture_scale(image)))

    back.on_click(lambda _: setattr(position, "value", position.value - 1))
    forward.on_click(lambda _: setattr(position, "value", position.value + 1))
    for control in (position, threshold, chosen):
        control.observe(show, "value")
    show()
    return widgets.VBox(
        [
            widgets.HBox([back, forward, position]),
            widgets.HBox([threshold, chosen]),
            caption,
            picture,
        ]
    )
