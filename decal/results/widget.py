"""Jupyter widgets: one steps through a folder's photos, and one reviews a search's detections."""

import html
import os
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from decal.imaging.drawing import draw, picture_scale
from decal.imaging.images import encode_jpeg, open_image
from decal.inference.detector import Detector
from decal.inference.inputs import list_inputs
from decal.results.prediction import predict_files
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing, folder_of

_LOWEST = 0.05


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise DecalError(f"The widget needs another package: run 'pip install {package}'.")


def review_results(results: PathLike) -> Any:
    """A widget to accept, reject and rename a search's detections, as its `index.html` does.

    Each judgement is saved at once, in the folder's `review.json`.

    Args:
        results: A results folder, or what `predict_files` returns.

    Example:
        `review_results(predict_files("photos", detector, threshold=0.25))`
    """
    _require("anywidget")
    from decal.results.page.notebook import ReviewWidget

    path = existing(os.fspath(results), "Results folder")
    return ReviewWidget(folder_of(path))


def browse(detector: Detector, photos: PathLike | list[PathLike]) -> Any:
    """A widget that steps through photos, with a threshold slider and a class filter.

    Each photo is searched once, when first shown. Its Review button searches them all, from the
    slider's threshold, and opens `review_results` on that.

    Args:
        detector: The model.
        photos: An image, a folder of them, or a list of either.

    Example:
        `browse(Detector.load("runs/001"), "photos")`
    """
    _require("ipywidgets")
    import ipywidgets as widgets

    files: list[Path] = list_inputs(photos)
    if not files:
        raise DecalError("Give at least one photo or folder to browse.")
    found: dict[Path, list[Any]] = {}
    pixels = lru_cache(2)(open_image)

    position = widgets.IntSlider(
        1, 1, len(files), description="photo", continuous_update=False, readout=False
    )
    back, forward, review = (
        widgets.Button(description=text, layout={"width": "6em"})
        for text in ("Back", "Next", "Review")
    )
    lowest = min(_LOWEST, detector.threshold)
    threshold = widgets.FloatSlider(
        detector.threshold, min=lowest, max=1, step=0.01, description="threshold"
    )
    classes = [("all", -1), *((name, index) for index, name in enumerate(detector.names))]
    chosen = widgets.Dropdown(options=classes, description="class")
    caption = widgets.HTML()
    picture = widgets.Image(
        format="jpeg",
        layout={"max_height": "70vh", "object_fit": "contain", "object_position": "left"},
    )
    rows = [
        widgets.HBox([back, forward, position], layout={"flex_flow": "row wrap"}),
        widgets.HBox([threshold, chosen], layout={"flex_flow": "row wrap"}),
        caption,
        picture,
        review,
    ]
    whole = widgets.VBox(rows)

    def tell(text: str) -> None:
        caption.value = f"<b>{position.value} of {len(files)}</b> &ensp;{html.escape(text)}"

    def show(_: object = None) -> None:
        path = files[position.value - 1]
        back.disabled, forward.disabled = position.value == 1, position.value == len(files)
        try:
            image = pixels(path)
        except DecalError as error:
            tell(str(error))
            picture.layout.display = "none"
            return
        if path not in found:
            found[path] = detector.predict(image, lowest).to_annotations()
        shown = [
            one
            for one in found[path]
            if one.score >= threshold.value and chosen.value in (-1, one.class_index)
        ]
        tell(f"{path}: {len(shown)} shown")
        picture.value = encode_jpeg(draw(image, shown, detector.names, picture_scale(image)))
        picture.layout.display = None

    def open_review(_: object) -> None:
        log = widgets.Output()
        whole.children = [*rows, log]
        with log:
            try:
                results = predict_files(photos, detector, threshold=round(threshold.value, 2))
                whole.children = [*rows, log, review_results(results)]
            except DecalError as error:
                print(error)

    back.on_click(lambda _: setattr(position, "value", position.value - 1))
    forward.on_click(lambda _: setattr(position, "value", position.value + 1))
    review.on_click(open_review)
    for control in (position, threshold, chosen):
        control.observe(show, "value")
    show()
    return whole
