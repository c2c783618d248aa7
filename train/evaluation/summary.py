"""An evaluation as a table and a few lines on the console."""

from decal.results.folder import REPORT
from decal.utils.console import plural, say, say_table
from train.evaluation.result import Evaluation

_NO_SCORES = ["-"] * 3


def say_summary(evaluation: Evaluation) -> None:
    """Print each class's scores, weakest first, and then those of all."""
    kinds = {"box": evaluation.boxes} | ({"mask": evaluation.masks} if evaluation.masks else {})
    label, analysis = "synthetic " if evaluation.synthetic else "", evaluation.analysis
    headers = ["class", "objects", "missed", "false"]
    for kind in kinds:
        headers += [f"{label}{kind} AP25", "AP50", "AP"]
    rows = []
    for one in evaluation.classes():
        row = [one.name, one.objects, len(one.misses), len(one.false_alarms)]
        for scores in kinds.values():
            row += [f"{value:.1f}" for value in scores.of_class(one.name) or ()] or _NO_SCORES
        rows.append(row)
    say_table(headers, rows)
    for kind, scores in kinds.items():
        say(f"{label}{kind} AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}, AP25 {scores.ap25:.1f}")
    say(
        f"{label}precision {analysis.precision:.2f} and recall {analysis.recall:.2f} "
        f"at the threshold of {analysis.threshold}"
    )
    if loose := len(analysis.loose_finds):
        say(f"Counted as right: {plural(loose, 'find')} in a loose box (IoU 0.25 to 0.5).")
    if recalls := [f"{share:.3f} at {n}" for n, share in evaluation.proposal_recall.items()]:
        say(f"{label}recall of the proposals, at IoU 0.5: {', '.join(recalls)}")
    if evaluation.synthetic:
        say("These scores are synthetic: they show that training works, not how it does on photos.")
    say(f"{plural(len(evaluation.truth), 'image')}. Open '{evaluation.folder / REPORT}'.")
