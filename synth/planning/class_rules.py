"""What may be done to each class's artwork, so that it stays recognisably that class."""

from dataclasses import dataclass, replace
from functools import cache

from decal.imaging.boxes import Box
from synth.assets.artwork import Artwork
from synth.assets.lookalikes import Lookalike, Lookalikes
from synth.planning.appearance.redrawing import safe_probabilities
from synth.recipe import Geometry, Recipe, Redraw

_RELATED = 0.3
"""Redrawing is tried against classes that correlate this well, though they don't look alike yet."""


@dataclass(frozen=True)
class Rules:
    """The recipe's settings, as they apply to one piece of artwork."""

    geometry: Geometry
    recolour: float
    redraw: Redraw
    border: float
    lookalikes: tuple[Lookalike, ...] = ()
    detail: Box | None = None
    """The small part that tells it from a look-alike, in shares of its width and height."""

    def allows(self, other: "Rules") -> bool:
        """Whether these rules forbid none of the poses and colours that `other` can give."""
        own, theirs = self.geometry, other.geometry
        return bool(
            own.rotation >= theirs.rotation
            and (own.mirror or not theirs.mirror)
            and (own.any_angle or not theirs.any_angle)
            and (self.recolour or not other.recolour)
        )


class ClassRules:
    """Works out each artwork's `Rules` when they are first needed.

    Args:
        recipe: The settings for all classes, and for single ones.
        classes: Each class's variants, by name.
    """

    def __init__(self, recipe: Recipe, classes: dict[str, list[Artwork]]) -> None:
        self._recipe = recipe
        self._names = list(classes)
        self._lookalikes = Lookalikes(list(classes.values()))
        self._for_class = cache(self._class_rules)
        self._for_kind = cache(self._kind_rules)
        self.spared = self._lookalikes.spared
        # Glyphs that look alike, as o and O do, still come in any colour.
        if recipe.objects.row[1] > 1:
            self.spared["recolour"] = set()
        # Where a class is a figure in a frame, a border could make that class of something else.
        self._border = recipe.surface.border
        artworks = (artwork for variants in classes.values() for artwork in variants)
        if self._border and any(not one.is_plate and one.anatomy.inner for one in artworks):
            self._border = 0
        keeps_colours = any(own.recolour == 0 for own in recipe.classes.values())
        self.colour_matters = bool(
            keeps_colours or self.spared["recolour"] or not recipe.colour.recolour
        )

    def of(self, artwork: Artwork, class_index: int | None) -> Rules:
        """The rules for a class's variant, or for a decoy if `class_index` is None."""
        if class_index is None:
            return self._for_kind(None, *self._kind(artwork))
        return self._for_class(artwork, class_index)

    def _kind(self, artwork: Artwork) -> tuple[bool, bool]:
        """Whether it is a word or a badge, and whether it has no upright, if that can matter."""
        if not (self._recipe.geometry.mirror or self._recipe.geometry.any_angle):
            return False, False
        return artwork.is_plate or artwork.is_lettered, artwork.is_reversible

    def _class_rules(self, artwork: Artwork, class_index: int) -> Rules:
        general = self._for_kind(class_index, *self._kind(artwork))
        related = [other.artwork for other in self._lookalikes.nearest(artwork, _RELATED)]
        redraw = safe_probabilities(general.redraw, artwork, related)
        alike = self._lookalikes.nearest(artwork) if self._recipe.objects.lookalikes else []
        alike = [other for other in alike if other.artwork.is_plate == artwork.is_plate]
        detail = next((other.detail for other in alike if other.detail), None)
        return replace(general, redraw=redraw, lookalikes=tuple(alike), detail=detail)

    def _kind_rules(self, class_index: int | None, is_text: bool, is_reversible: bool) -> Rules:
        geometry = self._recipe.geometry
        # Words and badges are seldom printed mirrored or upside down; pictures often are.
        share = geometry.lettering if is_text else 1
        settings = {
            "mirror": geometry.mirror * share**2,
            "any_angle": geometry.any_angle * share**0.5,
            "recolour": self._recipe.colour.recolour,
        }
        if is_reversible and geometry.any_angle:
            settings["any_angle"] = max(settings["any_angle"], geometry.reversible)
        if class_index is not None:
            for effect, spared in self.spared.items():
                if class_index in spared:
                    settings[effect] = 0
            if own := self._recipe.classes.get(self._names[class_index]):
                if own.rotation is not None:
                    settings["any_angle"] = 0
                settings.update(own.model_dump(exclude_none=True))
        recolour = settings.pop("recolour")
        return Rules(
            geometry.model_copy(update=settings), recolour, self._recipe.redraw, self._border
        )
