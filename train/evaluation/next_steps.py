"""Advice as things to paste: one recipe, and the commands that train with it and score again."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from train.evaluation.advice import Advice

RECIPE_FILE = "improved.toml"


@dataclass(frozen=True)
class Request:
    """What the user asked to have scored, so that a command can ask for it again."""

    data: Path
    model: Path
    split: str | None = None
    classes: Sequence[str] = ()
    any_class: bool = False


def recipe_text(advice: Sequence[Advice]) -> str:
    """The settings of all the advice as a recipe in TOML, or "" if it has none."""
    tables: dict[str, Any] = {}
    for one in advice:
        for (*parents, key), value in one.settings.items():
            table = tables
            for parent in parents:
                table = table.setdefault(parent, {})
            if isinstance(value, list) and key in table:  # A range widens to hold both.
                value = [min(table[key] + value), max(table[key] + value)]
            table[key] = value
    if not tables:
        return ""
    base = 'base = "logos"  # the preset that you generated with: logos, signs or text'
    return f"{base}\n\n{tomli_w.dumps(tables)}"


def commands_text(request: Request, advice: Sequence[Advice]) -> str:
    """Shell commands, one a line, that act on the advice and score the new model."""
    model = str(request.model)
    generate = ["generate", "--templates", "logo_templates", "--recipe", RECIPE_FILE]
    generate += ["--seed", "1", "--out", "improved"]
    finetune = ["finetune", "--data", "improved"]
    if request.model.is_dir():  # An ONNX file can't be trained on.
        finetune += ["--weights", model, "--minutes", "5"]
    evaluate = ["evaluate", str(request.data)]
    if request.split:
        evaluate += ["--split", request.split]
    for name in request.classes:
        evaluate += ["--classes", name]
    if request.any_class:
        evaluate += ["--any-class"]
    commands = [generate, finetune, evaluate]
    if any(one.mine for one in advice):
        commands.insert(0, ["mine", "photos_without_marks", "--model", model, "--out", "mined"])
        generate += ["--decoys", "mined/decoys"]
        finetune += ["--data", "mined"]
    return "\n".join(shlex.join(["decal", *command]) for command in commands)
