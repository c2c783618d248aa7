"""Gives pieces their size, pose, place, material and panel, and what lies in front of them."""

import math
from dataclasses import replace

import numpy as np

from decal.imaging.boxes import Box, box_size, intersection
from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from synth.planning.appearance.colours import colour_against, contrast, painted_colour
from synth.planning.appearance.material import sample_finish, sample_material, with_finish
from synth.planning.appearance.panels import sample_border, sample_ground, sample_panel
from synth.planning.appearance.warp import sample_warp
from synth.planning.class_rules import Rules
from synth.planning.decoys import Decoys
from synth.planning.layout import caption, centred, cover, hull, part_of
from synth.planning.placement import Placer
from synth.recipe import Geometry, Recipe
from synth.rendering.material import UNCHANGED, Material
from synth.rendering.scene import Backdrop, Group, Piece
from synth.rendering.warp import Warp

_THINNEST, _THINNEST_IF_DISTANT = 12, 9
"""Long, thin artwork is enlarged, within the recipe's sizes, until it is this many pixels high."""
_DISTANT = (0.3, 1.0)
"""The sizes of distant objects, as multiples of the recipe's smallest."""
_THINNEST_STROKE = 0.8
"""A distant mark stays large enough for its strokes to be this many pixels wide."""
_SMALLEST_DETAIL = 9
"""The pixels across the part that tells look-alike classes apart, where the sizes allow."""
_FLAT = Geometry().model_copy(update=dict.fromkeys(Geometry.model_fields, 0))


