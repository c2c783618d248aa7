"""`preview_recipe`: see what a recipe makes, without writing anything."""

from PIL import Image

from decal.imaging.drawing import contact_sheet, draw
from decal.utils.errors import check_number
from synth.pipeline.job import make_job
from synth.pipeline.options import Options, Paths, SizeLike
from synth.recipe import RecipeLike
from synth.rendering.compositing import render


def preview_recipe(
    recipe: RecipeLike = Options.recipe,
    templates: Paths | None = Options.templates,
    backgrounds: Paths | None = Options.backgrounds,
    *,
    count: int = 6,
    seed: int = Options.seed,
    size: SizeLike = Options.size,
    decoys: Paths | None = Options.decoys,
    labels: bool = True,
) -> Image.Image:
    """A contact sheet of the first `count` images that `generate_dataset` would make.

    Args:
        recipe, templates, backgrounds, seed, size, decoys: As for `generate_dataset`.
        count: How many images to show, up to 100.
        labels: Whether to draw each object's mask and name.

    Example:
        `preview_recipe("signs", "my_signs").save("look.jpg")`
    """
    check_number("count", count, 1, 100, whole=True)
    planner = make_job(templates, backgrounds, decoys, recipe, size, seed).planner()
    frames = (render(planner.plan(index), planner.recipe.objects) for index in range(count))
    pictures = [
        draw(frame.image, frame.annotations if labels else [], planner.names) for frame in frames
    ]
    return Image.fromarray(contact_sheet(pictures, columns=3))
