"""Labelled images from artwork. Nothing in this package imports torch."""

from typing import TYPE_CHECKING

from synth.errors import DecalError
from synth.lazy import lazy_exports

if TYPE_CHECKING:
    from synth.dataset import Dataset
    from synth.formats import load_dataset
    from synth.generation import generate_dataset
    from synth.lettering import make_glyph_templates
    from synth.recipe import Recipe, load_recipe

__all__ = [
    "Dataset",
    "DecalError",
    "Recipe",
    "generate_dataset",
    "load_dataset",
    "load_recipe",
    "make_glyph_templates",
]
__getattr__ = lazy_exports(
    Dataset="synth.dataset",
    Recipe="synth.recipe",
    generate_dataset="synth.generation",
    load_dataset="synth.formats",
    load_recipe="synth.recipe",
    make_glyph_templates="synth.lettering",
)
