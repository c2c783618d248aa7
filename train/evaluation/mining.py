"""Hard negative mining: a model's mistakes on photos without its marks become training material.

A suspect place is saved once, as a cutting and its patch, and is painted out of every other file.
So deleting a cutting that shows a real mark leaves nothing of it to train on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from decal.data.dataset import Dataset, Sample
from decal.data.formats import coco
from decal.data.mined import CUTTINGS, PATCHES
from decal.imaging.boxes import share_inside, sides_wh
from decal.imaging.images import (
    IMAGE_SUFFIXES,
    encode_jpeg,
    encode_png,
    open_image,
    resize,
    scaled_size_wh,
    shrink_to,
    window_around,
)
from decal.inference.detections import Detections
from decal.inference.detector import Detector
from decal.inference.inputs import input_files
from decal.results.prediction import UNREAD_EXIT_CODE
from decal.utils.console import plural, progress, say, warn
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, as_paths
from decal.utils.outputs import Output, output_folder, written_by

BACKGROUNDS, HELD_BACK = "backgrounds", "held_back"
LOWEST_SCORE = 0.1
_PER_PHOTO = 6
_PATCH_SIDE, _CUTTING_SIDE, _BACKGROUND_SIDE = 150, 256, 1600
_SAME_PLACE = 0.2
"""Two detections are of one thing if this share of either lies inside the other."""


@dataclass
class Mined:
    """What one run of mining did.

    Attributes:
        folder: Where it wrote.
        searched: How many photos it could read.
        negatives: The patches that it saved, with paths relative to `folder`.
        held_back: The photos that seem to show a real mark, and so gave nothing.
        unread: The files that it couldn't read.
    """

    folder: Path
    searched: int = 0
    negatives: list[Sample] = field(default_factory=list)
    held_back: list[Path] = field(default_factory=list)
    unread: list[Path] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """What the command exits with, as `decal predict` does."""
        return UNREAD_EXIT_CODE if self.unread else 0


def mine_false_alarms(
    photos: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike = "mined",
    *,
    threshold: float = LOWEST_SCORE,
    max_score: float | None = None,
    device: str = "auto",
) -> Path:
    """Save what the model takes for its marks in photos that show none, and return `out`.

    `out/decoys` and `out/backgrounds` are for `generate_dataset`. `out` itself is a data set of
    negatives, for `finetune_detector`.

    Args:
        photos: Images, or folders of them.
        model: A model's folder or ONNX file, by default the newest in `runs/`.
        out: The folder to write.
        threshold: The lowest score to collect, from 0 to 1.
        max_score: A photo with a higher score is taken to show a real mark, and is held back.
            By default it is the model's threshold. 1 holds nothing back.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Example:
        `finetune_detector(["generated", mine_false_alarms("street_photos")], weights="runs/001")`
    """
    return mine(photos, model, out, threshold=threshold, max_score=max_score, device=device).folder


def mine(
    photos: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike = "mined",
    *,
    threshold: float = LOWEST_SCORE,
    max_score: float | None = None,
    device: str = "auto",
) -> Mined:
    """Do what `mine_false_alarms` does, with its arguments, and tell what became of each photo."""
    named = as_paths(photos)
    files = _photos_in(named)
    detector = Detector.load(model, device)
    threshold = detector.checked_threshold(threshold)
    max_score = detector.threshold if max_score is None else max_score
    check_number("--max-score", max_score, 0, 1)

    with output_folder(out, "mine", named, reads=[*files, detector.folder]) as output:
        mined = Mined(output.root)
        for number, path in enumerate(progress(files, unit="photo")):
            try:
                image = open_image(path)
            except DecalError as error:
                warn(f"{error} It is left out.")
                mined.unread.append(path)
                continue
            mined.searched += 1
            search = detector.search(image, masks_from=None)
            found = search.detections(min(threshold, max_score, LOWEST_SCORE))
            if len(sure := found[found.scores > max_score]):
                mined.held_back.append(path)
                output.write(f"{HELD_BACK}/{number:05d}.jpg", encode_jpeg(sure.draw()))
            else:
                mined.negatives += _save_photo(output, f"{number:05d}", found, threshold)
        if not mined.searched:
            raise DecalError(f"No photo could be read, of {plural(len(files), 'file')}.")
        if mined.negatives:
            for name, content in coco.write(Dataset(output.root, detector.names, mined.negatives)):
                output.write(name, content)
    _say_summary(mined, max_score)
    return mined


def _photos_in(named: list[PathLike]) -> list[Path]:
    """Each image once, less the files that an earlier run left among them."""
    files = dict.fromkeys(path for one in named for path in input_files(one, IMAGE_SUFFIXES))
    if photos := [path for path in files if written_by(path) != "mine"]:
        return photos
    raise DecalError("Give at least one photo, other than those that mining itself has written.")


def _save_photo(output: Output, stem: str, found: Detections, threshold: float) -> list[Sample]:
    """Write one photo's cuttings, patches and background, and return the patches."""
    boxes = _distinct(found.boxes_xyxy[found.scores >= threshold])
    if not boxes:
        return []
    cleared = found.image.copy()
    for box in found.boxes_xyxy:
        region = _region(box, 0.1)
        cleared[region] = cv2.mean(found.image[region])[:3]
    output.write(f"{BACKGROUNDS}/{stem}.jpg", encode_jpeg(shrink_to(cleared, _BACKGROUND_SIDE)))
    patches = []
    for rank, box in enumerate(boxes):
        alone, region = cleared.copy(), _region(box, 0.2)
        alone[region] = found.image[region]
        for other in found.boxes_xyxy[~_share_place(box, found.boxes_xyxy)]:
            alone[_region(other, 0)] = cleared[_region(other, 0)]
        output.write(f"{CUTTINGS}/{stem}-{rank}.png", encode_png(_faded(alone[region])))
        patch, corner = window_around(alone, box.tolist(), 1.6)
        scale = _PATCH_SIDE / max(patch.shape[:2])
        patch = resize(patch, scaled_size_wh(patch, scale))
        decoy = tuple((box - corner * 2) * scale)
        name = f"{PATCHES}/{stem}-{rank}.jpg"
        output.write(name, encode_jpeg(patch))
        patches.append(Sample(Path(name), (patch.shape[1], len(patch)), decoys_xyxy=[decoy]))
    return patches


