"""The guard on a training run's folder."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from decal.utils.errors import DecalError
from decal.utils.files import PathLike, write_file
from decal.utils.manifest import (
    STATE,
    UNFINISHED,
    read_state,
)
from decal.utils.outputs.overlap import refuse_other_owner, refuse_overlap
from decal.utils.outputs.staging import discard_staging, held


@contextmanager
def run_folder(
    out: PathLike,
    command: str,
    inputs: Iterable[PathLike] = (),
    *,
    resume: bool = False,
    preliminary: Collection[str] = (),
) -> Iterator[Path]:
    """Hold a training run's folder, which the run writes directly. A model is never replaced.

    Args:
        out: The folder. Unless `resume`, it must be new or empty.
        command: The subcommand's name, such as "finetune".
        inputs: The files and folders that the user named. `out` may not be or hold any.
        resume: Go on with the run that is there.
        preliminary: The files and folders that a run writes before its first checkpoint. If a
            run was stopped with nothing else written, they are cleared and the folder is reused.
    """
    root = Path(out).expanduser()
    refuse_overlap(root, inputs)
    refuse_other_owner(root, "finetune")  # The owner of any model's folder, whichever made it.

    def only_started() -> bool:
        return {path.name for path in root.glob("[!.]*")} <= set(preliminary)

    with held(root):
        if not resume:
            if read_state(root).get("starting") and only_started():
                for path in list(root.glob("[!.]*")):
                    if path.is_dir():
                        shutil.rmtree(path)
                    else:
                        path.unlink()
            if any(root.glob("[!.]*")):
                raise DecalError(
                    f"'{root}' already holds files. Give a new or empty folder as --out."
                )
            (root / UNFINISHED).mkdir(exist_ok=True)
            write_file(root / STATE, json.dumps({"command": command, "starting": True}))
        try:
            yield root
        finally:
            if not only_started():
                discard_staging(root)
