"""Separating artwork from a known ground: an alpha matte, and colours with the ground taken out."""

import cv2
import numpy as np

from synth.assets.grounds import Ground, border_of

INK_DISTANCE = 32
"""A pixel this far from the ground, in levels of 0-255, is ink and not noise."""


def matte(rgb: np.ndarray, ground: Ground, *, keep_signs: bool) -> np.ndarray:
    """Make the ground transparent, also where it shows through holes.

    Args:
        rgb: uint8 (height, width, 3).
        ground: What lies behind the artwork.
        keep_signs: Ink that frames a rectangle is a sign, and everything inside it stays.

    Returns:
        Straight uint8 RGBA of the same size.
    """
    distance = ground.distance(rgb)
    border = border_of(distance)
    bare = border[border < INK_DISTANCE]
    noise = float(np.percentile(bare, 30)) if len(bare) else 0.0
    left, top, width, height = cv2.boundingRect((distance > 3 + 2 * noise).view(np.uint8))
    window = np.s_[max(0, top - 8) : top + height + 8, max(0, left - 8) : left + width + 8]
    pixels, behind, distance = rgb[window], ground.pixels[window], distance[window]

    ink = distance > max(INK_DISTANCE, 4 * noise)
    luma = cv2.absdiff(*(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (pixels, behind)))
    if ground.cell:
        pale = _camouflaged(distance, luma, behind, ground.cell)
    else:
        # JPEG smears colour much further than brightness, so pale areas are found by brightness.
        tint, floor = cv2.medianBlur(luma, 5), 3 + noise
        pale = _enclosed(ink, tint > floor, share=0.5) | _pale_shapes(ink, tint, floor)
    solid = ink | pale
    # Noise leaves pinholes in a grey that is barely ink. They lie in wide areas of that grey.
    faint = (luma > 12 + noise) & (luma < 3 * INK_DISTANCE)
    grey = _morph(cv2.medianBlur(faint.view(np.uint8), 5).view(bool) | pale, cv2.MORPH_OPEN, 5)
    solid |= _morph(solid, cv2.MORPH_CLOSE, 7) & _morph(grey, cv2.MORPH_DILATE, 7)
    alpha = _edge_alpha(distance, solid)
    if ground.cell:
        alpha[pale] = 1
    if keep_signs:
        _fill_frame(alpha)

    rgba = np.zeros((*rgb.shape[:2], 4), np.uint8)
    rgba[window] = np.dstack([pixels, np.rint(alpha * 255).astype(np.uint8)])
    edge = (alpha > 0) & (alpha < 1)
    under = behind[edge].astype(np.float32)
    unmixed = under + (pixels[edge] - under) / np.maximum(alpha[edge], 0.05)[:, None]
    rgba[window][edge, :3] = unmixed.clip(0, 255).round()
    return rgba


def _morph(mask: np.ndarray, operation: int, side: int) -> np.ndarray:
    square = np.ones((side | 1, side | 1), np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), operation, square).view(bool)


def _edge_alpha(distance: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Opaque within `solid`. At its edge, a pixel's share of the strongest ink nearby."""
    strongest = cv2.dilate(distance, np.ones((5, 5), np.uint8)).astype(np.float32)
    alpha = distance / np.maximum(strongest, 1) * _morph(solid, cv2.MORPH_DILATE, 3)
    alpha[_morph(solid, cv2.MORPH_ERODE, 5)] = 1
    return ((alpha - 0.1) / 0.8).clip(0, 1)  # Clears JPEG's ringing.


def _share_by_label(
    labels: np.ndarray, count: int, among: np.ndarray, of: np.ndarray
) -> np.ndarray:
    """For each label, the share of its pixels in the mask `among` that are in the mask `of`."""
    total = np.bincount(labels[among], minlength=count)
    return np.bincount(labels[among & of], minlength=count) / np.maximum(total, 8)


def _enclosed(ink: np.ndarray, tinted: np.ndarray, share: float) -> np.ndarray:
    """The areas that ink surrounds and of which `share` is tinted, like a badge's silver."""
    count, labels = cv2.connectedComponents((~ink).view(np.uint8), connectivity=4)
    clear_of_ink = ~_morph(ink, cv2.MORPH_DILATE, 7)
    filled = _share_by_label(labels, count, clear_of_ink, tinted) > share
    filled[border_of(labels)] = False
    return filled[labels]


def _pale_shapes(ink: np.ndarray, tint: np.ndarray, floor: float) -> np.ndarray:
    """Wide pale areas that end in an edge. Shadows and glows fade out instead."""
    tinted = tint > floor
    wide = _morph(tinted & ~ink, cv2.MORPH_OPEN, 7)
    if not wide.any():
        return wide
    count, labels = cv2.connectedComponents(wide.view(np.uint8))
    rim = wide & _morph(~tinted, cv2.MORPH_DILATE, 3) & ~_morph(ink, cv2.MORPH_DILATE, 7)
    step = cv2.morphologyEx(tint, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    inside = cv2.dilate(tint, np.ones((11, 11), np.uint8))
    is_edge = (step > floor + 1) & (step >= 0.75 * inside)
    sharp = _share_by_label(labels, count, rim, is_edge) > 0.5
    return _morph(sharp[labels], cv2.MORPH_DILATE, 5) & tinted


def _camouflaged(
    distance: np.ndarray, luma: np.ndarray, behind: np.ndarray, cell: int
) -> np.ndarray:
    """White or grey ink on a checkerboard. It matches every other square, so those are filled."""
    contrast = float(np.ptp(np.percentile(behind[::3, ::3, 0], [15, 85])))
    strong = distance > contrast + 16
    differs = luma > max(0.4 * contrast, 4)
    squares = _morph(differs & ~_morph(strong, cv2.MORPH_DILATE, 9), cv2.MORPH_OPEN, 3)
    return _morph(squares, cv2.MORPH_CLOSE, cell + 4) | _enclosed(strong, differs, share=0.25)


def _fill_frame(alpha: np.ndarray) -> None:
    ink = (alpha >= 0.5).view(np.uint8)
    if outlines := cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        frame = max(outlines, key=cv2.contourArea)
        _, _, width, height = cv2.boundingRect(ink)
        if cv2.contourArea(frame) > 0.95 * width * height:
            cv2.drawContours(alpha, [frame], 0, 1, cv2.FILLED)
