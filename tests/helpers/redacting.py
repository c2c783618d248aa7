"""What the tests of redaction share."""

from pathlib import Path

import numpy as np
from blobs import blob_detector

from decal import redact_files
from decal.imaging.media import open_media


def redacted(path, **options):
    """Redact one file with the blob detector, by a fill unless told, and return its copy."""
    result = redact_files(path, blob_detector(), "clean", **{"style": "fill", **options})
    assert result.files[0].problem is None
    return Path("clean", Path(path).name)


def frames_of(path):
    return [frame.pixels.astype(int) for frame in open_media(Path(path)).frames()]


def red_count(pixels):
    pixels = np.asarray(pixels, int)
    return int(((pixels[..., 0] > 170) & (pixels[..., 1:3].max(-1) < 90)).sum())


def assert_only_the_mark_changed(source, copy, tolerance=0, reach=24):
    """Every frame has lost its red, and is the same from `reach` pixels outside that."""
    marked = 0
    for before, after in zip(frames_of(source), frames_of(copy), strict=True):
        assert after.shape == before.shape
        assert red_count(after) == 0
        away = np.ones(before.shape[:2], bool)
        rows, columns = np.nonzero((before[..., 0] > 170) & (before[..., 1:].max(-1) < 90))
        if len(rows):
            marked += 1
            top, left = max(0, rows.min() - reach), max(0, columns.min() - reach)
            away[top : rows.max() + reach, left : columns.max() + reach] = False
        assert np.abs(after - before)[away].mean() <= tolerance
    assert marked
