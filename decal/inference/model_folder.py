"""A model's folder: its files, its description, and finding the newest."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from decal.utils.console import say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing, write_file

FORMAT_VERSION = 2
"""Format 2 adds `origin`, the kept artwork and the second look. Format 1 is read as it is."""
RUNS = Path("runs")
INFO, CONFIG, WEIGHTS = "model.json", "config.yaml", "model.safetensors"
GRAPHS = "graphs"
LOG = "log.jsonl"
CHECKPOINT = "checkpoint.safetensors"
"""Present only while a run is unfinished."""


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class ModelInfo(_Versioned):
    """What prediction needs to know, besides the network."""

    names: list[str] = Field(min_length=1)
    threshold: float = Field(ge=0, le=1)
    size_band: tuple[float, float]
    any_class: bool = False
    """Whether its one name stands for several classes, which it can't tell apart."""
    steps: int = 0
    traits: dict[str, tuple[float, float]] = {}
    """The usual range of the training objects' size, brightness and contrast."""
    origin: str | None = None
    """If `decal find` made this model or its forerunner, a digest of the artwork and options."""

    @property
    def takes_second_look(self) -> bool:
        """Whether a search takes a close-up of every likely object, and borders the image in grey.

        Both raise scores, and the threshold of a model of format 1 was set without them.
        """
        return self.format_version > 1

    @classmethod
    def read(cls, folder: Path) -> "ModelInfo":
        """The description in a model's `folder`."""
        return cls.parse((folder / INFO).read_bytes(), folder / INFO)

    @classmethod
    def parse(cls, text: str | bytes, path: Path) -> "ModelInfo":
        """Check the JSON `text` of any format so far. `path` names its file in messages."""
        try:
            version = _Versioned.model_validate_json(text).format_version
            if not 1 <= version <= FORMAT_VERSION:
                raise DecalError(
                    f"'{path}' has format {version}; this Decal reads 1 to {FORMAT_VERSION}."
                )
            info = cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{part}: " for part in first["loc"])
            raise DecalError(f"'{path}' is damaged: {where}{first['msg']}.") from None
        if not 1 <= info.size_band[0] < info.size_band[1]:
            raise DecalError(f"'{path}' is damaged: size_band must rise from at least 1.")
        return info

    def write(self, folder: Path) -> None:
        """Write it into a model's `folder`."""
        write_file(folder / INFO, self.model_dump_json(indent=2))


def is_model(folder: Path) -> bool:
    """Whether `folder` has the three files that make a model."""
    return all((folder / name).is_file() for name in (INFO, CONFIG, WEIGHTS))


def _newest(folders: list[Path], file: str) -> Path:
    return max(folders, key=lambda folder: ((folder / file).stat().st_mtime_ns, folder.name))


def find_model(model: PathLike | None) -> Path:
    """The given folder, or else the newest usable one in `runs/`, which is named."""
    if model is not None:
        folder = existing(model, "Model")
        folder = folder.parent if folder.name in (INFO, CONFIG, WEIGHTS) else folder
        if not is_model(folder):
            raise DecalError(f"'{model}' is not a model: expected {INFO}, {CONFIG} and {WEIGHTS}.")
        return folder
    usable = [folder for folder in RUNS.glob("*") if is_model(folder)]
    if not usable:
        raise DecalError(
            f"No model in '{RUNS}'. Run 'decal find' or 'decal finetune', or give --model."
        )
    folder = _newest(usable, WEIGHTS)
    say(f"Using the model in '{folder}'.")
    return folder


def find_unfinished(out: PathLike | None) -> Path:
    """The folder `out`, or else the newest in `runs/`, if it has a checkpoint to resume."""
    folders = list(RUNS.glob("*")) if out is None else [existing(out, "Run")]
    unfinished = [folder for folder in folders if (folder / CHECKPOINT).is_file()]
    if not unfinished:
        raise DecalError(
            f"No unfinished run in '{out or RUNS}'. To go on from a finished one, use --weights."
        )
    return _newest(unfinished, CHECKPOINT)
