"""Small drawn symbols, and scenes planned from them."""

import numpy as np
from PIL import Image, ImageDraw

from synth import load_recipe
from synth.assets.artwork import Artwork
from synth.pipeline.job import Job


def framed_dots(dots=1, radius=12, stroke=8, colour="black"):
    """A square frame of 200 px around a row of dots."""
    image = Image.new("RGBA", (200, 200))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 199, 199), outline=colour, width=stroke)
    for number in range(dots):
        pen.circle((100 + 40 * (number - (dots - 1) / 2), 100), radius, fill=colour)
    return Artwork(np.asarray(image))


def triangle(stroke=0, colour="black"):
    """A triangle that is solid, or an outline `stroke` pixels wide."""
    image = Image.new("RGBA", (200, 200))
    corners = [(0, 199), (70, 0), (199, 199)]
    ImageDraw.Draw(image).polygon(corners, None if stroke else colour, colour, stroke)
    return Artwork(np.asarray(image))


def planner_for(artworks, size_wh=(320, 240), seed=0, **recipe):
    """A planner with one class for each artwork, on drawn backgrounds."""
    classes = {f"class{number}": [artwork] for number, artwork in enumerate(artworks)}
    return Job(classes, [], [], load_recipe(recipe), size_wh, seed).planner()
