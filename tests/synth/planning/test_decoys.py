import cv2
import numpy as np
import pytest

from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.invented import invent_mark
from synth.assets.invented.design import Design
from synth.assets.invented.lettering import set_line
from synth.assets.invented.typefaces import Face
from synth.assets.invented.words import Vocabulary
from synth.assets.resemblance import Targets, split_plate
from synth.planning.decoys import Decoys
from synth.planning.things import piece_of_photo, round_thing

RED, WHITE = (210, 20, 30, 255), (255, 255, 255, 255)
SANS = Face("font_roboto", "files/Roboto-Medium.ttf")


def round_sign(text):
    rgba = cv2.circle(np.zeros((200, 200, 4), np.uint8), (100, 100), 99, RED, cv2.FILLED)
    cv2.circle(rgba, (100, 100), 76, WHITE, cv2.FILLED)
    rgba[65:135, 50:150][cv2.resize(set_line(text, SANS), (100, 70)) > 127] = (0, 0, 0, 255)
    return Artwork(rgba)


def ring(thickness):
    coverage = cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 85, 255, thickness)
    return Artwork.from_coverage(coverage, np.zeros(3))


def straight(artwork):
    return cv2.cvtColor(artwork.pixels, cv2.COLOR_mRGBA2RGBA)


@pytest.mark.parametrize("pose", [np.copy, np.fliplr, np.flipud, np.rot90])
def test_a_target_is_known_when_turned_mirrored_or_recoloured(pose):
    marks = [invent_mark(Rng("target", number)) for number in range(20)]
    for mark in marks:
        rgba = np.ascontiguousarray(pose(straight(mark))[..., [2, 0, 1, 3]])
        assert Targets([mark]).include(Artwork(rgba))
    assert sum(Targets(marks[:1]).include(mark) for mark in marks[1:]) <= 2


def test_a_target_is_known_in_another_weight_and_inside_another_frame():
    assert Targets([ring(10)]).include(ring(22))
    bold = set_line("50", Face("font_source_sans_pro", "files/SourceSansPro-Black.ttf"))
    stranger, targets = round_sign("AV"), Targets([round_sign("50")])
    assert not targets.include(stranger)
    assert targets.include(stranger, [bold])


def test_a_mark_that_is_a_target_is_no_longer_a_decoy():
    def picks(targets):
        decoys, rng = Decoys(0, [], [], targets), Rng(0)
        return [decoys.pick(rng) for _ in range(25)]

    before = picks([])
    shown = {mark.pixels.tobytes() for mark in picks(before[:10])}
    assert not shown & {mark.pixels.tobytes() for mark in before[:10]}
    assert shown & {mark.pixels.tobytes() for mark in before[10:]}


def test_a_mark_that_spells_part_of_a_class_name_is_refused():
    decoys, design = Decoys(0, ["limit_50", "KV"], []), Design(0, Vocabulary())
    for word, refused in [("50", True), ("kv", True), ("Limit", True), ("60", False)]:
        design.words = [word]
        assert decoys._is_target(design, ring(10)) == refused


def test_rivals_of_a_sign_often_have_its_plate_and_never_its_figure():
    target = round_sign("50")
    decoys, rng = Decoys(0, ["sign"], [], [target]), Rng(0)
    rivals = [decoys.rival(rng, target) for _ in range(30)]
    assert not any(Targets([target]).include(rival) for rival in rivals)
    plates = [plate for plate in map(split_plate, rivals) if plate]
    same_rim = [
        np.allclose(plate.pixels[8, 72], RED, atol=10)
        for plate in plates
        if plate.pixels.shape[:2] == (144, 144)
    ]
    assert sum(same_rim) >= 10


def test_rivals_of_a_wordmark_are_wide_and_of_its_colour_in_any_order():
    target = Artwork.from_coverage(set_line("KELVO", SANS), np.array([10, 90, 200]))
    decoys = Decoys(0, ["kelvo"], [], [target])
    rivals = [decoys.rival(Rng(number), target) for number in range(15)]
    assert np.median([rival.extent_wh[1] for rival in rivals]) < 0.4
    assert np.allclose(np.median([rival.mean_colour for rival in rivals], 0), (10, 90, 200), atol=8)
    copy = Artwork(straight(target))
    assert np.array_equal(
        Decoys(0, ["kelvo"], [], [copy]).rival(Rng(14), copy).pixels, rivals[14].pixels
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (40, 40)])
@pytest.mark.parametrize("opacity", [20, 255])
def test_plain_thin_or_faint_targets_have_rivals(shape, opacity):
    target = Artwork(np.full((*shape, 4), opacity, np.uint8))
    assert Decoys(0, ["bar"], [], [target]).rival(Rng(0), target).pixels[..., 3].max() > 128


def test_decoy_words_come_near_a_class_name_but_never_spell_it():
    decoys, rng = Decoys(0, ["Kelvo"], []), Rng(0)
    words = [decoys.word(rng).lower() for _ in range(2000)]
    assert sum(word.startswith("ke") for word in words) > 20
    assert not any("kelv" in word or "elvo" in word for word in words)


def test_a_round_thing_is_never_shown_where_it_is_a_target():
    wheel = round_thing(Rng(0, "thing", 7))
    assert Decoys(0, ["wheel"], [], [wheel])._round_things(7) is None
    assert np.array_equal(Decoys(0, ["other"], [], [])._round_things(7).pixels, wheel.pixels)


@pytest.mark.parametrize("size_wh", [(64, 48), (32, 900), (900, 32)])
def test_a_piece_of_any_photo_has_its_colours(size_wh):
    photo = np.full((*size_wh[::-1], 3), (200, 30, 90), np.uint8)
    for seed in range(10):
        assert np.allclose(piece_of_photo(Rng(seed), photo).mean_colour, (200, 30, 90), atol=3)
