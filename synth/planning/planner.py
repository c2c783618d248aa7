"""The random half of generation: a scene as a function of the seed and the image's index."""

from collections.abc import Sequence
from dataclasses import replace

from decal.utils.rng import Rng, in_turn
from synth.assets.artwork import Artwork
from synth.planning.appearance.colours import contrast
from synth.planning.appearance.redrawing import redraw
from synth.planning.backgrounds import Backgrounds
from synth.planning.camera import sample_camera
from synth.planning.class_rules import ClassRules, Rules
from synth.planning.decoys import Decoys, scramble
from synth.planning.groups import GroupSampler
from synth.planning.layout import centred, pack, set_in_line
from synth.recipe import Recipe
from synth.rendering.scene import Backdrop, Group, Piece, Scene

_MOST_TURNS = 5
"""A class that is shown far more often than others is also guessed too readily."""


class Planner:
    """Chooses what each image shows.

    Args:
        recipe: The probability of each effect.
        classes: Each class's variants, by name.
        backgrounds: The source of backdrops.
        decoys: The source of unlabelled artwork.
        size_wh: The frame's width and height, in pixels.
        seed: With an image's index, it decides every choice.
        stressed: The names of classes that get extra turns, towards half of all the objects.

    Attributes:
        lookalikes: For each of `recolour`, `mirror` and `any_angle`, the classes spared it.
    """

    def __init__(
        self,
        recipe: Recipe,
        classes: dict[str, list[Artwork]],
        backgrounds: Backgrounds,
        decoys: Decoys,
        size_wh: tuple[int, int],
        seed: int,
        stressed: Sequence[str] = (),
    ) -> None:
        self.recipe = recipe
        self.backgrounds = backgrounds
        self.names = list(classes)
        self.size_wh = size_wh
        self._artworks = list(classes.values())
        extra = [self.names.index(name) for name in stressed]
        repeats = min(_MOST_TURNS, round((len(classes) - len(extra)) / max(1, len(extra))))
        self._turns = [*range(len(classes)), *extra * (repeats - 1)]
        self._decoys = decoys
        self._seed = seed
        self._rules = ClassRules(recipe, classes)
        self.lookalikes = self._rules.spared

    def plan(self, index: int) -> Scene:
        """The scene of image number `index`, ready for `render`."""
        objects = self.recipe.objects
        backdrop = self.backgrounds.sample(Rng(self._seed, index, "backdrop"), index, self.size_wh)
        rng, may_be_grey = Rng(self._seed, index, "camera"), not self._rules.colour_matters
        camera = sample_camera(rng, self.recipe.camera, backdrop.is_page, may_be_grey)
        rng = Rng(self._seed, index, "scene")
        sampler = GroupSampler(self.recipe, self._decoys, backdrop, camera.saturation == 0, rng)
        if sampler.is_distant:  # Its marks have too few pixels to lose any.
            camera = replace(camera, motion=0, defocus=min(camera.defocus, 0.6), resolution=1)
        count = 0 if rng.happens(objects.empty) else rng.randint(*objects.count)
        decoy_count = rng.randint(*self.recipe.decoys.count)
        if backdrop.is_page:
            count, decoy_count = (count + 1) // 2, decoy_count // 2

        groups: list[Group] = []
        occluders: list[Group] = []
        for first, end in ((0, count), (count, count + decoy_count)):
            slot = first
            while slot < end:
                rng = Rng(self._seed, index, slot)
                piece = self._mark(rng, index, slot) if slot < count else self._decoy(rng, backdrop)
                rules = self._rules.of(piece.artwork, piece.class_index)
                if objects.row[1] > 1:
                    pieces = [piece] if piece.class_index is None else self._glyphs(rng, piece)
                    slot += 1
                else:
                    pieces, rules = self._with_neighbours(rng, piece, rules, end - slot)
                    slot += len(pieces)
                if first == count:
                    pieces = [replace(one, is_decoy=one.class_index is None) for one in pieces]
                if group := sampler.sample(rng, pieces, rules):
                    groups.append(group)
                    occluders += sampler.sample_occluders(rng, group, rules)

        return Scene(backdrop, groups[::-1] + occluders, camera)

    def _mark(self, rng: Rng, index: int, slot: int) -> Piece:
        """Each slot takes every class in turn, which balances them."""
        class_index = self._turns[in_turn(index, len(self._turns), self._seed, "class", slot)]
        return centred(rng.choice(self._artworks[class_index]), class_index)

    def _decoy(self, rng: Rng, backdrop: Backdrop) -> Piece:
        artwork, target = None, rng.choice(rng.choice(self._artworks))
        if rng.happens(self.recipe.decoys.scrambled):
            artwork = scramble(rng.branch(), target)
        elif rng.happens(self.recipe.decoys.rivals):
            artwork = self._decoys.rival(rng.branch(), target)
        elif rng.happens(self.recipe.decoys.things):
            artwork = self._decoys.thing(rng.branch(), backdrop.pixels)
        return centred(artwork or self._decoys.pick(rng))

    def _glyphs(self, rng: Rng, first: Piece) -> list[Piece]:
        """A row of glyphs, in one font where every class has it."""
        row = [(first.artwork, first.class_index)]
        for _ in range(rng.randint(*self.recipe.objects.row) - 1):
            class_index = rng.randrange(len(self.names))
            variants = self._artworks[class_index]
            same_font = [other for other in variants if other.variant == first.artwork.variant]
            row.append((rng.choice(same_font or variants), class_index))
        rng.shuffle(row)
        return set_in_line(row, gap=rng.log_uniform(0.02, 0.25))

    def _with_neighbours(
        self, rng: Rng, first: Piece, rules: Rules, most: int
    ) -> tuple[list[Piece], Rules]:
        """A piece, redrawn, alone or in a row of up to `most`, with the rules for them all."""
        objects, pieces = self.recipe.objects, [first]
        if rules.lookalikes and rng.happens(objects.lookalikes):
            other = rng.choice(rules.lookalikes[:1] + rules.lookalikes)
            pieces.append(centred(other.artwork, other.class_index))
        if rng.happens(objects.neighbours):
            wanted, is_pattern = rng.randint(2, 4), rng.happens(0.3)
            for _ in range(wanted if first.class_index is None else 2 * wanted):
                if is_pattern:
                    pieces.append(first)
                elif first.class_index is None:
                    pieces.append(centred(self._decoys.pick(rng)))
                else:
                    class_index = rng.randrange(len(self.names))
                    pieces.append(centred(rng.choice(self._artworks[class_index]), class_index))
            most = min(most, wanted)
        pieces = [first, *(p for p in pieces[1:] if self._can_join(p, first, rules))][:most]

        each = [self._rules.of(piece.artwork, piece.class_index) for piece in pieces]
        boldness = rng.random()
        pieces = [redraw(rng, p, own.redraw, boldness) for p, own in zip(pieces, each, strict=True)]
        if len(pieces) == 1:
            return pieces, rules
        # The row is shown as carefully as its most delicate member needs.
        delicate = max(each, key=lambda own: (bool(own.detail), bool(own.lookalikes)))
        rules = replace(rules, lookalikes=delicate.lookalikes, detail=delicate.detail)
        rng.shuffle(pieces)
        return pack(rng, pieces, rules.detail), rules

    def _can_join(self, piece: Piece, first: Piece, rules: Rules) -> bool:
        """Whether the pose and the colours that are chosen for `first` also suit `piece`."""
        own = self._rules.of(piece.artwork, piece.class_index)
        ours, theirs = piece.artwork, first.artwork
        return (
            ours.is_plate == theirs.is_plate
            and contrast(ours.mean_colour, theirs.mean_colour) < 0.2
            and all(abs(a - b) < 60 for a, b in zip(ours.luma_span, theirs.luma_span, strict=True))
            and own.allows(rules)
        )
