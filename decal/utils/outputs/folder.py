"""The guard on a folder of output, whether written in one go or by a long, resumable job."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from decal.utils.errors import DecalError
from decal.utils.files import PathLike, folder_of, write_file
from decal.utils.manifest import (
    MANIFEST,
    STATE,
    UNFINISHED,
    Record,
    digest_of,
    finished_record,
    journals,
    read_state,
)
from decal.utils.outputs.overlap import identity, refuse_other_owner, refuse_overlap
from decal.utils.outputs.staging import (
    STAGED,
    Writer,
    discard_staging,
    finish_swap,
    held,
    not_ours,
    remove,
    stays_inside,
    swap,
)


class Output(Writer):
    """One run's hold on its folder. The new output is what the run writes, reuses or keeps.

    Attributes:
        earlier: The names of the files that the last finished run left.
        spare: The names that the run leaves as they are.
    """

    def __init__(
        self, root: Path, earlier: Record, job: str | None, spare: Collection[str]
    ) -> None:
        self.spare = spare
        # With nothing to protect, a long job writes in place, where the user can watch it.
        self.earlier = earlier.present()
        in_place = job is not None and not any(name[0] != "." for name in self.earlier)
        super().__init__(root, root if in_place else root / STAGED, uuid4().hex)
        self._earlier = earlier
        self._job = job
        self._pieces = Record(self.work)
        self._kept: dict[str, list[str]] = {}
        self._growing: dict[str, Any] = {}
        self._folded = {name.casefold(): name for name in self.earlier}

    def for_workers(self) -> Writer:
        """A small picklable writer, for names that `output_folder` was given."""
        return Writer(self.root.absolute(), self.work.absolute(), self.run)

    def is_free(self, name: str) -> bool:
        """Whether the run may write `name`: no file of the user's is in its way."""
        path = self.root / name
        if not os.path.lexists(path):
            return True
        if self.work == self.root and self._pieces.is_unchanged(name):
            return True
        other_case = self._folded.get(name.casefold())  # On some disks, A.jpg is a.jpg.
        return other_case is not None and identity(self.root / other_case) == identity(path)

    def find(self, name: str) -> Path | None:
        """Where a stopped or finished run of the same job left this file whole, if one did."""
        if name in self._pieces.digests and (self.work / name).is_file():
            return self.work / name
        same_job = self._job is not None and self._job == self._earlier.job
        if same_job and name in self._earlier.digests and (self.root / name).is_file():
            return self.root / name
        return None

    def reuse(self, name: str) -> Path | None:
        """Like `find`, and the file becomes part of the new output."""
        if path := self.find(name):
            is_piece = path == self.work / name and name in self._pieces.digests
            self._kept[name] = (self._pieces if is_piece else self._earlier).digests[name]
        return path

    def keep(self, name: str) -> None:
        """Carry one of `earlier` over into the new output, whichever job made it."""
        self._kept[name] = self._earlier.digests[name]

    def append(self, name: str, content: bytes) -> None:
        """Add `content` to the file `name`, which grows during the run. Each run starts it anew."""
        if name not in self._growing:
            self.write(name, content)
            self._growing[name] = hashlib.sha256(content)
            return
        self._growing[name].update(content)
        self._note(name, self._growing[name].hexdigest())
        with (self.work / name).open("ab") as file:
            size = file.tell()
            try:
                file.write(content)
                file.flush()
            except OSError:  # Half a row would make the file look edited.
                os.truncate(self.work / name, size)
                raise

    def _check(self, name: str, digest: str) -> None:
        if not self.is_free(name):
            raise not_ours(self.root / name, name in self._pieces.digests)
        if not stays_inside(self.root, name):
            raise DecalError(f"'{self.root / name}' leads out of --out. Remove the link.")

    def _note(self, name: str, digest: str) -> None:
        super()._note(name, digest)
        self._pieces.digests.setdefault(name, []).append(digest)

    def _start(self, command: str) -> None:
        """Take over the pieces of a stopped run of the same job, and clear away any other's."""
        state = {"command": command, "job": self._job, "in_place": self.work == self.root}
        stopped = read_state(self.root)
        pieces = Record(self.root if stopped.get("in_place") else self.root / STAGED)
        pieces.read(*journals(self.root))
        visible = pieces.present() if stopped.get("in_place") else []
        visible = [name for name in visible if name not in self.spare]
        _refuse_edited(pieces, visible)
        if stopped == state and self._job is not None:
            self._pieces = pieces
            return
        remove(self.root, visible)
        discard_staging(self.root)
        (self.root / UNFINISHED).mkdir(exist_ok=True)
        write_file(self.root / STATE, json.dumps(state))

    def _finish(self, command: str) -> None:
        new = Record(self.root, command, self._job, self._kept)
        for record in (self._earlier, self._pieces):
            new.digests |= {
                name: record.digests[name] for name in self.spare if name in record.digests
            }
        written = Record(self.work).read(*journals(self.root, self.run))
        for name, digests in written.digests.items():
            new.digests[name] = digests if len(digests) == 1 else [digest_of(self.work / name)]
        swap(self.root, new, self.spare)


