"""The random half of generation: a scene as a function of the seed and the image's index."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from decal.imaging.boxes import Box
from decal.utils.rng import Rng, in_turn
from synth.assets.artwork import Artwork
from synth.assets.lookalikes import find_lookalikes
from synth.planning.backgrounds import Backgrounds
from synth.planning.camera import sample_camera
from synth.planning.colours import colour_against, contrast, painted_colour
from synth.planning.decoys import Decoys, plate_outline, scramble
from synth.planning.material import sample_material
from synth.planning.placement import Placer
from synth.planning.warp import sample_warp
from synth.recipe import Geometry, Recipe
from synth.rendering.material import Material
from synth.rendering.scene import Group, Panel, Piece, Scene
from synth.rendering.warp import Warp

_THINNEST = 12
"""Long, thin artwork is enlarged, within the recipe's sizes, until it is this many pixels high."""


class Planner:
    def __init__(
        self,
        recipe: Recipe,
        classes: dict[str, list[Artwork]],
        backgrounds: Backgrounds,
        decoys: Decoys,
        size_wh: tuple[int, int],
        seed: int,
    ) -> None:
        self.recipe = recipe
        self.backgrounds = backgrounds
        self.names = list(classes)
        self._artworks = list(classes.values())
        self._decoys = decoys
        self.size_wh = size_wh
        self._seed = seed
        self._settings_for = cache(self._choose_settings)
        self.lookalikes = find_lookalikes(self._artworks)
        if (
            recipe.objects.row[1] > 1
        ):  # Glyphs that look alike, as o and O, still come in any colour.
            self.lookalikes["recolour"] = set()

    def plan(self, index: int) -> Scene:
        objects = self.recipe.objects
        backdrop = self.backgrounds.draw(Rng(self._seed, index, "backdrop"), index, self.size_wh)
        rng = Rng(self._seed, index, "scene")
        placer = Placer(backdrop, objects, rng)
        count = 0 if rng.happens(objects.empty) else rng.randint(*objects.count)
        decoy_count = rng.randint(*self.recipe.decoys.count)
        if backdrop.is_page:
            count, decoy_count = -(-count // 2), decoy_count // 2

        groups, occluders = [], []
        for slot in range(count + decoy_count):
            rng = Rng(self._seed, index, slot)
            pieces = self._marks(rng, index, slot) if slot < count else self._decoy(rng)
            if group := self._group(rng, pieces, placer, backdrop.is_page):
                groups.append(group)
                if not backdrop.is_page and rng.happens(objects.occlusion):
                    occluders.append(self._occluder(rng, group))
        shot = sample_camera(Rng(self._seed, index, "shot"), self.recipe.camera, backdrop.is_page)
        return Scene(backdrop, groups[::-1] + occluders, shot)

    def _marks(self, rng: Rng, index: int, slot: int) -> list[Piece]:
        """One mark, or a row. Each slot takes every class in turn, which balances them."""
        class_index = in_turn(index, len(self.names), self._seed, "class", slot)
        artwork = rng.choice(self._artworks[class_index])
        if self.recipe.objects.row[1] == 1:
            return [_centred(artwork, class_index)]
        row = [(artwork, class_index)]
        for _ in range(rng.randint(*self.recipe.objects.row) - 1):
            class_index = rng.randrange(len(self.names))
            variants = self._artworks[class_index]
            same_font = [other for other in variants if other.variant == artwork.variant]
            row.append((rng.choice(same_font or variants), class_index))
        rng.shuffle(row)
        return _set_in_line(row, gap=rng.log_uniform(0.02, 0.25))

    def _decoy(self, rng: Rng) -> list[Piece]:
        artwork = None
        if rng.happens(self.recipe.decoys.scrambled):
            artwork = scramble(rng.branch(), rng.choice(rng.choice(self._artworks)))
        return [_centred(artwork or self._decoys.pick(rng))]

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
            settings.update(
                {e: 0 for e, spared in self.lookalikes.items() if class_index in spared}
            )
            if own := self.recipe.classes.get(self.names[class_index]):
                if own.rotation is not None:
                    settings["any_angle"] = 0
                settings.update(own.model_dump(exclude_none=True))
        recolour = settings.pop("recolour")
        return geometry.model_copy(update=settings), recolour

    def _group(self, rng: Rng, pieces: list[Piece], placer: Placer, on_page: bool) -> Group | None:
        objects, surface = self.recipe.objects, self.recipe.surface
        artwork, rect = pieces[0].artwork, _hull(pieces)
        turns = self.recipe.geometry.mirror or self.recipe.geometry.any_angle
        is_text = bool(turns) and (artwork.is_plate or artwork.is_lettered)
        geometry, recolour = self._settings_for(pieces[0].class_index, is_text)
        printed = on_page and rng.happens(0.8)
        if printed:
            geometry = geometry.model_copy(update=dict.fromkeys(Geometry.model_fields, 0))
        low, high = (share * max(self.size_wh) for share in objects.size)
        low = min(max(low, _THINNEST / min(artwork.extent_wh)), (low + high) / 2)
        long_side = rng.log_uniform(low, high)
        if objects.row[1] > 1:
            long_side /= rect[3] - rect[1] if pieces[0].class_index is not None else 0.7
        warp = sample_warp(rng, geometry, long_side)

        cut_off = rng.happens(objects.cut_off)
        for _ in range(12):
            if (shift := placer.place(warp.bounds(rect), cut_off)) is not None:
                break
            if long_side < 0.9 * low and long_side < 0.3 * min(self.size_wh):
                return None
            warp, long_side, cut_off = warp.moved(0, 0, 0.85), long_side * 0.85, False
        else:
            return None
        warp = warp.moved(*shift)

        size = long_side * ((rect[2] - rect[0]) * (rect[3] - rect[1]) / len(pieces)) ** 0.5
        panelled = rng.happens(surface.panel * (0.5 if printed or artwork.is_plate else 1))
        ground = rng.colour() if panelled else placer.colour_under_last()
        material = sample_material(rng, self.recipe, artwork, recolour, ground, size)
        if printed:
            material = Material(material.colours)
        ink, backing = painted_colour(artwork, material.colours), rng.branch()
        if not artwork.is_plate and contrast(ink, ground) < objects.min_contrast:
            panelled, ground = True, colour_against(backing, ink, max(0.25, objects.min_contrast))
        if rng.happens(surface.caption) and not artwork.is_plate:
            pieces = [*pieces, self._caption(rng, rect, artwork)]
        panel = _panel(backing, warp, _hull(pieces), ground, printed) if panelled else None
        return Group(pieces, warp, material, panel)

    def _caption(self, rng: Rng, rect: Box, beside: Artwork) -> Piece:
        """Other writing just above or below a mark, which is no part of it."""
        artwork = self._decoys.caption(rng)
        aspect = artwork.extent_wh[1] / artwork.extent_wh[0]
        height = min(rng.uniform(0.5, 1.4) * aspect, 0.8 * (rect[3] - rect[1]))
        width, gap, x = height / aspect, rng.uniform(0.03, 0.15), rng.mostly_small(0.3)
        top = rect[3] + gap if rng.happens(0.75) else rect[1] - gap - height
        coloured = Artwork.from_coverage(artwork.pixels[..., 3], beside.mean_colour)
        return Piece(coloured, (x - width / 2, top, x + width / 2, top + height))

    def _occluder(self, rng: Rng, group: Group) -> Group:
        """Something smaller, in front of one side of a group."""
        bounds = np.array(group.warp.bounds(group.pieces[0].rect))
        extent = bounds[2:] - bounds[:2]
        size = max(4, math.sqrt(extent.prod()) * rng.uniform(0.3, 0.7))
        centre = bounds[:2] + extent * (rng.random(), rng.random())
        artwork = self._decoys.pick(rng)
        warp = sample_warp(rng, self.recipe.geometry, size).moved(*centre.tolist())
        material = sample_material(rng, self.recipe, artwork, 1, rng.colour(), size)
        return Group([_centred(artwork)], warp, material)


def _centred(artwork: Artwork, class_index: int | None = None) -> Piece:
    x, y = (side / 2 for side in artwork.extent_wh)
    return Piece(artwork, (-x, -y, x, y), class_index)


def _hull(pieces: list[Piece]) -> Box:
    left, top, right, bottom = zip(*(piece.rect for piece in pieces), strict=True)
    return min(left), min(top), max(right), max(bottom)


def _set_in_line(row: list[tuple[Artwork, int]], gap: float) -> list[Piece]:
    """Set glyphs side by side, each as high on the line as it is in its file."""
    pieces, left = [], 0.0
    gap *= max(artwork.line_span[1] - artwork.line_span[0] for artwork, _ in row)
    for artwork, class_index in row:
        top, bottom = artwork.line_span
        right = left + (bottom - top) * artwork.extent_wh[0] / artwork.extent_wh[1]
        pieces.append(Piece(artwork, (left, top, right, bottom), class_index))
        left = right + gap
    low, high = np.reshape(_hull(pieces), (2, 2))
    centre, long_side = np.tile((low + high) / 2, 2), (high - low).max()
    return [
        replace(piece, rect=tuple(((piece.rect - centre) / long_side).tolist())) for piece in pieces
    ]


def _panel(rng: Rng, warp: Warp, rect: Box, colour: np.ndarray, printed: bool) -> Panel:
    left, top, right, bottom = rect
    outline = plate_outline(rng).tolist()
    # Other shapes than a rectangle need more room at the corners.
    room = 1 if outline[0] == [-1, -1] else 1.3 if len(outline) > 8 else 1.6
    half_x, half_y = (
        room * (side / 2 + rng.log_uniform(0.04, 0.5)) for side in (right - left, bottom - top)
    )
    points = (
        ((left + right) / 2 + x * half_x, (top + bottom) / 2 + y * half_y) for x, y in outline
    )
    rim = colour_against(rng, colour, 0.2) if rng.happens(0.2) else None
    worn = not printed
    return Panel(
        np.array(warp.project(points)),
        colour,
        rim,
        feather=rng.uniform(2, 10) if worn and rim is None and rng.happens(0.4) else 0,
        grain=rng.log_uniform(0.1, 1) if worn and rng.happens(0.5) else 0,
        shading=rng.uniform(0, 0.5) * worn,
        seed=rng.getrandbits(32),
    )
