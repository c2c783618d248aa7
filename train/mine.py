"""Collect a model's false alarms on photos that show none of its marks, to train them away."""

import sys
from collections.abc import Callable
from typing import Any

from decal.utils.command import Command, add_model_options


def _load() -> Callable[..., object]:
    from train.evaluation.mining import mine

    return mine


def main() -> None:
    command = Command("train.mine", __doc__)
    add = command.add_argument
    add("photos", metavar="PHOTOS", nargs="+", help="images or folders with none of the classes")
    add_model_options(command, "mined")
    add("--threshold", metavar="T", type=float, help="the lowest score to collect (default: 0.1)")
    add(
        "--max-score",
        metavar="T",
        type=float,
        help="hold back a photo with a higher score, as it may show a real mark "
        "(default: the model's threshold)",
    )
    mined: Any = command.run(_load)
    if mined.exit_code:
        sys.exit(mined.exit_code)


if __name__ == "__main__":
    main()
