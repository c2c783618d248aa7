import os
from pathlib import Path

import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene, write_clip
from PIL import Image
from redacting import frames_of, red_count

from decal import DecalError, redact_files


def save(name, *blobs):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene(*blobs)).save(name)


def visible(folder):
    paths = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))
    return sorted(path for path in paths if "/." not in f"/{path}")


def test_copies_mirror_the_folders_and_the_sheet_lies_apart():
    names = ["a.jpg", "a.png", "trip/<b>&.png"] if os.name != "nt" else ["a.jpg", "trip/a.png"]
    for name in names:
        save(f"in/{name}", (RED, BOX))
    result = redact_files("in", blob_detector(), "clean")
    assert visible("clean") == names and result.exit_code == 0
    assert result.sheet == Path("clean-do-not-publish/contact-sheet.html")
    page = result.sheet.read_text()
    assert page.count("data:image/jpeg") == len(names) and "<b>&" not in page


def test_a_faint_mark_is_hidden_unless_the_threshold_or_the_classes_say_otherwise():
    save("a.png", ((90, 0, 0), BOX), (BLUE, (110, 70, 150, 110)))

    def hidden(**options):
        (file,) = redact_files("a.png", blob_detector(), "clean", **options).files
        return sorted(one.name for one in file.hidden.values())

    assert hidden() == ["blue", "red"]
    assert hidden(threshold=0.5) == ["blue"]
    assert hidden(classes="red") == ["red"]


def test_what_was_not_searched_whole_gets_no_copy(capsys):
    save("in/good.png", (RED, BOX))
    Path("in/broken.jpg").write_bytes(b"not a photo")
    Path("in/notes.txt").write_text("notes")
    clip = write_clip("in/cut.mkv", [scene(seed=seed) for seed in range(20)])
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])
    result = redact_files("in", blob_detector(), "clean")
    assert visible("clean") == ["good.png"]
    assert [path.name for path in result.left_out] == ["broken.jpg", "cut.mkv"]
    assert result.exit_code == 3
    said = capsys.readouterr()
    assert "Left out 2 files. Skipped 1 file" in said.out.splitlines()[-1]
    for name in ("broken.jpg", "cut.mkv", "notes.txt"):
        assert name in said.err and name in result.sheet.read_text()


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ("in", {"out": "in"}, "overlaps"),
        ("in/a.png", {"out": "in"}, "overlaps"),
        ("in", {"out": "other"}, "not written by Decal"),
        (["in", "other/a.png"], {"out": "clean"}, "both be written"),
        ("in", {}, "--out"),
        ("in", {"out": "clean", "sheet": "clean/sheet"}, "published"),
        ("in", {"out": "clean", "style": "pixelated"}, "Did you mean 'pixelate'"),
        ("in", {"out": "clean", "margin": -1}, "--margin"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(inputs, options, message):
    for name in ("in/a.png", "other/a.png"):
        save(name, (RED, BOX))
    with pytest.raises(DecalError, match=message):
        redact_files(inputs, blob_detector(), **options)
    assert visible(".") == ["in/a.png", "other/a.png"]
    assert all(red_count(frames_of(name)[0]) for name in visible("."))


def test_a_second_run_does_not_take_its_own_copies_for_inputs():
    save("in/a.png", (RED, BOX))
    for _ in range(2):
        result = redact_files("in", blob_detector(), "in/clean")
    assert [file.name for file in result.files] == visible("in/clean") == ["a.png"]
