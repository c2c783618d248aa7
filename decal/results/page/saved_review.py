"""The `review.json` that lies in a results folder: read for the page, and written by the widget."""

import json
from pathlib import Path
from typing import Any

from decal.data.reading.label_files import read_json
from decal.utils.console import warn
from decal.utils.errors import DecalError

REVIEW = "review.json"


def saved_review(folder: Path, content: dict[str, Any]) -> dict[str, Any] | None:
    """The folder's review, if it has one, cut down to its judged annotations.

    Args:
        folder: The results folder.
        content: From `page_content`. Files get the names that they have there, so that a page that
            is handed over shows no local path.
    """
    path, names = folder / REVIEW, {source["name"] for source in content["sources"]}
    if not path.is_file():
        return None
    try:
        coco = read_json(path)
        judged = [one | {"segmentation": []} for one in coco["annotations"] if one.get("review")]
        used = {one["image_id"] for one in judged}
        images = [
            {key: image.get(key) for key in ("id", "fingerprint", "page", "time")}
            | {"file_name": next((one for one in _tails(image["file_name"]) if one in names), "")}
            for image in coco["images"]
            if image["id"] in used
        ]
        return {"categories": coco["categories"], "images": images, "annotations": judged}
    except (DecalError, KeyError, TypeError, AttributeError):
        warn(f"'{path}' is not a review, so its judgements aren't shown.")
        return None


def _tails(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[first:]) for first in range(len(steps))]


def encode_review(predictions: bytes, changes: dict[str, dict[str, Any]]) -> str:
    """`review.json`, from `predictions.json` and the fields to set on annotations, by their id."""
    coco = json.loads(predictions)
    for annotation in coco["annotations"]:
        annotation.update(changes.get(str(annotation["id"]), {}))
    return json.dumps(coco)
