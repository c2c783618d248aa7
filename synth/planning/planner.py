"""The random half of generation: a scene as a function of the seed and the image's index."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from synth.art import Art
from synth.backgrounds import Backgrounds
from synth.camera import draw_shot
from synth.chance import Chance, in_turn
from synth.dataset import Box
from synth.decoys import Decoys, plate_outline, scramble
from synth.finish import Finish, colour_against, contrast, draw_finish, painted_colour
from synth.placement import Floor
from synth.recipe import Geometry, Recipe
from synth.scene import Group, Panel, Piece, Scene
from synth.twins import find_twins
from synth.warp import Warp, draw_warp

_THINNEST = 12
"""Long, thin artwork is enlarged, within the recipe's sizes, until it is this many pixels high."""


class Planner:
    def __init__(
        self,
        recipe: Recipe,
        classes: dict[str, list[Art]],
        backgrounds: Backgrounds,
        decoys: Decoys,
        size_wh: tuple[int, int],
        seed: int,
    ) -> None:
        self.recipe = recipe
        self.backgrounds = backgrounds
        self.names = list(classes)
        self._arts = list(classes.values())
        self._decoys = decoys
        self.size_wh = size_wh
        self._seed = seed
        self._settings_for = cache(self._choose_settings)
        self.twins = find_twins(self._arts)
        if (
            recipe.objects.row[1] > 1
        ):  # Glyphs that look alike, as o and O, still come in any colour.
            self.twins["recolour"] = set()

    def plan(self, index: int) -> Scene:
        objects = self.recipe.objects
        backdrop = self.backgrounds.draw(Chance(self._seed, index, "backdrop"), index, self.size_wh)
        chance = Chance(self._seed, index, "scene")
        floor = Floor(backdrop, objects, chance)
        count = 0 if chance.happens(objects.empty) else chance.randint(*objects.count)
        decoy_count = chance.randint(*self.recipe.decoys.count)
        if backdrop.is_page:
            count, decoy_count = -(-count // 2), decoy_count // 2

        groups, occluders = [], []
        for slot in range(count + decoy_count):
            chance = Chance(self._seed, index, slot)
            pieces = self._marks(chance, index, slot) if slot < count else self._decoy(chance)
            if group := self._group(chance, pieces, floor, backdrop.is_page):
                groups.append(group)
                if not backdrop.is_page and chance.happens(objects.occlusion):
                    occluders.append(self._occluder(chance, group))
        shot = draw_shot(Chance(self._seed, index, "shot"), self.recipe.camera, backdrop.is_page)
        return Scene(backdrop, groups[::-1] + occluders, shot)

    def _marks(self, chance: Chance, index: int, slot: int) -> list[Piece]:
        """One mark, or a row. Each slot takes every class in turn, which balances them."""
        class_index = in_turn(index, len(self.names), self._seed, "class", slot)
        art = chance.choice(self._arts[class_index])
        if self.recipe.objects.row[1] == 1:
            return [_centred(art, class_index)]
        row = [(art, class_index)]
        for _ in range(chance.randint(*self.recipe.objects.row) - 1):
            class_index = chance.randrange(len(self.names))
            variants = self._arts[class_index]
            same_font = [other for other in variants if other.variant == art.variant]
            row.append((chance.choice(same_font or variants), class_index))
        chance.shuffle(row)
        return _set_in_line(row, gap=chance.log_uniform(0.02, 0.25))

    def _decoy(self, chance: Chance) -> list[Piece]:
        art = None
        if chance.happens(self.recipe.decoys.scrambled):
            art = scramble(chance.branch(), chance.choice(chance.choice(self._arts)))
        return [_centred(art or self._decoys.pick(chance))]

    def _choose_settings(self, class_index: int | None, is_text: bool) -> tuple[Geometry, float]:
        """The geometry, and the chance of recolouring, that suit a class and its artwork."""
        geometry = self.recipe.geometry
        # Words and badges are seldom printed mirrored or upside down; pictures often are.
        share = geometry.lettering if is_text else 1
        settings = {
            "mirror": geometry.mirror * share**2,
            "any_angle": geometry.any_angle * share**0.5,
            "recolour": self.recipe.colour.recolour,
        }
        if class_index is not None:
            settings.update({e: 0 for e, spared in self.twins.items() if class_index in spared})
            if own := self.recipe.classes.get(self.names[class_index]):
                if own.rotation is not None:
                    settings["any_angle"] = 0
                settings.update(own.model_dump(exclude_none=True))
        recolour = settings.pop("recolour")
        return geometry.model_copy(update=settings), recolour

    def _group(
        self, chance: Chance, pieces: list[Piece], floor: Floor, on_page: bool
    ) -> Group | None:
        objects, surface = self.recipe.objects, self.recipe.surface
        art, rect = pieces[0].art, _hull(pieces)
        turns = self.recipe.geometry.mirror or self.recipe.geometry.any_angle
        is_text = bool(turns) and (art.is_plate or art.is_lettered)
        geometry, recolour = self._settings_for(pieces[0].class_index, is_text)
        printed = on_page and chance.happens(0.8)
        if printed:
            geometry = geometry.model_copy(update=dict.fromkeys(Geometry.model_fields, 0))
        low, high = (share * max(self.size_wh) for share in objects.size)
        low = min(max(low, _THINNEST / min(art.extent_wh)), (low + high) / 2)
        long_side = chance.log_uniform(low, high)
        if objects.row[1] > 1:
            long_side /= rect[3] - rect[1] if pieces[0].class_index is not None else 0.7
        warp = draw_warp(chance, geometry, long_side)

        cut_off = chance.happens(objects.cut_off)
        for _ in range(12):
            if (shift := floor.place(warp.bounds(rect), cut_off)) is not None:
                break
            if long_side < 0.9 * low and long_side < 0.3 * min(self.size_wh):
                return None
            warp, long_side, cut_off = warp.moved(0, 0, 0.85), long_side * 0.85, False
        else:
            return None
        warp = warp.moved(*shift)

        size = long_side * ((rect[2] - rect[0]) * (rect[3] - rect[1]) / len(pieces)) ** 0.5
        panelled = chance.happens(surface.panel * (0.5 if printed or art.is_plate else 1))
        ground = chance.colour() if panelled else floor.colour_under_last()
        finish = draw_finish(chance, self.recipe, art, recolour, ground, size)
        if printed:
            finish = Finish(finish.colours)
        ink, backing = painted_colour(art, finish.colours), chance.branch()
        if not art.is_plate and contrast(ink, ground) < objects.min_contrast:
            panelled, ground = True, colour_against(backing, ink, max(0.25, objects.min_contrast))
        if chance.happens(surface.caption) and not art.is_plate:
            pieces = [*pieces, self._caption(chance, rect, art)]
        panel = _panel(backing, warp, _hull(pieces), ground, printed) if panelled else None
        return Group(pieces, warp, finish, panel)

    def _caption(self, chance: Chance, rect: Box, beside: Art) -> Piece:
        """Other writing just above or below a mark, which is no part of it."""
        art = self._decoys.caption(chance)
        aspect = art.extent_wh[1] / art.extent_wh[0]
        height = min(chance.uniform(0.5, 1.4) * aspect, 0.8 * (rect[3] - rect[1]))
        width, gap, x = height / aspect, chance.uniform(0.03, 0.15), chance.mostly_small(0.3)
        top = rect[3] + gap if chance.happens(0.75) else rect[1] - gap - height
        coloured = Art.from_coverage(art.pixels[..., 3], beside.mean_colour)
        return Piece(coloured, (x - width / 2, top, x + width / 2, top + height))

    def _occluder(self, chance: Chance, group: Group) -> Group:
        """Something smaller, in front of one side of a group."""
        bounds = np.array(group.warp.bounds(group.pieces[0].rect))
        extent = bounds[2:] - bounds[:2]
        size = max(4, math.sqrt(extent.prod()) * chance.uniform(0.3, 0.7))
        centre = bounds[:2] + extent * (chance.random(), chance.random())
        art = self._decoys.pick(chance)
        warp = draw_warp(chance, self.recipe.geometry, size).moved(*centre.tolist())
        finish = draw_finish(chance, self.recipe, art, 1, chance.colour(), size)
        return Group([_centred(art)], warp, finish)


def _centred(art: Art, class_index: int | None = None) -> Piece:
    x, y = (side / 2 for side in art.extent_wh)
    return Piece(art, (-x, -y, x, y), class_index)


def _hull(pieces: list[Piece]) -> Box:
    left, top, right, bottom = zip(*(piece.rect for piece in pieces), strict=True)
    return min(left), min(top), max(right), max(bottom)


def _set_in_line(row: list[tuple[Art, int]], gap: float) -> list[Piece]:
    """Set glyphs side by side, each as high on the line as it is in its file."""
    pieces, left = [], 0.0
    gap *= max(art.line_span[1] - art.line_span[0] for art, _ in row)
    for art, class_index in row:
        top, bottom = art.line_span
        right = left + (bottom - top) * art.extent_wh[0] / art.extent_wh[1]
        pieces.append(Piece(art, (left, top, right, bottom), class_index))
        left = right + gap
    low, high = np.reshape(_hull(pieces), (2, 2))
    centre, long_side = np.tile((low + high) / 2, 2), (high - low).max()
    return [
        replace(piece, rect=tuple(((piece.rect - centre) / long_side).tolist())) for piece in pieces
    ]


def _panel(chance: Chance, warp: Warp, rect: Box, colour: np.ndarray, printed: bool) -> Panel:
    left, top, right, bottom = rect
    outline = plate_outline(chance).tolist()
    # Other shapes than a rectangle need more room at the corners.
    room = 1 if outline[0] == [-1, -1] else 1.3 if len(outline) > 8 else 1.6
    half_x, half_y = (
        room * (side / 2 + chance.log_uniform(0.04, 0.5)) for side in (right - left, bottom - top)
    )
    points = (
        ((left + right) / 2 + x * half_x, (top + bottom) / 2 + y * half_y) for x, y in outline
    )
    rim = colour_against(chance, colour, 0.2) if chance.happens(0.2) else None
    worn = not printed
    return Panel(
        np.array(warp.project(points)),
        colour,
        rim,
        feather=chance.uniform(2, 10) if worn and rim is None and chance.happens(0.4) else 0,
        grain=chance.log_uniform(0.1, 1) if worn and chance.happens(0.5) else 0,
        shading=chance.uniform(0, 0.5) * worn,
        seed=chance.getrandbits(32),
    )
