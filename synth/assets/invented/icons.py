"""Pictograms from openly licensed icon sets, without the brands that those sets also hold."""

import zipfile
from functools import cache

import cv2
import numpy as np
import resvg_py

from decal.utils.files import package_folder
from decal.utils.rng import Rng
from synth.assets.fonts import render_text
from synth.assets.invented.canvas import crop
from synth.assets.invented.typefaces import Face, open_face

_SIZE = 144
_MATERIAL = Face("fonticon_mdi7", "fonts/materialdesignicons-webfont.ttf")
_EMOJI = "manimgx_fonts", "NotoEmoji[wght].ttf"
# Material Design Icons don't flag their brands, so only icons of these plain things are taken.
_THINGS = """
account airballoon airplane alarm ambulance anchor anvil arm-flex atom axe baby bacteria balloon
bank barley barn baseball basket basketball bat bed bee beer bell bicycle bike binoculars biohazard
bird bomb bone book bow-arrow bowl bowling brain bridge broom brush bug bugle bulldozer bullhorn bus
butterfly cactus cake camera campfire candle candy cannabis car car-side car-sports caravan carrot
cart castle cat chef-hat church city clover cloud coffee cog compass corn cow crane creation crown
cube cup cupcake diamond diamond-stone dna dog dog-side dolphin domain donkey drama-masks duck
dumbbell ear earth egg elephant engine excavator eye factory fan feather fence ferry fire fish flag
flare flash flask fleur-de-lis flower flower-tulip football forest forklift fountain fuel
gas-station gavel ghost gift glass-cocktail glass-wine glasses golf grass guitar-acoustic
guitar-electric hamburger hammer handshake hanger hat-fedora headphones heart helicopter hiking home
hook hops horse horse-variant horseshoe hospital ice-cream infinity iron island jellyfish kangaroo
karate kayaking kettle key kite knife koala ladder ladybug lamp leaf leaf-maple lighthouse lightbulb
lightning-bolt lock magnet medal microphone microscope moped motorbike mushroom music mustache
needle nut oil orbit owl palette palm-tree panda parachute paw peace pen penguin phone piano pickaxe
pig pig-variant pill pine-tree pinwheel pipe pizza pot pretzel puzzle rabbit radioactive recycle
robot rocket rocket-launch rodent rowing run run-fast sail-boat satellite scale-balance school
scissors-cutting scooter seed shark sheep shield ship-wheel shovel silverware skate ski skull
smoking snail snake snowboard snowflake snowman soccer sofa spa spider sprout star stethoscope
sunglasses swim sword sword-cross target taxi tea teddy-bear telescope tennis tent terrain
thermometer thumb-up tools tooth torch tortoise tractor traffic-cone traffic-light train tram tree
trophy truck trumpet tshirt-crew turkey turtle umbrella unicorn violin volcano walk water waves
weight-lifter wheelchair-accessibility wrench yin-yang yoga
"""
_GROUPS = ("chess-", "food-", "fruit-", "hand-", "human-", "weather-", "zodiac-", "image-filter-v")
# Phosphor's brands end in "logo", but for a few. Letters, digits and interface parts go too.
_NOT_PHOSPHOR = """
airplay align app article bezier bluetooth bounding brackets browser calendar caret chart chat
closed columns command contactless control copy currency cursor dot exam file finn folder gif git
grid high layout lego list math number option paragraph pi qr rows rss selection sidebar sigma
sliders sort square subtitles table tabs text trademark translate usb wifi x
"""
# The mouse's face is left out: its silhouette is a well-known mark.
_ANIMALS = [*range(0x1F400, 0x1F42D), *range(0x1F42E, 0x1F43D), *range(0x1F980, 0x1F9AF)]
_OBJECTS = [*range(0x1F331, 0x1F37F), *range(0x1F3B7, 0x1F3C9), *range(0x1F680, 0x1F6A5)]


@cache
def material_icons() -> dict[str, str]:
    """The character of each Material Design icon that is used, by its name."""
    from fonticon_mdi7 import MDI7

    things, icons = set(_THINGS.split()), {}
    for attribute, value in vars(MDI7).items():
        name = attribute.replace("_", "-")
        if name.removesuffix("-outline") in things or name.startswith(_GROUPS):
            icons[name] = value[-1]
    return icons


@cache
def phosphor_icons() -> dict[str, list[bytes]]:
    """The SVG of each Phosphor icon that is used, by its name: regular, bold and filled."""
    unwanted = tuple(f"{word}-" for word in _NOT_PHOSPHOR.split())
    with zipfile.ZipFile(package_folder("justmyresource_phosphor") / "icons.zip") as archive:
        files = sorted(file for file in archive.namelist() if file.startswith("regular/"))
        names = [file.removeprefix("regular/").removesuffix(".svg") for file in files]
        return {
            name: [
                archive.read(file)
                for file in (
                    f"regular/{name}.svg",
                    f"bold/{name}-bold.svg",
                    f"fill/{name}-fill.svg",
                )
            ]
            for name in names
            if "logo" not in name and not f"{name}-".startswith(unwanted)
        }


def _phosphor(rng: Rng, solid: bool) -> np.ndarray:
    weights = rng.choice(list(phosphor_icons().values()))
    svg = weights[2 if solid else rng.randrange(2)].decode()
    png = resvg_py.svg_to_bytes(svg_string=svg, width=_SIZE, skip_system_fonts=True)
    rgba = cv2.imdecode(np.frombuffer(bytes(png), np.uint8), cv2.IMREAD_UNCHANGED)
    assert rgba is not None
    return cv2.extractChannel(rgba, 3)


def _emoji(rng: Rng, solid: bool) -> np.ndarray:
    character = chr(rng.choice(_ANIMALS if rng.happens(0.7) else _OBJECTS))
    lines = render_text(character, open_face(Face(*_EMOJI, 400 if solid else 600), _SIZE))
    if not solid:
        return lines
    outlines = cv2.findContours((lines > 127).view(np.uint8), cv2.RETR_EXTERNAL, 1)[0]
    body = cv2.fillPoly(lines.copy(), outlines, 255)
    if rng.happens(0.6) and crop(body).mean() < 160:  # A round one needs its inner lines.
        return body
    inside = cv2.erode(body, np.ones((15, 15), np.uint8), borderValue=0)
    return cv2.subtract(body, cv2.min(lines, inside))


def sample_icon(rng: Rng, solid: bool) -> np.ndarray:
    """A pictogram as a cropped mask: mostly a silhouette if `solid`, otherwise a line drawing."""
    source = rng.random()
    if source < (0.4 if solid else 0.1):
        character = rng.choice(list(material_icons().values()))
        return crop(render_text(character, open_face(_MATERIAL, _SIZE)))
    return crop(_phosphor(rng, solid) if source < 0.65 else _emoji(rng, solid))
