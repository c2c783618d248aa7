"""Gathers what the report shows, and fills its template."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from decal.utils.console import plural
from train.evaluation.analysis import Analysis
from train.evaluation.next_steps import RECIPE_FILE, commands_text, recipe_text
from train.evaluation.report import crops
from train.evaluation.result import ClassResult, Evaluation

_MOST_SECTIONS = 60
"""Only so many classes, the weakest, get pictures. The confusion matrix has as many."""
_MOST_PICTURES = 12
"""Of one kind of error in one class."""
_FEW_PICTURES = 6
_DETAILED_SECTIONS = 15
"""The classes after so many get `_FEW_PICTURES`, which keeps the page small."""


@dataclass(frozen=True)
class Gallery:
    """The worst errors of one kind in one class, out of `total`."""

    title: str
    total: int
    crops: list[crops.Crop]


@dataclass(frozen=True)
class Curve:
    """A precision-recall curve on a square of 100, with recall across and precision up.

    Attributes:
        points: An SVG polyline's.
        marked: The precision and recall at the model's threshold, as `Analysis.at` gives them.
    """

    points: str
    marked: dict[str, float]


def render_report(evaluation: Evaluation) -> str:
    """The whole page as HTML, with its pictures inside it."""
    analysis, classes = evaluation.analysis, evaluation.classes()
    galleries = {
        one.name: _galleries(one, analysis, rank)
        for rank, one in enumerate(classes[:_MOST_SECTIONS])
    }
    crops.cut(crop for own in galleries.values() for gallery in own for crop in gallery.crops)
    confusion = analysis.confusion()
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plural=plural, curve_of=lambda index: _curve(analysis, index))
    return environment.get_template("page.html").render(
        evaluation=evaluation,
        analysis=analysis,
        names=evaluation.names,
        date=datetime.now().strftime("%Y-%m-%d %H:%M"),
        best=analysis.advised(),
        classes=classes,
        galleries=galleries,
        recipe=recipe_text(evaluation.advice),
        recipe_file=RECIPE_FILE,
        commands=commands_text(evaluation.request, evaluation.advice),
        confusion=confusion,
        axis=[*_most_confused(confusion), None],
    )


def _galleries(result: ClassResult, analysis: Analysis, rank: int) -> list[Gallery]:
    most = _MOST_PICTURES if rank < _DETAILED_SECTIONS else _FEW_PICTURES
    misses = [crops.crop_of_miss(miss, analysis) for miss in result.misses[:most]]
    alarms = [crops.crop_of_false_alarm(alarm) for alarm in result.false_alarms[:most]]
    loose = [crops.crop_of_loose_find(find) for find in result.loose_finds[: most // 2]]
    return [
        Gallery("Misses", len(result.misses), misses),
        Gallery("False alarms", len(result.false_alarms), alarms),
        Gallery("Right finds in a loose box", len(result.loose_finds), loose),
    ]


def _curve(analysis: Analysis, class_index: int | None) -> Curve:
    rows = analysis.curve(class_index).tolist()
    points = (f"{100 * recall:.1f},{100 - 100 * precision:.0f}" for _, precision, recall in rows)
    return Curve(" ".join(dict.fromkeys(points)), analysis.at(analysis.threshold, class_index))


def _most_confused(confusion: Counter[tuple[int | None, int | None]]) -> list[int]:
    """The classes for the matrix, in their own order. Those with the most errors are kept."""
    errors_first = sorted(confusion, key=lambda pair: (pair[0] == pair[1], -confusion[pair]))
    involved = dict.fromkeys(index for pair in errors_first for index in pair if index is not None)
    return sorted(list(involved)[:_MOST_SECTIONS])