class GroupSampler:
    """Fills one frame with groups.

    Args:
        recipe: The probability of each effect.
        decoys: The source of captions, and of things in front.
        backdrop: The frame's background.
        is_grey: Whether the frame will lose its colours, so that only brightness shows a mark.
        rng: The source of the choices that hold for the whole frame.
    """

    def __init__(
        self, recipe: Recipe, decoys: Decoys, backdrop: Backdrop, is_grey: bool, rng: Rng
    ) -> None:
        self._is_grey = is_grey
        self._recipe = recipe
        self._decoys = decoys
        self._backdrop = backdrop
        self._size_wh = backdrop.pixels.shape[1::-1]
        self._placer = Placer(backdrop, recipe.objects, rng)
        self.is_distant = rng.happens(recipe.objects.distant)

    def sample(self, rng: Rng, pieces: list[Piece], rules: Rules) -> Group | None:
        """Make a group of pieces that share `rules`. None if the frame has no room for it."""
        printed = self._backdrop.is_page and rng.happens(0.8)
        placed = self._place(rng, pieces, rules, _FLAT if printed else rules.geometry)
        if placed is None:
            return None
        warp, scale = placed
        areas = [(p.rect[2] - p.rect[0]) * (p.rect[3] - p.rect[1]) for p in pieces]
        size = scale * math.sqrt(sum(areas) / len(areas))
        return self._dress(rng, pieces, rules, warp, size, printed)

    def _place(
        self, rng: Rng, pieces: list[Piece], rules: Rules, geometry: Geometry
    ) -> tuple[Warp, float] | None:
        """A warp to a free place, and the pixels to a unit of its plane."""
        objects, rect = self._recipe.objects, hull(pieces)
        low, high = self._sizes(pieces[0], rules)
        if objects.row[1] > 1:
            scale = rng.log_uniform(low, high)
            scale /= rect[3] - rect[1] if pieces[0].class_index is not None else 0.7
        else:  # Neighbours share the room of about one large object.
            scale = rng.log_uniform(low, max(low, high / len(pieces) ** 0.7))
        warp = sample_warp(rng, geometry, scale)

        cut_off = rng.happens(objects.cut_off) and not rules.detail
        for _ in range(12):
            if (shift := self._placer.place(warp.bounds(rect), cut_off)) is not None:
                return warp.moved(*shift), scale
            if scale < 0.9 * low and scale < 0.3 * min(self._size_wh):
                break
            warp, scale, cut_off = warp.moved(0, 0, 0.85), scale * 0.85, False
        return None

    def _sizes(self, piece: Piece, rules: Rules) -> tuple[float, float]:
        """The least and the greatest long side, in pixels, at which a piece can be read."""
        low, high = (share * max(self._size_wh) for share in self._recipe.objects.size)
        middle, least = (low + high) / 2, _THINNEST / min(piece.artwork.extent_wh)
        if rules.detail:
            detail = float(box_size(part_of(piece.rect, rules.detail)))
            least = max(least, _SMALLEST_DETAIL / detail)
        if self.is_distant and not rules.lookalikes:
            low, high = low * _DISTANT[0], min(high, low * _DISTANT[1])
            least = _THINNEST_IF_DISTANT / min(piece.artwork.extent_wh)
            if piece.class_index is not None:
                least = max(least, _THINNEST_STROKE / max(piece.artwork.anatomy.stroke, 0.01))
        low = min(max(low, least), middle)
        return low, max(low, high)

    def _dress(
        self, rng: Rng, pieces: list[Piece], rules: Rules, warp: Warp, size: float, printed: bool
    ) -> Group:
        """Choose the material, the ground and the caption of pieces `size` pixels across."""
        recipe, surface, artwork = self._recipe, self._recipe.surface, pieces[0].artwork
        finish = None
        if not printed:
            finish = sample_finish(rng, recipe.materials, artwork, size, rules.recolour > 0)
        backing = rng.branch()
        panelled = rng.happens(surface.panel * (0.5 if printed or artwork.is_plate else 1))
        ground, bands = rng.colour() if panelled else self._placer.colour_under_last(), None
        if not printed and (special := sample_ground(backing, surface, finish, warp, size)):
            panelled, (ground, bands) = True, special
        seen = ground
        if bands:
            seen = ground + (bands.colour - ground) * bands.profile.mean() / 255

        material = sample_material(rng, recipe, artwork, rules.recolour, seen, size)
        if printed:
            material = Material(material.colours)
        if any(piece.redrawing and piece.redrawing.weight for piece in pieces):
            material = replace(material, weight=0)
        if rules.detail:
            material = replace(material, blur=min(material.blur, 0.015 * size))
        if finish:
            material = with_finish(backing, material, finish, artwork, ground, size)
        ink, least = painted_colour(artwork, material.colours), recipe.objects.min_contrast
        shows_itself = artwork.is_plate or finish in ("chrome", "relief", "tone_on_tone")
        if self._is_grey:
            ink, seen = np.full(3, ink @ LUMA), np.full(3, seen @ LUMA)
        if not shows_itself and contrast(ink, seen) < least:
            panelled, bands = True, None
            ground = colour_against(backing, ink, max(0.25, least), by_brightness=self._is_grey)

        is_lone = len(pieces) == 1 and not artwork.is_plate
        if backing.happens(rules.border) and is_lone and not bands:
            border = sample_border(backing, warp, pieces[0], ground, ink, size)
            return Group(pieces, warp, material, border)
        if rng.happens(surface.caption) and not artwork.is_plate:
            words = self._decoys.caption(rng)
            pieces = [*pieces, caption(rng, words, hull(pieces), artwork.mean_colour)]
        if not panelled:
            return Group(pieces, warp, material)
        panel = sample_panel(backing, warp, hull(pieces), ground, printed, bands)
        return Group(pieces, warp, material, panel)

    def sample_occluders(self, rng: Rng, group: Group, rules: Rules) -> list[Group]:
        """What lies in front of `group`. It never hides the `detail` of the group's `rules`."""
        objects, rect = self._recipe.objects, group.pieces[0].rect
        if self._backdrop.is_page or not objects.occlusion:
            return []
        occluders = []
        if rng.happens(objects.occlusion):
            occluders.append(self._small_occluder(rng, group.warp.bounds(rect)))
        elif rng.happens(objects.covered) and self._backdrop.allowed is None:
            piece = cover(rng.branch(), rect, self._backdrop.pixels)
            occluders.append(Group([piece], Warp(group.warp.matrix), Material(UNCHANGED)))
        if occluders and rules.detail:
            hidden = np.array(occluders[0].warp.bounds(occluders[0].pieces[0].rect))
            details = [group.warp.bounds(part_of(p.rect, rules.detail)) for p in group.pieces]
            if intersection(np.array(details), hidden).any():
                return []
        return occluders

    def _small_occluder(self, rng: Rng, bounds: Box) -> Group:
        """A decoy that is smaller than a frame box, somewhere in front of it."""
        left, top, right, bottom = bounds
        size = max(4, math.sqrt((right - left) * (bottom - top)) * rng.uniform(0.3, 0.7))
        artwork = self._decoys.pick(rng)
        warp = sample_warp(rng, self._recipe.geometry, size)
        warp = warp.moved(rng.uniform(left, right), rng.uniform(top, bottom))
        material = sample_material(rng, self._recipe, artwork, 1, rng.colour(), size)
        return Group([centred(artwork)], warp, material)
