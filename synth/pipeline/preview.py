"""`preview_recipe`: see what a recipe makes, without writing anything."""

from collections.abc import Sequence

from PIL import Image

from decal.imaging.drawing import contact_sheet, draw
from decal.utils.errors import check_number
from decal.utils.files import PathLike
from synth.pipeline.job import SizeLike, make_job
from synth.recipe import RecipeLike
from synth.rendering.compositing import render


def preview_recipe(
    recipe: RecipeLike = "logos",
    templates: PathLike | None = None,
    backgrounds: PathLike | Sequence[PathLike] | None = None,
    *,
    count: int = 6,
    seed: int = 0,
    size: SizeLike = 640,
    decoys: PathLike | None = None,
    labels: bool = True,
) -> Image.Image:
    """A contact sheet of the first `count` images that `generate_dataset` would make."""
    check_number("count", count, 1, 100, whole=True)
    planner = make_job(templates, backgrounds, decoys, recipe, size, seed).planner()
    frames = (render(planner.plan(index), planner.recipe.objects) for index in range(count))
    pictures = [draw(frame.image, frame.annotations * labels, planner.names) for frame in frames]
    return Image.fromarray(contact_sheet(pictures, columns=3))
