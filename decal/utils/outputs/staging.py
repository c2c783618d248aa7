"""How a run's files wait until all are whole, and then take the place of the earlier ones."""

import hashlib
import json
import os
import shutil
import socket
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from decal.utils.errors import DecalError
from decal.utils.files import locked, write_file
from decal.utils.manifest import (
    MANIFEST,
    STATE,
    UNFINISHED,
    Record,
    digest_of,
    entry,
    finished_record,
    journals,
    read_state,
)

STAGED = f"{UNFINISHED}/new"
Content = bytes | str | Iterable[bytes]


@contextmanager
def held(root: Path) -> Iterator[None]:
    """Lock the folder `root`. A new one is deleted again if the run fails and leaves it empty."""
    is_new = not root.exists()
    with locked(root):
        try:
            yield
        except BaseException:
            if is_new and {path.name for path in root.iterdir()} <= {".lock"}:
                with suppress(OSError):
                    (root / ".lock").unlink(missing_ok=True)
                    root.rmdir()
            raise


def not_ours(path: Path, edited: bool = False) -> DecalError:
    """The refusal to replace `path`, which is the user's own or has been `edited`."""
    why = "has been edited" if edited else "was not written by Decal"
    return DecalError(f"'{path}' already exists and {why}. Move it away, or give another --out.")


@dataclass
class Writer:
    """Writes a run's files. It can be sent to other processes and machines that share the folder.

    A file's digest goes in this process's journal before the file takes its name, so after a kill
    every file is either known or absent.

    Attributes:
        root: The output folder.
        work: Where the files go for now: `root` itself, or the staging folder.
        run: Tells this run's journals from those of stopped runs.
    """

    root: Path
    work: Path
    run: str

    def write(self, name: str, content: Content) -> Path:
        """Write a file whole, and return where it lies until the run ends.

        Args:
            name: Its path in the output folder, with forward slashes.
            content: Bytes, text to store as UTF-8, or pieces of bytes.
        """
        if isinstance(content, str):
            content = content.encode()
        digest = hashlib.sha256()
        with self._scratch(name) as scratch:
            with scratch.open("wb") as file:
                for piece in [content] if isinstance(content, bytes) else content:
                    digest.update(piece)
                    file.write(piece)
            return self._place(scratch, name, digest.hexdigest())

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path, with the suffix of `name`, for a library to write that file to."""
        with self._scratch(name) as scratch:
            yield scratch
            self._place(scratch, name, digest_of(scratch))

    def scratch_path(self, suffix: str = "") -> Path:
        """A new path on the output's disk for a temporary file, which goes when the run ends."""
        return self.root / f"{UNFINISHED}/part-{uuid4().hex}{suffix}"

    @contextmanager
    def _scratch(self, name: str) -> Iterator[Path]:
        scratch = self.scratch_path(os.path.splitext(name)[1])  # noqa: PTH122
        try:
            yield scratch
        except BaseException as error:
            scratch.unlink(missing_ok=True)
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(self.root / name)
            raise

    def _place(self, scratch: Path, name: str, digest: str) -> Path:
        path = self.work / name
        self._check(name, digest)
        self._note(name, digest)
        try:
            return scratch.replace(path)
        except FileNotFoundError:
            path.parent.mkdir(parents=True, exist_ok=True)
            return scratch.replace(path)

    def _check(self, name: str, digest: str) -> None:
        """A worker replaces only an unfinished run's file, such as one that a lost worker wrote."""
        path = self.work / name
        if not os.path.lexists(path) or digest_of(path) == digest:
            return
        if not Record(self.work).read(*journals(self.root)).is_unchanged(name):
            raise not_ours(path)

    def _note(self, name: str, digest: str) -> None:
        process = f"{self.run}-{socket.gethostname()}-{os.getpid()}"
        with (self.root / UNFINISHED / f"{process}.journal").open("a") as journal:
            journal.write(entry(name, digest))


def swap(root: Path, new: Record, spare: Collection[str]) -> None:
    """Make `new` the folder's output. After a kill at any point, calling it again finishes that.

    Args:
        root: The output folder.
        new: Every file of the new output: staged, or already in its place.
        spare: Earlier files to leave as they are.
    """
    old = finished_record(root).read(*journals(root))
    staged = [name for name in new.digests if (root / STAGED / name).exists()]
    staying = (new.digests.keys() - staged) | set(spare)
    outgoing = [name for name in old.present() if name not in staying]
    for name in outgoing:
        if not old.is_unchanged(name):
            raise not_ours(root / name, edited=True)
    folded = {name.casefold(): name for name in outgoing}
    for name in staged:
        other_case = folded.get(name.casefold())  # On some disks, A.jpg is a.jpg.
        path = root / name
        if os.path.lexists(path) and not (other_case and (root / other_case).samefile(path)):
            raise not_ours(path)

    state = {"command": new.command, "job": new.job, "swap": new.digests, "spare": list(spare)}
    write_file(root / STATE, json.dumps(state))
    # Label files are written last. So they leave first and arrive last, and no other program
    # finds labels without their images.
    remove(root, reversed(outgoing))
    for folder in {(root / name).parent for name in staged}:
        folder.mkdir(parents=True, exist_ok=True)
    for name in staged:
        (root / STAGED / name).replace(root / name)
    new.save(root / MANIFEST)
    discard_staging(root)


def finish_swap(root: Path) -> None:
    """Finish the swap that a killed run had begun in `root`, if there is one."""
    state = read_state(root)
    if "swap" not in state:
        return
    # The folder may have come from someone else, so no name may lead out of it.
    names = [name for name in state["swap"] if stays_inside(root, name, f"{STAGED}/{name}")]
    digests = {name: state["swap"][name] for name in names}
    swap(root, Record(root, state["command"], state["job"], digests), state["spare"])


def stays_inside(root: Path, *names: str) -> bool:
    """Whether these files lie in `root`, once the links and dots in their folders are followed."""
    return all((root / name).parent.resolve().is_relative_to(root.resolve()) for name in names)


def remove(root: Path, names: Iterable[str]) -> None:
    """Delete the files `names` in `root`, and the subfolders that this leaves empty."""
    folders: set[str] = set()
    for name in names:
        (root / name).unlink(missing_ok=True)
        folders.add(os.path.split(name)[0])
    lineage = {one for folder in folders for one in (Path(folder), *Path(folder).parents)}
    for one in sorted(lineage - {Path()}, reverse=True):
        with suppress(OSError):
            (root / one).rmdir()


def discard_staging(root: Path) -> None:
    """End a run. The state goes first, as what lies beside it means nothing without it."""
    (root / STATE).unlink(missing_ok=True)
    shutil.rmtree(root / UNFINISHED, ignore_errors=True)
