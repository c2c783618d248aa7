"""An evaluation as one HTML page that needs no other file and runs no script."""

from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, StrictUndefined

from decal.data.dataset import Annotation, Sample
from decal.imaging.drawing import draw
from decal.imaging.images import encode_jpeg, open_image, window_around

if TYPE_CHECKING:
    from train.evaluation.evaluator import Evaluation

_GALLERY = 24
_THUMBNAIL = 176
_MOST_CLASSES = 60
"""A larger confusion matrix shows only the classes with the most errors."""


def _thumbnail(sample: Sample, annotation: Annotation) -> str:
    part, corner = window_around(open_image(sample.path), annotation.box_xyxy, 1.8)
    box = tuple(np.subtract(annotation.box_xyxy, corner * 2))
    marked = replace(annotation, class_index=0, box_xyxy=box, polygons=[], score=None)
    picture = draw(part, [marked], [""], _THUMBNAIL / max(part.shape[:2]))
    return b64encode(encode_jpeg(picture, 80)).decode()


def _points(curve: np.ndarray) -> str:
    """An SVG polyline on a square of 100, with recall across and precision up."""
    points = np.column_stack([curve[:, 2], 1 - curve[:, 1]]) * 100
    return " ".join(dict.fromkeys(f"{x:.1f},{y:.0f}" for x, y in points))


def render_report(evaluation: "Evaluation") -> str:
    analysis, names = evaluation.analysis, evaluation.names
    confusion = analysis.confusion()
    involved = dict.fromkeys(
        index
        for pair, _ in sorted(
            confusion.items(), key=lambda item: (item[0][0] == item[0][1], -item[1])
        )
        for index in pair
        if index is not None
    )
    curves = [("all classes", analysis.curve())]
    curves += [(name, analysis.curve(names.index(name))) for name in evaluation.boxes.per_class]
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    )
    return page.render(
        evaluation=evaluation,
        analysis=analysis,
        names=names,
        best=analysis.best_f1(),
        curves=[(name, _points(curve)) for name, curve in curves],
        confusion=confusion,
        axis=[*sorted(list(involved)[:_MOST_CLASSES]), None],
        galleries={
            "Worst misses": analysis.misses[:_GALLERY],
            "Worst false alarms": analysis.false_alarms[:_GALLERY],
        },
        thumbnail=_thumbnail,
    )
