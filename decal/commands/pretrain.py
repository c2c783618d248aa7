"""Pretrain a base on invented marks, as the one that ships was. The same command resumes."""

from collections.abc import Callable
from functools import partial

from decal.utils.command import Command
from decal.utils.requirements import require_detectron2


def _load() -> Callable[..., object]:
    require_detectron2()
    from synth.pipeline.invented_scenes import CURRENT_DESIGNS, invented_scenes
    from train.pretraining.loop import pretrain

    return partial(pretrain, invented_scenes, CURRENT_DESIGNS)


def main() -> None:
    command = Command("decal pretrain", __doc__)
    add = command.add_argument
    add("--out", metavar="DIR", required=True, help="a new folder, or that of an unfinished run")
    add("--iterations", metavar="N", type=int, help="steps of 8 scenes (default: 13000)")
    command.run(_load)
