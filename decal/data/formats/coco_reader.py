"""Reads COCO files, as COCO itself, labelling tools and Decal's own commands write them."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.paths import root_of
from decal.data.reading.checks import check_size
from decal.data.reading.label_files import blaming, read_json
from decal.data.reading.locate import ImageFinder
from decal.data.reading.shapes import NO_BOX, as_points, extent, trace_runs, turned_box
from decal.data.searched_files import locate_searched
from decal.data.splits import split_named_in
from decal.imaging.boxes import Box
from decal.imaging.images import image_size_wh
from decal.imaging.polygons import run_lengths
from decal.utils.errors import DecalError

DESCRIPTION = "Made with Decal"
RESULT_FILES = ("review.json", "predictions.json")
_MOST_UNCHECKED_PIXELS = 4_000_000
_TABLE, _METRICS = "detections.csv", "metrics.json"


def read(path: Path, split: str | None = None, top: Path | None = None) -> Dataset:
    """Read one COCO file.

    Args:
        path: The file.
        split: Its split, which tells its images from other splits' of the same name.
        top: The data set's folder, where the file may lie in a subfolder.
    """
    coco = read_json(path, _compact)
    if not isinstance(coco, dict) or not {"images", "categories"} <= set(coco):
        raise DecalError(f"'{path}' is not COCO: expected 'images' and 'categories' in it.")
    info = coco["info"] if isinstance(coco.get("info"), dict) else {}
    where = "its categories"
    with blaming(f"'{path}'"):
        try:
            records = coco.get("annotations") or []
            predicted = _is_predicted(path, info, records)
            name_of = _class_names(coco["categories"], {_id(r.get("category_id")) for r in records})
            names = list(dict.fromkeys(name_of.values()))
            class_index = {key: names.index(name) for key, name in name_of.items()}
            samples: dict[str, Sample] = {}
            where = "its images"
            for image in coco["images"]:
                where = f"image {image.get('id')}"
                if _id(image["id"]) in samples:
                    raise DecalError(f"'{path}' has two images with the id {image['id']}.")
                samples[_id(image["id"])] = _read_image(image)
            where = "its images"
            if predicted and any(sample.fingerprint for sample in samples.values()):
                locate_searched(path, coco["images"], list(samples.values()))
            else:
                written = [image["file_name"] for image in coco["images"]]
                located = _finder(path, split, top, written, predicted).find_all(written)
                for sample, image_path in zip(samples.values(), located, strict=True):
                    sample.path = image_path
            for record in records:
                where = f"annotation {record.get('id')}"
                for key, known in (("image_id", samples), ("category_id", class_index)):
                    if _id(record[key]) not in known:
                        raise DecalError(
                            f"'{path}', {where}: {key} {record[key]} is not in the file."
                        )
                sample = samples[_id(record["image_id"])]
                _check_mask_fits(record, sample)
                index = class_index[_id(record["category_id"])]
                sample.annotations.append(read_annotation(record, index))
        except KeyError as error:
            raise DecalError(f"'{path}' is not valid COCO: no {error} in {where}.") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise DecalError(f"'{path}' is not valid COCO, in {where}: {error}.") from None
        threshold = _threshold(path, info) if predicted else None
    synthetic = info.get("synthetic") is True
    return Dataset(
        path, names, list(samples.values()), synthetic, predicted=predicted, threshold=threshold
    )


def _id(value: object) -> str:
    """Ids that went through a table may be 7, 7.0 or "7"."""
    return str(value).strip().removesuffix(".0")


def _number(record: dict[str, Any], key: str) -> float | None:
    if record.get(key) in (None, ""):
        return None
    if not math.isfinite(number := float(record[key])):
        raise ValueError(f"its {key} is {number}")
    return number


def _read_image(image: dict[str, Any]) -> Sample:
    if not isinstance(image["file_name"], str):
        raise ValueError("its file_name is not text")
    size_wh = int(_number(image, "width") or 0), int(_number(image, "height") or 0)
    check_size(size_wh)
    page = int(_number(image, "page") or 0) or None
    stated = image["fingerprint"] if isinstance(image.get("fingerprint"), str) else None
    decoys = [_read_box(box, "decoy") for box in image.get("decoys") or ()]
    time = _number(image, "time")
    return Sample(Path(), size_wh, page=page, time=time, fingerprint=stated, decoys_xyxy=decoys)


def _read_box(xywh: object, what: str) -> Box:
    if not isinstance(xywh, list) or len(xywh) != 4:
        raise ValueError(f"its {what} is not a list of four numbers")
    left, top, across, down = map(float, xywh)
    return left, top, left + across, top + down


def _finder(
    path: Path, split: str | None, top: Path | None, written: list[str], predicted: bool
) -> ImageFinder:
    """`annotations/instances_train2017.json` has its images in `train2017/`."""
    if predicted and any(path.with_name(name).exists() for name in (_TABLE, _METRICS)):
        return _results_finder(path, written)
    root, subset = root_of(path), path.stem.removeprefix("instances_")
    own = [place for place in (root / subset, root / "images" / subset) if place.is_dir()]
    folders = [*own, path.parent] if subset != path.stem else [path.parent, *own]
    return ImageFinder(*folders, root, top or root, split=split or split_named_in(path.name))


def _results_finder(path: Path, written: list[str]) -> ImageFinder:
    """A folder of results holds drawn copies under the photos' names, which must not be taken."""
    if all(name.startswith("..") for name in written):
        return ImageFinder(path.parent, search=False)
    return ImageFinder(*path.absolute().parent.parents, search=False)


