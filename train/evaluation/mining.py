"""`mine_false_alarms`: turn a model's mistakes on photos without targets into training material."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from decal.data.dataset import Dataset, Sample
from decal.data.formats import coco
from decal.imaging.images import (
    encode_jpeg,
    encode_png,
    resize,
    scaled_size_wh,
    shrink_to,
    window_around,
)
from decal.inference.detector import Detector, list_inputs
from decal.utils.console import progress, say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from decal.utils.manifest import replacing

_PER_PHOTO = 6
_PATCH = 150


def mine_false_alarms(
    photos: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike = "mined",
    *,
    threshold: float = 0.1,
    device: str = "auto",
) -> Path:
    """Save whatever the model finds in `photos`, which must show none of its classes.

    `out/decoys` and `out/backgrounds` are for `generate_dataset`. `out` itself is a data set of
    negatives, for `finetune_detector`. The options are those of `python -m train.mine`.
    """
    files, root = list_inputs(photos), Path(out).expanduser()
    if any(path.resolve().is_relative_to(root.resolve()) for path in files):
        raise DecalError(f"--out '{out}' holds the photos themselves. Give a separate folder.")
    detector = Detector.load(model, device)
    made: dict[str, bytes] = {}
    patches: list[Sample] = []
    for number, found in enumerate(
        progress(detector.predict_each(files, threshold), total=len(files))
    ):
        if len(found):
            made[f"backgrounds/{number:05d}.jpg"] = encode_jpeg(shrink_to(found.image, 1600))
        for rank, box in enumerate(found.boxes_xyxy[:_PER_PHOTO].tolist()):
            stem = f"{number:05d}-{rank}"
            made[f"decoys/{stem}.png"] = encode_png(_faded_cutting(found.image, box))
            patch = window_around(found.image, box, 1.6)[0]
            patch = resize(patch, scaled_size_wh(patch, _PATCH / max(patch.shape[:2])))
            patches.append(Sample(Path(f"images/{stem}.jpg"), (patch.shape[1], len(patch))))
            made[patches[-1].path.as_posix()] = encode_jpeg(patch)
    if not patches:
        say(f"No false alarms in {len(files)} photos, so there is nothing to save.")
        return root
    made.update(coco.write(Dataset(root, detector.names, patches)))
    with replacing(root, made) as manifest:
        for name, content in made.items():
            manifest.write(name, content)
    say(
        f"{len(patches)} false alarms from {len(files)} photos in '{out}'. "
        "Check that none is a real mark."
    )
    say(f"Generate with --decoys {root / 'decoys'}, and train with a second --data {root}.")
    return root


def _faded_cutting(image: np.ndarray, box: list[float]) -> np.ndarray:
    """The box and a little around it, as RGBA that fades out at its edges."""
    margin = 0.2 * min(box[2] - box[0], box[3] - box[1]) + 2
    left, top, right, bottom = np.add(box, [-margin, -margin, margin, margin]).clip(0).astype(int)
    part = shrink_to(image[top:bottom, left:right], 256)
    ramps = [np.minimum(np.arange(n), np.arange(n)[::-1]) + 1 for n in part.shape[:2]]
    alpha = np.minimum.outer(*ramps) / (0.12 * min(part.shape[:2]) + 1)
    return cv2.merge([part, (alpha.clip(0, 1) * 255).astype(np.uint8)])
