"""The German Traffic Sign Detection Benchmark's `gt.txt`: image;left;top;right;bottom;class."""

from functools import partial
from pathlib import Path

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.reading.label_files import blaming, head_of, numbered_lines
from decal.data.reading.locate import photos_beside, warn_of_absent
from decal.data.splits import Part
from decal.utils.errors import DecalError

_SIGNS = """
    speed_limit_20 speed_limit_30 speed_limit_50 speed_limit_60 speed_limit_70 speed_limit_80
    restriction_ends_80 speed_limit_100 speed_limit_120 no_overtaking no_overtaking_trucks
    priority_at_next_intersection priority_road give_way stop no_traffic_both_ways no_trucks
    no_entry danger bend_left bend_right bend uneven_road slippery_road road_narrows construction
    traffic_signal pedestrian_crossing school_crossing cycles_crossing snow animals
    restriction_ends go_right go_left go_straight go_right_or_straight go_left_or_straight
    keep_right keep_left roundabout restriction_ends_overtaking restriction_ends_overtaking_trucks
"""


def discover(listing: Listing) -> list[Part]:
    """A folder's own `gt.txt`, or a text file with semicolons that was given by itself."""
    files = listing.files(".txt")
    if listing.is_folder:
        files = [file for file in files if file == listing.path / "gt.txt"]
    else:
        files = [file for file in files if file.name == "gt.txt" or b";" in head_of(file, 200)]
    # Beside labels in another format, it is only the original that they were made from.
    return [Part(None, file, partial(_read, file), fallback=True) for file in files]


def _read(path: Path) -> Dataset:
    """A photo with no line is a negative. Photos match by stem, as they are often no longer PPM."""
    names = [f"{number:02d}_{sign}" for number, sign in enumerate(_SIGNS.split())]
    samples = {stem: Sample(photo, (0, 0)) for stem, photo in photos_beside(path).items()}
    absent = set()
    lines = [(where, line) for where, line in numbered_lines(path) if line.strip(";, \t")]
    if not lines:
        raise DecalError(f"'{path}' is empty.")
    for where, line in lines:
        with blaming(where):
            # Spreadsheets save it with quotes, with other separators, and with empty columns.
            separator = next((mark for mark in ";\t" if mark in line), ",")
            fields = (field.strip('" ') for field in line.split(separator))
            image, *numbers = filter(None, fields)
            if len(numbers) != 5:
                raise ValueError("expected image.ppm;left;top;right;bottom;class")
            left, top, right, bottom, index = (round(float(number)) for number in numbers)
            if index not in range(len(names)):
                raise ValueError(f"class {index} is not from 0 to {len(names) - 1}")
        if sample := samples.get(Path(image).stem):
            sample.annotations.append(Annotation(index, (left, top, right + 1, bottom + 1)))
        else:
            absent.add(image)
    warn_of_absent(path, absent)
    return Dataset(path, names, list(samples.values()))
