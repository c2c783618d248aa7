"""The Street View House Numbers' `digitStruct.mat`, a MATLAB 7.3 file, which is HDF5."""

from functools import partial
from pathlib import Path
from typing import Any

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.reading.locate import photos_beside, warn_of_absent
from decal.data.splits import Part, split_named_in
from decal.utils.errors import DecalError, brief


def discover(listing: Listing) -> list[Part]:
    """A part for each `digitStruct.mat`, or for any MATLAB file that was given by itself."""
    files = [f for f in listing.files(".mat") if f.name == "digitStruct.mat" or f == listing.path]
    return [
        Part(split_named_in(listing.relative(file)), file, partial(_read, file), fallback=True)
        for file in files
    ]


def _read(path: Path) -> Dataset:
    import h5py

    photos, samples, absent = photos_beside(path), [], set()
    try:
        with h5py.File(path) as file:
            entries = zip(
                file["digitStruct/name"][:, 0], file["digitStruct/bbox"][:, 0], strict=True
            )
            for name, boxes in entries:
                image = "".join(map(chr, file[name][:, 0]))
                if photo := photos.get(Path(image).stem):
                    samples.append(Sample(photo, (0, 0), _digits(file, file[boxes])))
                else:
                    absent.add(image)
    except (
        OSError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
        OverflowError,
        MemoryError,
    ) as error:
        raise DecalError(f"'{path}' is not SVHN's MATLAB 7.3 file: {brief(error)}.") from None
    warn_of_absent(path, absent)
    return Dataset(path, list("0123456789"), samples)


def _digits(file: Any, boxes: Any) -> list[Annotation]:
    """A field holds a number for one digit, and references for several. Label 10 is zero."""
    fields = (boxes[key][:, 0] for key in ("label", "left", "top", "width", "height"))
    columns = ([float(file[v][0, 0] if f.dtype == object else v) for v in f] for f in fields)
    return [
        Annotation(int(label) % 10, (left, top, left + width, top + height))
        for label, left, top, width, height in zip(*columns, strict=True)
    ]
