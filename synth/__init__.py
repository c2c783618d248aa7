"""Labelled images from artwork. Nothing in this package imports torch."""

from typing import TYPE_CHECKING

from synth.errors import DecalError
from synth.lazy import lazy_exports

if TYPE_CHECKING:
    from synth.conversion import convert_dataset
    from synth.dataset import Dataset
    from synth.formats import load_dataset
    from synth.generation import generate_dataset
    from synth.lettering import make_glyph_templates
    from synth.preview import preview_recipe
    from synth.recipe import Recipe, load_recipe

__all__ = [
    "Dataset",
    "DecalError",
    "Recipe",
    "convert_dataset",
    "generate_dataset",
    "load_dataset",
    "load_recipe",
    "make_glyph_templates",
    "preview_recipe",
]
__getattr__ = lazy_exports(
    Dataset="synth.dataset",
    Recipe="synth.recipe",
    convert_dataset="synth.conversion",
    preview_recipe="synth.preview",
    generate_dataset="synth.generation",
    load_dataset="synth.formats",
    load_recipe="synth.recipe",
    make_glyph_templates="synth.lettering",
)
