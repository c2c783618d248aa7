"""Writes `index.html`, with its style, scripts and content inside it."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from decal.results.coco_file import encode_coco
from decal.results.folder import PREDICTIONS
from decal.results.page.content import page_content
from decal.results.page.saved_review import saved_review
from decal.results.page.thumbnails import ASSETS
from decal.results.tables import Findings
from decal.utils.errors import DecalError
from decal.utils.manifest import digest_of

INDEX = "index.html"
REVIEW_SCRIPTS = (
    *("elements.js", "judgements.js", "precision.js"),
    *("viewer.js", "picker.js", "review.js"),
)
_CONTENT_TAG = '<script id="content" type="application/json">'


def static_text(*names: str) -> str:
    """Files of `static/`, joined. A page on the disk may not import modules."""
    folder = Path(__file__).with_name("static")
    return "\n".join((folder / name).read_text("utf-8") for name in names)


def write_page(findings: Findings) -> None:
    """Write the page. `predictions.json` must have been written."""
    output = findings.output
    predictions = output.find(PREDICTIONS)
    assert predictions is not None
    version = digest_of(predictions)

    # A page on the disk can't fetch a file, but can run one. It does so only to save a review.
    call = f'receivePredictions("{version}", '.encode()
    output.write(f"{ASSETS}/predictions.js", chain([call], encode_coco(findings), [b");\n"]))

    content = page_content(findings)
    content |= {"version": version, "review": saved_review(output.root, content)}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string(static_text("index.html")).render(
        content=content,
        style=static_text("base.css", "review.css", "summary.css"),
        script=static_text(*REVIEW_SCRIPTS, "summary.js", "page.js"),
    )
    output.write(INDEX, page.encode(errors="replace"))


def read_content(folder: Path) -> dict[str, Any]:
    """What `write_page` put in the page of a results folder."""
    page = folder / INDEX
    text = page.read_text("utf-8") if page.is_file() else ""
    if _CONTENT_TAG not in text or not (folder / PREDICTIONS).is_file():
        raise DecalError(f"'{folder}' holds no results to review. Search with 'decal predict'.")
    return json.loads(text.partition(_CONTENT_TAG)[2].partition("</script>")[0])
