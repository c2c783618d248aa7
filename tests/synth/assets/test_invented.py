import itertools

import cv2
import numpy as np
import pytest
from fontTools.ttLib import TTFont

from decal.utils.files import package_folder
from decal.utils.rng import Rng
from synth.assets.invented import icons, invent_family, invent_mark, typefaces, words
from synth.assets.invented.design import Design
from synth.assets.invented.marks import KINDS, draw_mark
from synth.assets.invented.words import Vocabulary, visual_order


def test_a_mark_depends_on_its_stream_alone():
    first = [invent_mark(Rng(number)) for number in range(40)]
    again = [invent_mark(Rng(number)) for number in reversed(range(40))]
    for one, other in zip(first, reversed(again), strict=True):
        assert np.array_equal(one.pixels, other.pixels)
    assert len({mark.pixels.tobytes() for mark in first}) == 40


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_marks_of_the_stated_size(kind):
    for seed in range(20):
        pixels = draw_mark(Design(seed, Vocabulary()), kind).pixels
        assert 125 <= max(pixels.shape) <= 162
        assert pixels[..., 3].max() == 255


def test_a_family_is_distinct_yet_closer_than_strangers():
    families = [invent_family(Rng(number), 4) for number in range(30)]
    small = np.array(
        [[cv2.resize(mark.pixels, (64, 64)) for mark in family] for family in families], float
    )
    for family in small:
        for one, other in itertools.combinations(family, 2):
            assert (np.abs(one - other).max(2) > 40).sum() >= 8
    within = np.abs(small[:, 0] - small[:, 1]).mean()
    assert within < 0.5 * np.abs(small[1:, 0] - small[:-1, 0]).mean()


@pytest.mark.parametrize("count", [0, 1, 40])
def test_a_family_has_as_many_marks_as_asked(count):
    assert len(invent_family(Rng(1), count)) == count


@pytest.mark.parametrize("script", sorted(set(words._SCRIPTS) - {"han"}))
def test_every_face_has_its_scripts_letters(script):
    letters = "".join(words._SCRIPTS[script][1:])
    needed = set(letters + letters.upper())
    needed.update(*(visual_order(letter * 3) for letter in letters))
    for package, file in {face[:2] for face in typefaces._FACES[script]}:
        with TTFont(package_folder(package) / file, lazy=True) as font:
            assert set(map(ord, needed)) <= set(font.getBestCmap()), file


def test_every_emoji_is_in_its_font():
    package, file = icons._EMOJI
    with TTFont(package_folder(package) / file, lazy=True) as font:
        assert set(icons._ANIMALS + icons._OBJECTS) <= set(font.getBestCmap())


def test_arabic_is_joined_and_runs_from_the_right():
    beh, alef = "\ufe8f", "\ufe8d"
    assert visual_order(beh + beh + alef + beh) == "\ufe8f\ufe8e\ufe92\ufe91"


def test_the_icon_sets_brands_are_left_out():
    names = [*icons.material_icons(), *icons.phosphor_icons()]
    assert len(names) > 900
    brands = {"logo", "google", "android", "twitter", "facebook", "github", "bluetooth", "btc"}
    assert not brands & {word for name in names for word in name.split("-")}
    assert "apple" not in names


def test_banned_characters_are_never_written():
    written = ""
    for seed in range(150):
        design = Design(seed, Vocabulary("0123456789OSB"))
        draw_mark(design)
        written += "".join(design.words)
    assert written.isascii() and len(written) > 200
    assert not set(written.upper()) & set("0123456789OSB")
