"""The generator's output folder: what it owns there, and how an unfinished job goes on.

Images are made in batches. A batch is done once its labels are in `.decal/`, and
`annotations.json` appears only when every batch is. `.decal/state.json` names the job and
counts the images that the generator may replace.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from synth.errors import DecalError
from synth.files import atomic, write_file
from synth.formats import coco
from synth.images import encode_jpeg, encode_png
from synth.job import Job
from synth.render import Frame

_BATCH = 20
_SUMMARIES = ("annotations.json", "preview.jpg", "recipe.toml")
_PER_IMAGE = {"images": "jpg", "masks": "png"}


def batches(limit: int) -> list[range]:
    return [range(start, min(start + _BATCH, limit)) for start in range(0, limit, _BATCH)]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.private = root / ".decal"
        self._state = self.private / "state.json"

    def path(self, kind: str, index: int) -> Path:
        return self.root / kind / f"{index:06d}.{_PER_IMAGE[kind]}"

    def _labels(self, batch: range) -> Path:
        return self.private / f"labels-{batch.start}-{batch.stop}.json"

    def claim(self, job: Job, limit: int) -> list[range]:
        """Clear away what an earlier job left and this one can't use. Return the batches to do."""
        state = self._read_state()
        self._refuse_others_files(state, limit)
        same_job = state.get("fingerprint") == job.fingerprint
        done = {
            self._labels(batch)
            for batch in batches(limit if same_job else 0)
            if self._labels(batch).exists()
            and all(self.path(kind, index).exists() for kind in _PER_IMAGE for index in batch)
        }
        for name in _SUMMARIES[:2]:
            (self.root / name).unlink(missing_ok=True)
        for stale in set(self.private.glob("labels-*.json")) - done:
            stale.unlink()
        for kind in _PER_IMAGE:
            (self.root / kind).mkdir(exist_ok=True)
            for index in range(limit if same_job else 0, state.get("images", 0)):
                self.path(kind, index).unlink(missing_ok=True)
            for partial in (self.root / kind).glob(".[0-9]*.part"):
                partial.unlink()
        recipe = job.recipe.to_toml().encode()
        # Until it is replaced, the old recipe is the generator's too.
        digests = {"recipe.toml": [hashlib.sha256(recipe).hexdigest()]}
        if (self.root / "recipe.toml").exists():
            digests["recipe.toml"].append(_digest(self.root / "recipe.toml"))
        self._write_state({"fingerprint": job.fingerprint, "images": limit, "digests": digests})
        write_file(self.root / "recipe.toml", recipe)
        return [batch for batch in batches(limit) if self._labels(batch) not in done]

    def _read_state(self) -> dict[str, Any]:
        try:
            return json.loads(self._state.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def _write_state(self, state: dict[str, Any]) -> None:
        write_file(self._state, json.dumps(state))

    def _refuse_others_files(self, state: dict[str, Any], limit: int) -> None:
        for name in _SUMMARIES:
            path = self.root / name
            if path.exists() and _digest(path) not in state.get("digests", {}).get(name, []):
                why = "has been edited" if state else "was not written by the generator"
                raise DecalError(f"'{path}' {why}. Move it away, or give another --out.")
        for kind, suffix in _PER_IMAGE.items():
            folder = self.root / kind
            for name in os.listdir(folder) if folder.exists() else []:  # noqa: PTH208
                match = re.fullmatch(rf"([0-9]{{6,}})\.{suffix}", name, re.IGNORECASE)
                if match and state.get("images", 0) <= int(match[1]) < limit:
                    raise DecalError(
                        f"'{folder / name}' was not written by the generator. "
                        "Move it away, or give another --out."
                    )

    def write_batch(self, batch: range, frames: Iterator[Frame]) -> None:
        labels = []
        for index, frame in zip(batch, frames, strict=True):
            write_file(self.path("images", index), encode_jpeg(frame.image))
            write_file(self.path("masks", index), encode_png(frame.instances))
            labels += [coco.encode_annotation(a, index + 1) for a in frame.annotations]
        # One record a line, so that they are numbered and joined without being parsed again.
        write_file(self._labels(batch), b"\n".join(labels))

    def records(self, limit: int) -> Iterator[bytes]:
        """Each annotation so far, as COCO JSON without its id."""
        for batch in batches(limit):
            yield from self._labels(batch).read_bytes().splitlines()

    def publish(self, name: str, content: Iterator[bytes]) -> None:
        """Write a summary file, noting that it is the generator's before it takes its name."""
        digest = hashlib.sha256()
        with atomic(self.root / name) as file:
            for piece in content:
                digest.update(piece)
                file.write(piece)
            state = self._read_state()
            state["digests"][name] = [digest.hexdigest()]
            self._write_state(state)
