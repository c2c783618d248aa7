"""What a model's errors have in common, and the recipe's settings that bear on it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from decal.imaging.boxes import sides_wh
from decal.utils.console import plural
from train.evaluation.analysis import Analysis, MatchedDetection, Outcome, Target
from train.evaluation.object_stats import Ranges
from train.evaluation.truth import ANY_CLASS

Settings = dict[tuple[str, ...], float | list[float]]
"""A recipe's values, each by the path to it, such as ("camera", "exposure")."""

_FEWEST = 3
_MOST_NAMED = 4
_MOST_CONFUSIONS = 5
_BELOW, _ABOVE = 0, 1
_OUTLIERS: list[tuple[str, int, str, Settings]] = [
    ("size", _BELOW, "Smaller than {:.0f} px", {("objects", "distant"): 0.35}),
    ("brightness", _BELOW, "Darker than {:.0f} of 255", {("camera", "exposure"): [-2.5, 0.7]}),
    ("brightness", _ABOVE, "Brighter than {:.0f} of 255", {("camera", "exposure"): [-1.0, 1.5]}),
    (
        "contrast",
        _BELOW,
        "Lower in contrast than {:.0f} of 255",
        {("objects", "min_contrast"): 0.04, ("materials", "tone_on_tone"): 0.1},
    ),
]
_MORE_VARIED: Settings = {("redraw", "proportions"): 0.6, ("redraw", "shape"): 0.6}
_MORE_RIVALS: Settings = {("decoys", "rivals"): 0.5}
_ELONGATED = math.log(1.8)


@dataclass(frozen=True)
class Advice:
    """One group of errors, and its remedy.

    Attributes:
        cause: What they have in common.
        counts: How many there are, by class name.
        noun: What one of them is.
        action: What to do, besides any settings.
        settings: The recipe's values to change.
        mine: Whether the remedy includes mining.
    """

    cause: str
    counts: Counter[str]
    noun: str = "miss"
    action: str = ""
    settings: Settings = field(default_factory=dict)
    mine: bool = False

    def finding(self, name: str | None = None) -> str:
        """How many errors there are and in which classes, or only those of the class `name`."""
        if name is None and len(self.counts) > 1:
            named = [f"{one} {count}" for one, count in self.counts.most_common(_MOST_NAMED)]
            if rest := len(self.counts) - len(named):
                named.append(plural(rest, "other class"))
            return f"{plural(self.counts.total(), self.noun)} ({', '.join(named)})"
        name = next(iter(self.counts)) if name is None else name
        return f"{plural(self.counts[name], self.noun)} of {name}"

    def assignments(self) -> list[str]:
        """The settings, each as `objects.cut_off = 0.2`."""
        return [f"{'.'.join(path)} = {value}" for path, value in self.settings.items()]

    def text(self) -> str:
        """The cause, the count and the remedy, in one line."""
        recipe = f"In the recipe: {', '.join(self.assignments())}." if self.settings else ""
        return " ".join(filter(None, [f"{self.cause}: {self.finding()}.", self.action, recipe]))


def advise(analysis: Analysis, names: list[str], trained: Ranges) -> list[Advice]:
    """Group the errors by cause, the largest group first. Each miss is in at least one.

    Args:
        analysis: The errors, with each object's `stats` measured.
        names: The classes.
        trained: The usual range of each statistic among the training objects.
    """
    advisor = _Advisor(analysis, names)
    advice = [
        *advisor.threshold(),
        *advisor.conditions(trained),
        *advisor.turned(),
        *advisor.confusions(),
        *advisor.other_marks(),
    ]
    advice += advisor.unexplained()
    return sorted(advice, key=lambda one: -one.counts.total())


