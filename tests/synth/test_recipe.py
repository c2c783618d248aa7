"""Reading and writing recipes."""

from pathlib import Path

import pytest
from support import REPOSITORY

from synth import DecalError, Recipe, load_recipe
from synth.recipe import PRESETS


@pytest.mark.parametrize("name", PRESETS)
def test_a_resolved_recipe_reads_back_as_windows_saves_it(name):
    recipe = load_recipe(name)
    Path("mine.toml").write_text(recipe.to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert load_recipe("mine.toml") == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[geometry]\nrotaton = 3", "Did you mean 'rotation'"),
        ("[geomtry]\nrotation = 3", "Did you mean 'geometry'"),
        ("rotation = 3", r"belongs under \[geometry\]"),
        ("[geometry]\nrotation = 400", "geometry.rotation.*from 0 to 180"),
        ("[geometry]\nmirror = nan", "from 0 to 1"),
        ("[objects]\ncount = [5, 2]", "low value first"),
        ("[objects]\ncount = [1.5, 2]", "whole number"),
        ("[objects]\nplacement = 'unifrom'", "Did you mean 'uniform'"),
        ("[classes.a]\nmiror = 0", "Did you mean 'mirror'"),
        ("base = 'sign'", "Did you mean 'signs'"),
        ("objects = 3", "must be a table"),
        ("format_version = 3", "has format 3"),
        ("[objects", "not TOML"),
    ],
)
def test_mistakes_are_named(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(DecalError, match=message):
        load_recipe("mine.toml")


def test_the_manual_describes_every_setting():
    manual = (REPOSITORY / "docs/recipes.md").read_text()
    for section, settings in Recipe().model_dump().items():
        assert f"[{section}" in manual
        assert all(f"`{key}`" in manual for key in settings)
