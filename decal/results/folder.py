"""The folder that predict or evaluate writes, and the COCO file in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from decal.data.dataset import Dataset, Sample
from decal.data.formats import coco
from decal.imaging.images import IMAGE_SUFFIXES
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, next_folder
from decal.utils.manifest import Manifest, replacing

PREDICTIONS = "predictions.json"
METRICS, REPORT, TABLE = "metrics.json", "report.html", "detections.csv"
RESULTS_MARK = ".results"
"""A folder with this file holds drawn pictures, which are no input for a later prediction."""


@contextmanager
def result_folder(
    out: PathLike | None, model: Path, prefix: str, inputs: list[Path]
) -> Iterator[Manifest]:
    """Hold `out`, cleared of earlier results, or else a new folder inside the model's."""
    home = model if model.is_dir() else model.parent
    folder = next_folder(home, prefix) if out is None else Path(out).expanduser()
    if folder.resolve() in {parent.resolve() for parent in {path.parent for path in inputs}}:
        raise DecalError(f"--out '{out}' holds input images. Give a separate folder.")
    drawn = IMAGE_SUFFIXES | {".mp4"}
    pictures = [path.name for path in folder.glob("[!.]*") if path.suffix.lower() in drawn]
    with replacing(folder, [PREDICTIONS, METRICS, REPORT, TABLE, *pictures]) as manifest:
        (folder / RESULTS_MARK).touch()
        yield manifest


def write_predictions(manifest: Manifest, names: list[str], samples: list[Sample]) -> None:
    located = [replace(sample, path=sample.path.absolute()) for sample in samples]
    manifest.write(PREDICTIONS, coco.encode(Dataset(manifest.root, names, located)))