def _is_predicted(path: Path, info: dict[str, Any], records: list[dict[str, Any]]) -> bool:
    if "predictions" in info:
        return info["predictions"] is True
    # The first release didn't mark its predictions, but scored each.
    if info.get("description") != DESCRIPTION:
        return False
    if not records:
        return path.name in RESULT_FILES
    return all("score" in record for record in records)


def _threshold(path: Path, info: dict[str, Any]) -> float | None:
    """The first release kept it only in evaluate's metrics. Predict stored nothing below it."""
    if (threshold := _number(info, "threshold")) is not None:
        return threshold
    if path.with_name(_METRICS).is_file():
        with suppress(DecalError, ValueError, TypeError, AttributeError):
            return _number(read_json(path.with_name(_METRICS)), "threshold")
    return 0.0 if path.with_name(_TABLE).is_file() else None


def _class_names(categories: list[dict[str, Any]], used: set[str]) -> dict[str, str]:
    """Each id's name, less the unused dummy that some tools add as a parent or a background."""
    name_of: dict[str, str] = {}
    parents = {category.get("supercategory") for category in categories}
    for category in categories:
        key, name = _id(category["id"]), category["name"]
        if not isinstance(name, str | int | float) or not (name := str(name).strip()):
            raise ValueError(f"category {key} has no name")
        is_parent = name in parents and category.get("supercategory") == "none"
        is_dummy = is_parent or name.strip("_").lower() == "background"
        if (key in used or not is_dummy) and name_of.setdefault(key, name) != name:
            raise ValueError(f"the id {key} stands for both {name_of[key]} and {name}")
    return name_of


def _compact(record: dict[str, Any]) -> dict[str, Any]:
    """Turn polygons into arrays while parsing: as lists they take eight times the memory."""
    rings = record.get("segmentation")
    if isinstance(rings, list):
        with suppress(ValueError, TypeError):  # It is refused later, with its annotation's id.
            record["segmentation"] = _polygons(rings)
    return record


def _polygons(rings: list[Any]) -> list[np.ndarray]:
    if rings and isinstance(rings[0], np.ndarray):
        return rings
    if rings and isinstance(rings[0], int | float):
        rings = [rings]
    return [points for points in map(as_points, rings) if len(points) >= 3]


def _check_mask_fits(record: dict[str, Any], sample: Sample) -> None:
    """Compare a run-length mask with the image itself, before any of it is decoded."""
    if not isinstance(shape := record.get("segmentation"), dict) or not shape:
        return
    is_photo = sample.page is None and sample.time is None and sample.path.is_file()
    size_wh = image_size_wh(sample.path) if is_photo else sample.size_wh
    height, width = map(int, shape["size"])
    if (width, height) != size_wh and min(size_wh) > 0:
        raise ValueError("its mask is {}x{}, but its image {}x{}".format(width, height, *size_wh))
    if width * height > _MOST_UNCHECKED_PIXELS and not sample.path.is_file():
        raise ValueError(f"the image of its mask, '{sample.path}', is missing")


def read_annotation(record: dict[str, Any], class_index: int) -> Annotation:
    """One entry of a COCO file's `annotations`, as an object of the class `class_index`."""
    shape = record.get("segmentation") or []
    if isinstance(shape, dict):
        height, width = map(int, shape["size"])
        polygons = trace_runs(run_lengths(shape["counts"]), (width, height), by_rows=False)
    else:
        polygons = _polygons(shape)
    box = NO_BOX
    if record.get("bbox") or ("bbox" not in record and "segmentation" not in record):
        box = _read_box(record["bbox"], "bbox")
    if polygons and box == NO_BOX:
        box = extent(np.concatenate(polygons))
    elif not polygons and isinstance(attributes := record.get("attributes"), dict):
        box = turned_box(box, _number(attributes, "rotation") or 0)  # As CVAT writes it.
    review = str(record.get("review") or "").strip().lower() or None
    if review not in ("accepted", "rejected", None):
        raise ValueError(f"its review is '{review}', not 'accepted' or 'rejected'")
    crowd = bool(_number(record, "iscrowd"))
    area, score = _number(record, "area"), _number(record, "score")
    guess = record.get("predicted_category_id")
    renamed = guess is not None and _id(guess) != _id(record.get("category_id"))
    return Annotation(class_index, box, polygons, area, crowd, score, review, renamed)  # type: ignore[arg-type]