class _Advisor:
    """Each method looks for one kind of cause, and notes which misses it explains."""

    def __init__(self, analysis: Analysis, names: list[str]) -> None:
        self._analysis, self._names = analysis, names
        self._misses = analysis.misses
        self._explained: set[int] = set()

    def _count(self, errors: Iterable[Target | MatchedDetection]) -> Counter[str]:
        return Counter(self._names[error.annotation.class_index] for error in errors)

    def _explain(self, misses: list[Target]) -> Counter[str]:
        self._explained.update(map(id, misses))
        return self._count(misses)

    def threshold(self) -> Iterator[Advice]:
        analysis, best = self._analysis, self._analysis.advised()
        lowest = best["threshold"]
        action = (
            f"Search with --threshold {lowest:.2f}, which needs no training. Over all classes, "
            f"precision goes from {analysis.precision:.2f} to {best['precision']:.2f}, and recall "
            f"from {analysis.recall:.2f} to {best['recall']:.2f}."
        )
        if regained := [miss for miss in self._misses if miss.detection and miss.score >= lowest]:
            yield Advice("Scored just too low", self._explain(regained), action=action)
        lost = [alarm for alarm in analysis.false_alarms if alarm.score < lowest]
        if best["f1"] and len(lost) >= _FEWEST:
            yield Advice("Scored just too high", self._count(lost), "false alarm", action)

    def conditions(self, trained: Ranges) -> Iterator[Advice]:
        for stat, end, wording, settings in _OUTLIERS:
            if stat in trained:
                limit = trained[stat][end]
                cause = f"{wording.format(limit)}, which is rare in the training images"
                yield from self._if_missed_more(_beyond(stat, end, limit), cause, settings)
        cut_off: Settings = {("objects", "cut_off"): 0.2}
        yield from self._if_missed_more(_touches_edge, "At the frame's edge", cut_off)

    def _if_missed_more(
        self, test: Callable[[Target], bool], cause: str, settings: Settings
    ) -> Iterator[Advice]:
        """Advise if the objects that pass `test` are missed more often than the rest."""
        missed = [miss for miss in self._misses if test(miss)]
        share = len(missed) / max(1, sum(map(test, self._analysis.targets)))
        if len(missed) >= _FEWEST and share >= min(0.9, 1.2 * (1 - self._analysis.recall)):
            yield Advice(cause, self._explain(missed), settings=settings)

    def turned(self) -> Iterator[Advice]:
        """Misses that stand upright where their class's finds lie flat, or the reverse."""
        shapes = defaultdict(list)
        for target in filter(self._analysis.is_found, self._analysis.targets):
            shapes[target.annotation.class_index].append(_log_aspect(target))
        for index, found in shapes.items():
            usual, name = median(found), self._names[index]
            own = (miss for miss in self._misses if miss.annotation.class_index == index)
            across = [miss for miss in own if _log_aspect(miss) * usual < 0]
            if name != ANY_CLASS and abs(usual) >= _ELONGATED and len(across) >= _FEWEST:
                settings: Settings = {("classes", name, "any_angle"): 0.4}
                yield Advice("Probably turned", self._explain(across), settings=settings)

    def confusions(self) -> Iterator[Advice]:
        pairs = defaultdict(list)
        for miss in self._misses:
            if rival := self._analysis.taken_for(miss):
                pairs[miss.annotation.class_index, rival.class_index].append(miss)
        largest = sorted(pairs.items(), key=lambda item: -len(item[1]))[:_MOST_CONFUSIONS]
        for (labelled, seen_as), misses in largest:
            if len(misses) >= 2:
                name, other = self._names[labelled], self._names[seen_as]
                action = f"Check that the templates of {name} and {other} differ as the photos do."
                settings: Settings = {("objects", "lookalikes"): 0.5}
                yield Advice(f"Taken for {other}", self._explain(misses), "miss", action, settings)

    def other_marks(self) -> Iterator[Advice]:
        alarms = [a for a in self._analysis.false_alarms if a.outcome == Outcome.UNLABELLED]
        if len(alarms) >= _FEWEST:
            action = (
                "Label those that are real marks. For the rest, run decal mine on photos that "
                "show none of your marks."
            )
            counts = self._count(alarms)
            yield Advice("On no label", counts, "false alarm", action, _MORE_RIVALS, mine=True)

    def unexplained(self) -> Iterator[Advice]:
        if rest := [miss for miss in self._misses if id(miss) not in self._explained]:
            action = (
                "Compare them with the artwork, and add each version that it lacks as another "
                "file in the class's template folder."
            )
            yield Advice("Not recognised", self._count(rest), "miss", action, _MORE_VARIED)


def _beyond(stat: str, end: int, limit: float) -> Callable[[Target], bool]:
    if end == _BELOW:
        return lambda target: target.stats.get(stat, limit) < limit
    return lambda target: target.stats.get(stat, limit) > limit


def _touches_edge(target: Target) -> bool:
    left, top, right, bottom = target.annotation.box_xyxy
    width, height = target.sample.size_wh
    return min(left, top, width - right, height - bottom) <= 1


def _log_aspect(target: Target) -> float:
    """Above 0 for a wide box, and below it for a tall one."""
    width, height = sides_wh(target.annotation.box_xyxy)
    return math.log(width / height)
