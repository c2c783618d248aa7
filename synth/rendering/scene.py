"""A planned scene: everything that rendering needs, with every random choice already made."""

from dataclasses import dataclass

import numpy as np

from decal.imaging.boxes import Box
from decal.imaging.camera import CameraParams
from synth.assets.artwork import Artwork
from synth.rendering.material import Material
from synth.rendering.redrawing import Redrawing
from synth.rendering.warp import Warp


@dataclass
class Backdrop:
    """The uint8 RGB picture behind a scene."""

    pixels: np.ndarray
    allowed: np.ndarray | None = None
    """Boolean (height, width): where objects may lie. None allows everywhere."""
    is_page: bool = False


@dataclass(frozen=True)
class Piece:
    """Artwork on a rectangle of its group's plane. Only an object has a class."""

    artwork: Artwork
    rect: Box
    class_index: int | None = None
    redrawing: Redrawing | None = None
    is_decoy: bool = False
    """Whether it is shown as a mark would be, unlike a caption or a cover."""


@dataclass(frozen=True)
class Bands:
    """A grille's bars, or the reflections in glossy paint."""

    profile: np.ndarray
    """uint8 (steps,): the bands' opacity across one period."""
    period: float
    """In frame pixels."""
    angles: tuple[float, ...]
    """The direction across each set of bands, in radians. Two sets make a mesh."""
    colour: np.ndarray


@dataclass(frozen=True)
class Panel:
    """The plain cloth, paint or plate behind a mark."""

    outline_xy: np.ndarray
    colour: np.ndarray
    rim_colour: np.ndarray | None
    feather: float
    grain: float
    shading: float
    """How much of the background's own light and shade shows through."""
    seed: int
    bands: Bands | None = None
    rim_width: int = 2


@dataclass(frozen=True)
class Group:
    """Pieces that share a plane and a material: a mark and its caption, or a row of glyphs."""

    pieces: list[Piece]
    warp: Warp
    material: Material
    panel: Panel | None = None


@dataclass(frozen=True)
class Scene:
    backdrop: Backdrop
    groups: list[Group]
    """From back to front. Every panel lies behind every piece."""
    camera: CameraParams
