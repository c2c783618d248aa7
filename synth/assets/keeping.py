"""Between artwork that is ready to render, and the form in which a model keeps it."""

import cv2

from decal.data.kept_artwork import KeptArtwork, Variant
from decal.imaging.images import encode_png, open_image
from synth.assets.artwork import Artwork
from synth.recipe import FORMAT_VERSION, Recipe

Classes = dict[str, list[Artwork]]


def keep_artwork(classes: Classes, recipe: Recipe) -> KeptArtwork:
    """Encode each class's variants, with the `recipe` that they are rendered by."""
    settings = recipe.model_dump(mode="json", exclude_none=True)
    return KeptArtwork(
        classes={name: list(map(_encoded, variants)) for name, variants in classes.items()},
        recipe={"format_version": FORMAT_VERSION, **settings},
    )


def restore_artwork(kept: KeptArtwork) -> Classes:
    """Decode each class's variants."""
    return {name: list(map(_decoded, variants)) for name, variants in kept.classes.items()}


def _encoded(artwork: Artwork) -> Variant:
    png = encode_png(cv2.cvtColor(artwork.pixels, cv2.COLOR_mRGBA2RGBA))
    return Variant(name=artwork.variant, png=png, line_span=artwork.line_span)


def _decoded(variant: Variant) -> Artwork:
    artwork = Artwork(open_image(variant.png, alpha=True), variant=variant.name)
    artwork.line_span = variant.line_span
    return artwork
