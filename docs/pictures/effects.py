"""Draws effects.jpg: each effect alone, on top of the `plain` recipe."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from decal.imaging.drawing import contact_sheet, label_font
from synth import load_recipe
from synth.assets.artwork import Artwork
from synth.assets.templates import bundled_templates
from synth.pipeline.job import Job
from synth.rendering.compositing import render

Settings = dict[str, dict[str, Any]]


def _all_on(section: str) -> dict[str, Any]:
    return dict.fromkeys(load_recipe().model_dump()[section], 1)


_STRONG: Settings = {
    "objects": dict.fromkeys(
        ["cut_off", "occlusion", "neighbours", "lookalikes", "covered", "distant"], 1
    ),
    "geometry": {
        "rotation": 60,
        "any_angle": 1,
        "mirror": 1,
        "shear": 0.8,
        "foreshortening": 0.8,
        "perspective": 0.5,
        "cylinder": 1,
        "folds": 1,
        "tilt": 1,
        "glancing": 1,
        "reversible": 1,
    },
    **{section: _all_on(section) for section in ("redraw", "colour", "materials", "surface")},
    "decoys": {"count": 3, "scrambled": 1, "rivals": 1, "things": 1},
    "backgrounds": {"pages": 1},
    "camera": _all_on("camera") | {"exposure": -1.5},
}
_RARELY = 1e-9
"""Allows the effects that depend on a setting, and never shows the setting's own."""
_PANEL: Settings = {"surface": {"panel": 1}}
_SUPPORT: dict[str, Settings] = {
    "neighbours": {"objects": {"count": 3}, **_PANEL},
    "lookalikes": {"objects": {"count": 2}, **_PANEL},
    "distant": {"objects": {"size": 0.15}},
    "redraw": _PANEL,
    "chrome": {"surface": {"grille": 1}},
    "surface": {"objects": {"min_contrast": 0}},
    "decoys": {"objects": {"size": 0.3}, "decoys": {"count": 3}},
}
"""What an effect, or a section, needs in order to be seen."""
_LINE_ART = {"neighbours", "lookalikes", "stroke", "proportions", "shape", "parts", "filled"}
_SEEDS = {"stroke": 1, "parts": 2, "grille": 5, "gloss": 7, "covered": 2}
"""A seed that shows the effect clearly, where the usual one doesn't."""


def _dial(dots: int) -> Artwork:
    """A line drawing: a ring around a row of dots."""
    image = Image.new("RGBA", (400, 400))
    pen = ImageDraw.Draw(image)
    pen.ellipse((0, 0, 399, 399), outline="navy", width=18)
    for number in range(dots):
        pen.circle((200 + 90 * (number - (dots - 1) / 2), 200), 28, fill="navy")
    return Artwork(np.asarray(image))


def _domino() -> Artwork:
    """A plate that looks the same upside down."""
    image = Image.new("RGBA", (200, 400), "ivory")
    for y in (100, 300):
        ImageDraw.Draw(image).circle((100, y), 50, fill="navy")
    return Artwork(np.asarray(image))


def picture(section: str, key: str, value: Any, seed: int) -> np.ndarray:
    """One labelled RGB tile, which shows `section.key` set to `value`."""
    recipe: Settings = {
        "objects": {"size": 0.5, "occlusion": _RARELY, "min_contrast": 0.3},
        "geometry": {"rotation": 0, "shear": 0, "lettering": 1, "any_angle": _RARELY},
        "colour": {"recolour": _RARELY},
    }
    for more in (_SUPPORT.get(key) or _SUPPORT.get(section, {}), {section: {key: value}}):
        for name, settings in more.items():
            recipe[name] = recipe.get(name, {}) | settings
    classes = {"sprig": [Artwork(np.asarray(Image.open(bundled_templates() / "sprig.png")))]}
    if key in _LINE_ART:
        classes = {"one": [_dial(1)], "two": [_dial(2)]}
    if key == "reversible":
        classes = {"domino": [_domino()]}
    job = Job(classes, [], [], load_recipe({"base": "plain", **recipe}), (200, 150), seed)
    pixels = render(job.planner().plan(0), job.recipe.objects).image
    image = Image.fromarray(np.pad(pixels, ((18, 0), (0, 0), (0, 0)), constant_values=255))
    ImageDraw.Draw(image).text(
        (2, 1), "none" if value == 0 else f"{section}.{key}", "black", label_font(13)
    )
    return np.asarray(image)


if __name__ == "__main__":
    tiles = [picture("objects", "empty", 0, 3)]
    for section, settings in _STRONG.items():
        tiles += [picture(section, key, settings[key], _SEEDS.get(key, 3)) for key in settings]
    Image.fromarray(contact_sheet(tiles, 7)).save(
        Path(__file__).with_name("effects.jpg"), quality=85
    )
