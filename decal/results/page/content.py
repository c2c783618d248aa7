"""Gathers what the page shows from a search's records, as plain values for its scripts."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from decal.imaging.drawing import class_colour
from decal.inference.detections import TRACK_ID
from decal.results.coco_file import FINGERPRINT, listed_frames
from decal.results.page.artwork import artwork_urls
from decal.results.page.ordering import informative_first, score_band
from decal.results.page.thumbnails import thumbnail_name
from decal.results.records import FileRecord, FrameRecord
from decal.results.tables import Findings
from decal.utils.files import absolute_parts

Entry = dict[str, Any]


def page_content(findings: Findings) -> Entry:
    """All that the page shows. Files are named from the folder that they have in common.

    Returns:
        `sources` has each photo, page and video that was searched. `hits` has each detection of a
        photo or page and each track, in the order for review; its `source` and `class` are indices
        and its `id` is its annotation's. `classes` has the model's, with their totals.
    """
    title, names = _short_names([file.source for file in findings.files])
    sources: dict[tuple[Path, int | None], Entry] = {}
    hits: list[Entry] = []

    def source_index(file: FileRecord, frame: FrameRecord) -> int:
        if (file.source, frame.page) not in sources:
            entry = _source(file, frame) | {"name": names[file.source], "index": len(sources)}
            sources[file.source, frame.page] = entry
        return sources[file.source, frame.page]["index"]

    appearances = {
        file.source: {one[TRACK_ID]: one for one in file.data.get("appearances", [])}
        for file in findings.files
    }
    for file, frame, ids in listed_frames(findings):
        index = source_index(file, frame)
        own = _hits(file, frame, ids, appearances[file.source])
        hits += (hit | {"source": index} for hit in own)
    for file in findings.files:
        if file.kind == "video" and (first := next(findings.records.frames(file), None)):
            source_index(file, first)

    threshold = findings.detector.threshold
    return {
        "title": title,
        "threshold": findings.options.threshold,
        "modelThreshold": threshold,
        "classes": list(_classes(findings, hits, list(sources.values()))),
        "sources": list(sources.values()),
        "hits": informative_first(hits, threshold),
        "searched": len({source for source, _ in sources}),
        "filesWithHit": sum(bool(file.counts) for file in findings.files),
        "problems": [
            {
                "name": names[file.source],
                "status": file.status,
                "problem": file.problem.replace(str(file.source), file.source.name),
            }
            for file in findings.files
            if file.problem
        ],
    }


def _short_names(paths: Sequence[Path]) -> tuple[str, dict[Path, str]]:
    """The name of the one file, or of the files' common folder, and each path from that folder."""
    parts = {path: absolute_parts(path) for path in paths}
    shared = os.path.commonprefix([steps[:-1] for steps in parts.values()])  # noqa: RUF071
    title = paths[0].name if len(paths) == 1 else Path(*shared).name
    return title, {path: "/".join(steps[len(shared) :]) for path, steps in parts.items()}


def _source(file: FileRecord, frame: FrameRecord) -> Entry:
    entry = {"picture": frame.picture, "size": frame.size_wh, "page": frame.page}
    kept = (FINGERPRINT, "seconds", "exposure")
    return entry | {key: file.data[key] for key in kept if key in file.data}


def _hits(
    file: FileRecord, frame: FrameRecord, ids: list[int], appearances: dict[int, Entry]
) -> Iterator[Entry]:
    own_tracks = {row.get(TRACK_ID) for row in frame.rows}
    for row, annotation in enumerate(frame.annotations):
        track = annotation.get(TRACK_ID)
        if track is not None and track not in own_tracks:
            continue
        hit = {
            "id": ids[row],
            "class": annotation["category_id"] - 1,
            "score": annotation["score"],
            "band": score_band(annotation["score"]),
            "box": annotation["bbox"],
            "crop": thumbnail_name(file, frame.page, row if track is None else track),
        }
        if track is not None:
            span = appearances[track]
            hit |= {"time": frame.time, "start": span["start"], "end": span["end"]}
        yield hit


def _classes(findings: Findings, hits: list[Entry], sources: list[Entry]) -> Iterator[Entry]:
    artwork = artwork_urls(findings.detector.folder)
    by_class: dict[int, list[Entry]] = defaultdict(list)
    for hit in hits:
        by_class[hit["class"]].append(hit)
    seconds: dict[str, float] = defaultdict(float)
    for row in (row for source in sources for row in source.get("exposure", [])):
        seconds[row["class"]] += row["seconds"]
    for index, name in enumerate(findings.options.names):
        own = by_class[index]
        best = max(own, key=lambda hit: hit["score"], default=None)
        yield {
            "index": index,
            "name": name,
            "searched": name in findings.options.classes,
            "colour": "#{:02x}{:02x}{:02x}".format(*class_colour(index)),
            "artwork": artwork.get(name, []),
            "bestCrop": best["crop"] if best else None,
            "hits": len(own),
            "files": len({sources[hit["source"]]["name"] for hit in own}),
            "seconds": round(seconds[name], 1),
        }
