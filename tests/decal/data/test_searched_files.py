"""A review finds the files that were searched, wherever it is saved, and never any others."""

import json
import os
import shutil
from pathlib import Path

import pytest
from labelled import coco, photos, write_set

from decal.data.formats import check_images, load_dataset
from decal.data.searched_files import look_near
from decal.utils.errors import DecalError
from decal.utils.fingerprint import fingerprint


def save_review(path, verdict="accepted"):
    photo = Path("project/photos/a.jpg").absolute()
    review = coco(str(photo), score=0.9, review=verdict, predicted_category_id=2)
    review["info"] = {"predictions": True}
    review["images"][0] |= {"relative_path": "../photos/a.jpg", "fingerprint": fingerprint(photo)}
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(review))


@pytest.fixture(autouse=True)
def project_with_review(empty_working_directory):
    write_set(photos("a.jpg"), "project/photos")
    save_review("project/out/review.json")
    save_review("Downloads/review.json")
    Path("project/out/a.jpg").write_bytes(Path("project/photos/a.jpg").read_bytes() + b"drawn")


def photo_of(review):
    dataset = load_dataset(review)
    check_images(dataset)
    return dataset.samples[0].path


def test_from_downloads():
    assert photo_of("Downloads/review.json") == Path("project/photos/a.jpg").absolute()
    assert load_dataset("Downloads/review.json").samples[0].annotations[0].renamed


def test_after_the_project_has_moved(monkeypatch):
    moved, download = Path("project").rename("moved").absolute(), Path("Downloads").absolute()
    assert photo_of("moved/out") == moved / "photos/a.jpg"
    with pytest.raises(DecalError, match="missing"):
        photo_of(download)
    (sample,) = load_dataset(download).samples
    look_near([sample], [moved / "runs/001"])
    assert sample.path == moved / "photos/a.jpg"
    monkeypatch.chdir(moved / "out")  # Where the drawn copy is.
    assert photo_of(download) == moved / "photos/a.jpg"


def test_another_photo_of_the_same_name_is_refused():
    shutil.copy("project/out/a.jpg", "project/photos/a.jpg")
    with pytest.raises(DecalError, match="has changed since it was searched"):
        photo_of("project/out")


def test_the_copy_that_was_saved_last_counts(capsys):
    save_review("Downloads/review (1).json", "rejected")
    os.utime("Downloads/review.json", (0, 0))
    assert load_dataset("Downloads").samples[0].annotations[0].review == "rejected"
    load_dataset("Downloads/review.json")
    assert "'review (1).json' beside it was saved later" in capsys.readouterr().err
