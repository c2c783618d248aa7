"""Advice names a cause and a class, and its recipe and commands work as pasted."""

import importlib
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from scoring import image_with, square

from decal.commands.main import COMMANDS
from decal.data.dataset import Annotation
from decal.utils.command import Command
from synth.recipe import load_recipe
from train.evaluation.advice import advise
from train.evaluation.analysis import Analysis
from train.evaluation.next_steps import Request, commands_text, recipe_text

NAMES = ['acme "new".1', "b"]
TRAINED = {"size": (20, 200), "brightness": (50, 200), "contrast": (15, 80)}


def test_advice_names_what_the_misses_share_and_nothing_else():
    labels = [square(10 + 50 * number) for number in range(12)]
    found = [square(10 + 50 * number, score=0.9) for number in range(4, 12)]
    analysis = Analysis([image_with(*labels)], [found], threshold=0.5)
    for number, target in enumerate(analysis.targets):
        target.stats = {"size": 30, "brightness": 20 if number < 4 else 120}
    (advice,) = advise(analysis, ["puma"], {"size": (40, 200), "brightness": (50, 200)})
    assert advice.text().startswith("Darker than 50 of 255")
    assert "4 misses of puma" in advice.text()
    assert "camera.exposure = [-2.5, 0.7]" in advice.text()


def test_the_advised_threshold_regains_as_many_misses_as_it_says():
    labels = [square(10 + 50 * number) for number in range(4)]
    found = [replace(a, score=s) for a, s in zip(labels, (0.9, 0.6, 0.5379, 0.536), strict=True)]
    (advice,) = advise(Analysis([image_with(*labels)], [found], 0.65), NAMES, {})
    assert "--threshold 0.53," in advice.action
    assert advice.counts.total() == 3
    assert not Analysis([image_with(*labels)], [found], 0.53).misses


@pytest.fixture
def every_advice():
    """Three errors of each kind, beside many wide objects that are found."""
    wide = [Annotation(0, (10, 10 + 20 * n, 70, 25 + 20 * n)) for n in range(40)]
    tall = [Annotation(0, (100 + 20 * n, 10, 115 + 20 * n, 70)) for n in range(3)]
    cut_off = [square(200 + 40 * n, 1, top=0) for n in range(3)]
    others = [square(100 + 40 * n, 1, top=200) for n in range(18)]
    found = [replace(label, score=0.9) for label in wide]
    found += [replace(label, class_index=0, score=0.9) for label in others[12:15]]
    found += [square(100 + 40 * n, 1, 0.95, top=500) for n in range(3)]
    analysis = Analysis([image_with(*others, *wide, *tall, *cut_off)], [found], 0.5)
    stats = [{"size": 9}, {"brightness": 9}, {"brightness": 250}, {"contrast": 2}]
    for number, target in enumerate(analysis.targets[:12]):
        target.stats = stats[number // 3]
    advice = advise(analysis, NAMES, TRAINED)
    assert [one.counts.total() for one in advice] == [3] * 9
    return advice


def test_the_recipe_loads_and_each_setting_changes_the_default(every_advice):
    Path("improved.toml").write_text(recipe_text(every_advice), encoding="utf-8")
    recipe, usual = load_recipe("improved.toml"), load_recipe()
    assert recipe.camera.exposure == (-2.5, 1.5)
    assert recipe.classes[NAMES[0]].any_angle > usual.geometry.any_angle
    for section, *_, key in (path for one in every_advice for path in one.settings):
        if section != "classes":
            assert getattr(getattr(recipe, section), key) != getattr(getattr(usual, section), key)


def test_the_commands_parse(every_advice, monkeypatch):
    Path("my model").mkdir()
    request = Request(Path("it's; data"), Path("my model"), "test", NAMES, any_class=True)
    parsed = {}

    def parse_only(command, _):
        parsed[name] = command.parse_args()
        raise SystemExit

    monkeypatch.setattr(Command, "run", parse_only)
    for line in commands_text(request, every_advice).splitlines():
        _, name, *arguments = shlex.split(line)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        with pytest.raises(SystemExit):
            importlib.import_module(COMMANDS[name][0]).main()
    assert list(parsed) == ["mine", "generate", "finetune", "evaluate"]
    assert (parsed["finetune"].data, parsed["finetune"].weights) == (
        ["improved", "mined"],
        "my model",
    )
    assert (parsed["evaluate"].dataset, parsed["evaluate"].split) == ("it's; data", "test")
