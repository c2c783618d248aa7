"""Recipes that released versions wrote go on loading, and mean what they said."""

import tomllib

import pytest
from support import REPOSITORY

from synth import load_recipe
from synth.recipe import FORMAT_VERSION, PRESETS

STORED = REPOSITORY / "tests/stored"


def settings_of(sections):
    return {
        (section, key): value
        for section, table in sections.items()
        if section != "format_version"
        for key, value in table.items()
    }


def stored_settings(version):
    return settings_of(tomllib.loads((STORED / f"format-{version}/recipe.toml").read_text()))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_recipe_keeps_its_settings_and_gains_no_effect(version):
    stored = stored_settings(version)
    recipe = load_recipe(STORED / f"format-{version}/recipe.toml")
    loaded = settings_of(tomllib.loads(recipe.to_toml()))
    assert loaded == dict.fromkeys(loaded, 0) | stored


@pytest.mark.parametrize("base", PRESETS)
def test_a_partial_recipe_in_format_1_gains_no_effect_from_its_base(base):
    old = settings_of(load_recipe({"format_version": 1, "base": base}).model_dump())
    added = old.keys() - stored_settings(1).keys()
    assert added
    assert old == settings_of(load_recipe(base).model_dump()) | dict.fromkeys(added, 0)


def test_plain_has_none_of_the_later_effects():
    assert load_recipe("plain") == load_recipe({"format_version": 1, "base": "plain"})
