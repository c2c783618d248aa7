"""The folder that predict or evaluate writes, and the names of the files in it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from decal.utils.errors import DecalError
from decal.utils.files import PathLike, folder_of, next_folder
from decal.utils.manifest import finished_record, read_state
from decal.utils.outputs import Output, output_folder

PREDICTIONS = "predictions.json"
METRICS, REPORT = "metrics.json", "report.html"
TABLE, FILES, EXPOSURE, APPEARANCES = (
    f"{name}.csv" for name in ("detections", "files", "exposure", "appearances")
)
CROPS, COPIES = "crops", "copies"


@contextmanager
def search_folder(
    out: PathLike | None, model: Path, inputs: Sequence[Path], files: Sequence[Path], job: str
) -> Iterator[Output]:
    """Hold the folder of a search, which may go on from an earlier run.

    Args:
        out: The folder. By default it is the one in the model's that holds the same job, or else
            a new one there.
        model: The model's folder or file.
        inputs: What the user named.
        files: Every file that will be read.
        job: Differs whenever the settings give other results.
    """

    def held(folder: PathLike) -> Output:
        guard = output_folder(folder, "predict", inputs, reads=[*files, model], job=job)
        return stack.enter_context(guard)

    with ExitStack() as stack:
        output = None
        earlier = folder_of(model).glob("predict-*") if out is None else []
        for folder in sorted(earlier, reverse=True):
            if job == (read_state(folder).get("job") or finished_record(folder).job):
                with suppress(DecalError):  # It has been edited, or is in use.
                    output = held(folder)
                    break
        yield output or held(next_folder(folder_of(model), "predict-") if out is None else out)