def _distinct(boxes_xyxy: np.ndarray) -> list[np.ndarray]:
    """The first few boxes, less each that shares its place with an earlier one."""
    kept: list[np.ndarray] = []
    for box in boxes_xyxy:
        if len(kept) < _PER_PHOTO and not _share_place(box, np.reshape(kept, (-1, 4))).any():
            kept.append(box)
    return kept


def _share_place(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Boolean (others,): which of them are detections of the same thing as `box`."""
    return np.maximum(share_inside(box, others), share_inside(others, box)) >= _SAME_PLACE


def _region(box: np.ndarray, margin: float) -> tuple[slice, slice]:
    """The rows and columns of a box, grown by `margin` of its short side."""
    reach = margin * sides_wh(box).min() + 2
    left, top, right, bottom = (box + [-reach, -reach, reach, reach]).clip(0).astype(int)
    return slice(top, bottom), slice(left, right)


def _faded(pixels: np.ndarray) -> np.ndarray:
    """RGB as RGBA that fades out at its edges."""
    part = np.ascontiguousarray(shrink_to(pixels, _CUTTING_SIDE))
    ramps = [np.minimum(np.arange(n), np.arange(n)[::-1]) + 1 for n in part.shape[:2]]
    alpha = np.minimum.outer(*ramps) / (0.12 * min(part.shape[:2]) + 1)
    return cv2.merge([part, (alpha.clip(0, 1) * 255).astype(np.uint8)])


def _say_summary(mined: Mined, max_score: float) -> None:
    root, searched = mined.folder, plural(mined.searched, "photo")
    if mined.held_back:
        say(
            f"Held back {plural(len(mined.held_back), 'photo')} with a score over {max_score}, "
            f"which may be a real mark, such as '{mined.held_back[0]}'. Look in "
            f"'{root / HELD_BACK}': if none is real, run again with --max-score 1."
        )
    if mined.negatives:
        say(
            f"Delete any real mark from '{root / CUTTINGS}'. Then generate with "
            f"--decoys {root / CUTTINGS}, and train with a second --data {root}."
        )
        ending = f"Saved {plural(len(mined.negatives), 'false alarm')} from {searched}."
    elif mined.held_back or mined.unread:
        ending = f"Saved nothing from {searched}."
    else:
        ending = f"No false alarms in {searched}, so there is nothing to save."
    if mined.unread:
        ending += f" {plural(len(mined.unread), 'file')} could not be read."
    say(ending)
