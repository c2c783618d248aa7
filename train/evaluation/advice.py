"""What a model's errors have in common, and the recipe's setting that bears on it."""

from collections.abc import Callable

from train.evaluation.analysis import Analysis, Target
from train.evaluation.object_stats import Ranges

_FEWEST = 3
# The trait, the end of its range, how to say it, and what to do.
_OUTLIERS = (
    ("size", 0, "smaller than {:.0f} px", "Lower the first value of objects.size."),
    ("brightness", 0, "darker than {:.0f} of 255", "Lower the first value of camera.exposure."),
    ("brightness", 1, "brighter than {:.0f} of 255", "Raise the second value of camera.exposure."),
    (
        "contrast",
        0,
        "lower in contrast than {:.0f} of 255",
        "Lower objects.min_contrast, or raise surface.emboss.",
    ),
)


def advise(
    analysis: Analysis, names: list[str], traits: dict[int, dict[str, float]], trained: Ranges
) -> list[str]:
    """`traits` holds each labelled object's measures, by the `id` of its annotation."""
    misses, advice = analysis.misses, []

    def share(test: Callable[[Target], bool], what: str, remedy: str) -> None:
        """Speak up if objects that pass `test` are missed more often than the rest."""
        missed, total = sum(map(test, misses)), sum(map(test, analysis.targets))
        if missed >= _FEWEST and missed / total >= min(0.9, 1.2 * (1 - analysis.recall)):
            advice.append((missed, f"{missed} of {len(misses)} misses are {what}. {remedy}"))

    for trait, end, wording, remedy in _OUTLIERS:
        if trait in trained:
            limit, sign = trained[trait][end], 1 if end else -1
            beyond = {key for key, one in traits.items() if sign * (one[trait] - limit) > 0}
            what = f"{wording.format(limit)}, as under 5% of the training objects are"
            share(lambda target: id(target.annotation) in beyond, what, remedy)  # noqa: B023
    share(_touches_edge, "cut off by the frame", "Raise objects.cut_off.")

    for (labelled, seen_as), count in analysis.confusion().items():
        if labelled is not None and seen_as not in (labelled, None) and count >= 2:
            assert seen_as is not None
            advice.append(
                (
                    count,
                    f"{names[labelled]} is taken for {names[seen_as]} {count} times. If colour or "
                    "direction tells them apart, set recolour or mirror to 0 for both under "
                    "[classes]; otherwise add templates of the variants that the photos show.",
                )
            )
    for index, name in enumerate(names):
        own = [t for t in analysis.targets if t.annotation.class_index == index]
        missed = sum(not analysis.is_found(target) for target in own)
        if missed >= _FEWEST and missed / len(own) >= 0.4 + (1 - analysis.recall) / 2:
            advice.append(
                (
                    missed,
                    f"{missed} of the {len(own)} {name} objects are missed. Add templates of the "
                    "variants that the photos show, or raise its mirror and any_angle settings.",
                )
            )
    best = analysis.best_f1()
    if (regained := sum(miss.score >= best["threshold"] for miss in misses)) >= _FEWEST:
        remedy = (
            f"--threshold {best['threshold']:.2f} finds them, at precision {best['precision']:.2f}."
        )
        advice.append((regained, f"{regained} misses score just too low. {remedy}"))
    if analysis.precision < 0.8 and len(alarms := analysis.false_alarms) >= _FEWEST:
        remedy = "Run train.mine on photos without your marks, or give look-alikes as --decoys."
        advice.append((len(alarms), f"There are {len(alarms)} false alarms. {remedy}"))
    return [text for _, text in sorted(advice, key=lambda entry: -entry[0])]


def _touches_edge(target: Target) -> bool:
    left, top, right, bottom = target.annotation.box_xyxy
    width, height = target.sample.size_wh
    return min(left, top, width - right, height - bottom) <= 1
