"""The files of a generated data set, and which of them an earlier run has already made.

Images are made in batches. A batch is done once its labels are in `.decal/`, and
`annotations.json` appears only when every batch is.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from decal.data.dataset import Sample
from decal.data.formats import coco
from decal.imaging.images import encode_jpeg, encode_png
from decal.utils.outputs import Output
from decal.utils.outputs.staging import Writer
from synth.rendering.compositing import Frame

FORMAT_VERSION = 1
"""Of the data set. Recipes have their own."""
ANNOTATIONS, PREVIEW, RECIPE, PRIVATE = "annotations.json", "preview.jpg", "recipe.toml", ".decal"
_BATCH = 20


def batches(limit: int) -> list[range]:
    """The indices of each batch of a data set of `limit` images."""
    return [range(start, min(start + _BATCH, limit)) for start in range(0, limit, _BATCH)]


def image_name(index: int) -> str:
    return f"images/{index:06d}.jpg"


def mask_name(index: int) -> str:
    return f"masks/{index:06d}.png"


def _labels_name(batch: range) -> str:
    return f"{PRIVATE}/labels-{batch.start}-{batch.stop}.json"


def _batch_names(batch: range) -> list[str]:
    return [_labels_name(batch), *map(image_name, batch), *map(mask_name, batch)]


def file_names(limit: int) -> Iterator[str]:
    """Every file of a data set of `limit` images."""
    yield from (ANNOTATIONS, PREVIEW, RECIPE)
    for batch in batches(limit):
        yield from _batch_names(batch)


def reuse_batches(output: Output, limit: int) -> list[range]:
    """Keep each batch that an earlier run of the same job finished. Return the others."""
    todo = []
    for batch in batches(limit):
        names = _batch_names(batch)
        if all(map(output.find, names)):
            for name in names:
                output.reuse(name)
        else:
            todo.append(batch)
    return todo


def write_frames(writer: Writer, indices: range, frames: list[Frame]) -> list[bytes]:
    """Write images and masks. Return the labels, encoded for `finish_batch`."""
    numbered = list(zip(indices, frames, strict=True))
    files = {image_name(i): encode_jpeg(frame.image) for i, frame in numbered}
    files |= {mask_name(i): encode_png(frame.instances) for i, frame in numbered}
    for name, content in files.items():
        writer.write(name, content)
    return [_encode_labels(i, frame) for i, frame in numbered]


def _encode_labels(index: int, frame: Frame) -> bytes:
    annotations = [coco.annotation_record(one, index + 1) for one in frame.annotations]
    labels = {"annotations": annotations, "decoys": frame.decoys_xyxy}
    return orjson.dumps(labels, option=orjson.OPT_SERIALIZE_NUMPY)


def finish_batch(writer: Writer, batch: range, labels: list[bytes]) -> None:
    """Write the batch's labels, one image a line, which marks it as done."""
    writer.write(_labels_name(batch), b"\n".join(labels))


def locate(output: Output, name: str) -> Path:
    """Where a file of the new data set lies now: newly written, or reused in its place."""
    written = output.work / name
    return written if written.exists() else output.root / name


def records(output: Output, limit: int) -> Iterator[dict[str, Any]]:
    """Each annotation, as a COCO record without its id."""
    for labels in _labels(output, limit):
        yield from labels["annotations"]


def images(output: Output, limit: int, size_wh: tuple[int, int]) -> Iterator[Sample]:
    """Each image with its decoys, but not its annotations."""
    for index, labels in enumerate(_labels(output, limit)):
        yield Sample(Path(image_name(index)), size_wh, decoys_xyxy=labels["decoys"])


def _labels(output: Output, limit: int) -> Iterator[dict[str, Any]]:
    for batch in batches(limit):
        lines = locate(output, _labels_name(batch)).read_bytes().splitlines()
        yield from map(orjson.loads, lines)
