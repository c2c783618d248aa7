"""Draws effects.jpg: each effect alone, on top of the `plain` recipe."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from decal.imaging.drawing import contact_sheet, label_font
from synth import load_recipe, preview_recipe
from synth.assets.templates import bundled_templates

_STRONG: dict[str, dict[str, Any]] = {
    "objects": {"cut_off": 1, "occlusion": 1},
    "geometry": {
        "rotation": 60,
        "any_angle": 1,
        "mirror": 1,
        "shear": 0.8,
        "foreshortening": 0.8,
        "perspective": 0.5,
        "cylinder": 1,
        "folds": 1,
    },
    "colour": dict.fromkeys(load_recipe().colour.model_dump(), 1),
    "surface": dict.fromkeys(load_recipe().surface.model_dump(), 1),
    "decoys": {"count": 3, "scrambled": 1},
    "backgrounds": {"pages": 1},
    "camera": dict.fromkeys(load_recipe().camera.model_dump(), 1) | {"exposure": -1.5},
}


def picture(section: str = "objects", **change: Any) -> np.ndarray:
    recipe: dict[str, Any] = {
        "base": "plain",
        "objects": {"size": 0.5},
        "geometry": {"rotation": 0, "shear": 0, "lettering": 1},
    }
    recipe[section] = recipe.get(section, {}) | change
    if section == "decoys":
        recipe["objects"]["size"], recipe["decoys"]["count"] = 0.3, 3
    mark = bundled_templates() / "sprig.png"
    image = preview_recipe(recipe, mark, [], count=1, seed=3, size="200x170", labels=False)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, image.width, 18), "white")
    pen.text(
        (2, 1), "".join(f"{section}.{key}" for key in change) or "none", "black", label_font(13)
    )
    return np.asarray(image)


if __name__ == "__main__":
    changed = [picture(name, **{key: one[key]}) for name, one in _STRONG.items() for key in one]
    Image.fromarray(contact_sheet([picture(), *changed], 6)).save(
        Path(__file__).with_name("effects.jpg"), quality=85
    )
