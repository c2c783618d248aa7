"""The artwork that a generated data set, and a model trained on it, keep for later use.

`decal add` renders a model's old classes from it, and the review page shows it beside the crops.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from decal.data.class_names import match_names
from decal.utils.errors import DecalError

IN_MODEL = "artwork.json"
IN_DATASET = ".artwork.json"


class Variant(BaseModel):
    """One design of a class, cut out and cropped.

    Attributes:
        name: The stem of the file that it came from.
        png: Straight RGBA. It is stored as base64.
        line_span: The ink's top and bottom as shares of the file's height, which place a glyph.
    """

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", frozen=True)

    name: str
    png: bytes
    line_span: tuple[float, float] = (0, 1)


class KeptArtwork(BaseModel):
    """Each class's variants, by name, and the settings of the recipe that they were shown by."""

    classes: dict[str, list[Variant]] = {}
    recipe: dict[str, Any] = {}

    @classmethod
    def read(cls, folder: Path) -> "KeptArtwork":
        """What a model's or a data set's `folder` keeps. It has no classes if that is nothing."""
        for path in filter(Path.is_file, (folder / IN_MODEL, folder / IN_DATASET)):
            try:
                return cls.model_validate_json(path.read_bytes())
            except ValidationError as error:
                raise DecalError(f"'{path}' is damaged: {error.errors()[0]['msg']}.") from None
        return cls()

    @classmethod
    def merged(cls, parts: Sequence["KeptArtwork"], names: list[str]) -> "KeptArtwork":
        """The variants that any of `parts` has of the classes in `names`, and the first recipe."""
        variants: dict[str, dict[bytes, Variant]] = {name: {} for name in names}
        for part in parts:
            own = list(part.classes)
            for name, index in zip(own, match_names(own, names), strict=True):
                if index is not None:
                    variants[names[index]] |= {one.png: one for one in part.classes[name]}
        classes = {name: list(found.values()) for name, found in variants.items() if found}
        recipe = next((part.recipe for part in parts if part.recipe), {})
        return cls(classes=classes, recipe=recipe)
