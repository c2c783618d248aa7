"""The generator's output folder: what it owns there, and how an unfinished job goes on.

Images are made in batches. A batch is done once its labels are in `.decal/`, and
`annotations.json` appears only when every batch is. `.decal/state.json` names the job and
counts the images that the generator may replace.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from decal.data.formats import coco
from decal.imaging.images import encode_jpeg, encode_png
from decal.utils.errors import DecalError
from decal.utils.files import write_file
from decal.utils.manifest import Manifest
from synth.pipeline.job import Job
from synth.recipe import load_recipe
from synth.rendering.compositing import Frame

ANNOTATIONS, PREVIEW, RECIPE = "annotations.json", "preview.jpg", "recipe.toml"
_BATCH = 20
_PER_IMAGE = {"images": "jpg", "masks": "png"}


def batches(limit: int) -> list[range]:
    return [range(start, min(start + _BATCH, limit)) for start in range(0, limit, _BATCH)]


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.private = root / ".decal"

    def path(self, kind: str, index: int) -> Path:
        return self.root / kind / f"{index:06d}.{_PER_IMAGE[kind]}"

    def _labels(self, batch: range) -> Path:
        return self.private / f"labels-{batch.start}-{batch.stop}.json"

    def claim(self, job: Job, limit: int) -> list[range]:
        """Clear away what an earlier job left and this one can't use. Return the batches to do."""
        state_file, manifest = self.private / "state.json", Manifest(self.root)
        fingerprint, owned = None, 0
        with suppress(FileNotFoundError, ValueError):
            fingerprint, owned = json.loads(state_file.read_bytes())
        # The user may have edited the folder's own recipe, and given that as --recipe.
        new_recipe = True
        with suppress(DecalError):
            new_recipe = load_recipe(self.root / RECIPE) != job.recipe
        manifest.refuse_others([ANNOTATIONS, PREVIEW] + [RECIPE] * new_recipe)
        self._refuse_others_images(range(owned, limit))

        reusable = limit if fingerprint == job.fingerprint else 0
        done = {
            self._labels(batch)
            for batch in batches(reusable)
            if self._labels(batch).exists()
            and all(self.path(kind, index).exists() for kind in _PER_IMAGE for index in batch)
        }
        for name in (ANNOTATIONS, PREVIEW):
            (self.root / name).unlink(missing_ok=True)
        self.private.mkdir(exist_ok=True)
        for stale in set(self.private.iterdir()) - done - {state_file}:
            stale.unlink()
        for kind in _PER_IMAGE:
            (self.root / kind).mkdir(exist_ok=True)
            for index in range(reusable, owned):
                self.path(kind, index).unlink(missing_ok=True)
            for partial in (self.root / kind).glob(".[0-9]*.part"):
                partial.unlink()
        write_file(state_file, json.dumps([job.fingerprint, int(limit)]))
        if new_recipe:
            manifest.write(RECIPE, job.recipe.to_toml().encode())
        return [batch for batch in batches(limit) if self._labels(batch) not in done]

    def _refuse_others_images(self, indices: range) -> None:
        for kind, suffix in _PER_IMAGE.items():
            for path in (self.root / kind).glob("[0-9]*"):
                match = re.fullmatch(rf"([0-9]{{6,}})\.{suffix}", path.name, re.IGNORECASE)
                if match and int(match[1]) in indices:
                    raise DecalError(
                        f"'{path}' was not written by Decal. Move it away, or give another --out."
                    )

    def write_frames(self, indices: range, frames: list[Frame]) -> list[bytes]:
        """Write images and masks. Return the labels, encoded for `finish_batch`."""
        numbered = list(zip(indices, frames, strict=True))
        files = {self.path("images", i): encode_jpeg(frame.image) for i, frame in numbered}
        files |= {self.path("masks", i): encode_png(frame.instances) for i, frame in numbered}
        for path, content in files.items():
            write_file(path, content)
        return [coco.encode_annotation(a, i + 1) for i, one in numbered for a in one.annotations]

    def finish_batch(self, batch: range, labels: list[bytes]) -> None:
        # One record a line, so that they are numbered and joined without being parsed again.
        write_file(self._labels(batch), b"\n".join(labels))

    def records(self, limit: int) -> Iterator[bytes]:
        """Each annotation, as COCO JSON without its id."""
        for batch in batches(limit):
            yield from self._labels(batch).read_bytes().splitlines()