@contextmanager
def output_folder(
    out: PathLike,
    command: str,
    inputs: Iterable[PathLike] = (),
    *,
    reads: Iterable[Path] = (),
    names: Iterable[str] = (),
    job: str | None = None,
    spare: Collection[str] = (),
    adopt: Callable[[Path], Iterable[str]] | None = None,
) -> Iterator[Output]:
    """Hold the folder `out`. When the block ends well, its files replace the earlier run's.

    Args:
        out: The folder, which is created if need be.
        command: The subcommand's name, such as "convert".
        inputs: The files and folders that the user named. `out` may not be or hold any.
        reads: Other files that the run reads. They may lie in `out`, but not be earlier output.
        names: Files that the run will write, so that a clash is refused before the work is done.
        job: Makes the run resumable. It must differ whenever the settings give other files.
        spare: Names in `out` to leave as they are, edited or not.
        adopt: Given the folder, lists the command's files that the first release didn't record.

    Example:
        with output_folder("yolo", "convert", [dataset]) as output:
            output.write("data.yaml", text)
    """
    root = Path(out).expanduser()
    refuse_overlap(root, inputs)
    refuse_other_owner(root, command)
    with held(root):
        finish_swap(root)
        refuse_other_owner(root, command)
        earlier = finished_record(root)
        if adopt and earlier.job is None and (adopted := list(adopt(root))):
            earlier.digests |= {name: [digest_of(root / name)] for name in adopted}
            earlier.command, earlier.job = command, "adopted"
            earlier.save(root / MANIFEST)
        output = Output(root, earlier, job, spare)
        replaceable = [name for name in output.earlier if name not in spare]
        _refuse_edited(earlier, replaceable)
        _refuse_reading(root, replaceable + Record(root).read(*journals(root)).present(), reads)
        output._start(command)
        try:
            for name in names:
                if name not in spare and not output.is_free(name):
                    raise not_ours(root / name)
            yield output
            output._finish(command)
        except BaseException:
            resumable = job is not None and journals(root)
            if not resumable and "swap" not in read_state(root):
                discard_staging(root)
            raise


def is_unfinished(path: Path) -> bool:
    """Whether a folder, or a file's folder, shows part of a run's output and no whole one.

    A stopped rerun doesn't count, as the earlier output is still whole.
    """
    root = folder_of(path)
    state = read_state(root)
    return bool(state) and bool(
        "swap" in state or state.get("in_place") or not any(root.glob("[!.]*"))
    )


def _refuse_edited(record: Record, names: Iterable[str]) -> None:
    for name in names:
        if not record.is_unchanged(name):
            raise not_ours(record.root / name, edited=True)


def _refuse_reading(root: Path, names: Iterable[str], reads: Iterable[Path]) -> None:
    replaceable = {identity(root / name) for name in names}
    for path in reads if replaceable else ():
        if identity(path) in replaceable:
            raise DecalError(f"--out '{root}' would replace the input '{path}'. Give another.")
