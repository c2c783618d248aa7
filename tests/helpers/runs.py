"""Very short training runs, finished and unfinished."""

import subprocess

import pytest
from support import TINY, command

from train import finetune_detector
from train.engine.trainer import Trainer


def train_briefly(data, **options):
    return finetune_detector(data, **{"iterations": 2, "workers": 1, "settings": TINY} | options)


class _Started(Exception):
    pass


def prepared_trainer(data=None, **options):
    """The trainer of a run that is stopped just before its first step."""

    def stop(trainer):
        raise _Started(trainer)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(_Started) as stopped:
        patch.setattr(Trainer, "run", stop)
        finetune_detector(data, **{"workers": 1} | options)
    return stopped.value.args[0]


def start_finetune(*options, **keywords):
    """The command on two cores, in a process group of its own."""
    line = command("decal", "finetune", "--workers", 2, *options)
    return subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True, start_new_session=True, **keywords
    )
