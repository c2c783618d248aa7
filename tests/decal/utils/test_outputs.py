"""The guard's rules, on small files."""

import hashlib
import json
import pickle
import shutil
from itertools import count
from pathlib import Path

import pytest

from decal import DecalError
from decal.utils.files import Stems
from decal.utils.outputs import is_unfinished, output_file, output_folder, run_folder, written_by


def visible(root):
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {f.as_posix(): (root / f).read_text() for f in files if f.parts[0][0] != "."}


def run(root, files, command="convert", stop=False, **options):
    with output_folder(root, command, **options) as output:
        for name, text in files.items():
            if not output.reuse(name):
                output.write(name, text)
        if stop:
            raise KeyboardInterrupt


def stopped(*arguments, **options):
    with pytest.raises(KeyboardInterrupt):
        run(*arguments, stop=True, **options)


def test_a_rerun_replaces_its_own_files_and_leaves_the_users(tmp_path):
    run(tmp_path, {"a": "1", "old/b": "1"})
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, {"a": "2", "new/c": "2"})
    assert visible(tmp_path) == {"a": "2", "new/c": "2", "notes": "mine"}
    assert not (tmp_path / "old").exists()
    assert [written_by(tmp_path / name) for name in ("new/c", "notes")] == ["convert", None]


@pytest.mark.parametrize("job", [None, "job"])
def test_the_users_and_edited_files_are_refused(tmp_path, job):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(DecalError, match="not written by Decal"):
        run(tmp_path, {"b": "1"}, job=job)
    run(tmp_path, {"a": "1"}, job=job)
    (tmp_path / "a").write_text("2")
    with pytest.raises(DecalError, match="has been edited"):
        run(tmp_path, {"c": "3"}, job=job)
    assert visible(tmp_path) == {"a": "2", "b": "mine"}
    assert written_by(tmp_path / "a") is None


def test_a_file_that_is_edited_during_the_run_is_kept(tmp_path):
    run(tmp_path, {"a": "1"})
    with pytest.raises(DecalError, match="edited"), output_folder(tmp_path, "convert") as output:
        output.write("a", "2")
        (tmp_path / "a").write_text("mine")
    assert visible(tmp_path) == {"a": "mine"}


def test_another_commands_folder_and_a_second_run_are_refused(tmp_path):
    run(tmp_path, {"images/a": "1"})
    for out in (tmp_path, tmp_path / "images"):
        with pytest.raises(DecalError, match="output of 'convert'"):
            run(out, {"b": "2"}, "mine")
    with output_folder(tmp_path / "x", "mine"), pytest.raises(DecalError, match="Another run"):
        run(tmp_path / "x", {}, "mine")


def test_an_input_is_never_replaced_even_through_a_link(tmp_path):
    run(tmp_path / "out", {"a": "1"})
    (tmp_path / "link").symlink_to(tmp_path / "out/a")
    for kind in ("inputs", "reads"):
        with pytest.raises(DecalError, match="the input"):
            run(tmp_path / "out", {"a": "2"}, **{kind: [tmp_path / "link"]})
    assert visible(tmp_path / "out") == {"a": "1"}


@pytest.mark.parametrize("job", [None, "other"])
def test_a_stopped_rerun_leaves_the_earlier_output_whole(tmp_path, job):
    run(tmp_path, {"a": "1", "b": "1"}, job="first")
    stopped(tmp_path, {"a": "2"}, job=job)
    assert visible(tmp_path) == {"a": "1", "b": "1"}
    assert not is_unfinished(tmp_path)


def test_a_job_goes_on_with_its_own_pieces_only(tmp_path):
    stopped(tmp_path, {"a": "1", "gone": "1"}, job="x")
    assert visible(tmp_path) == {"a": "1", "gone": "1"}
    assert is_unfinished(tmp_path) and written_by(tmp_path / "a") == "convert"
    run(tmp_path, {"a": "2", "b": "2"}, job="x")
    assert visible(tmp_path) == {"a": "1", "b": "2"} and not is_unfinished(tmp_path)
    stopped(tmp_path, {"a": "3", "c": "3"}, job="x")
    run(tmp_path, {"a": "4", "c": "4"}, job="x")
    assert visible(tmp_path) == {"a": "1", "c": "3"}
    stopped(tmp_path, {"a": "5"}, job="y")
    run(tmp_path, {"a": "6"}, job="z")
    assert visible(tmp_path) == {"a": "6"}


def test_rows_appear_as_they_are_appended_and_workers_and_libraries_write_too(tmp_path):
    with output_folder(tmp_path, "predict", job="x") as output:
        for text in ("1", "12"):
            output.append("rows", text[-1].encode())
            assert visible(tmp_path) == {"rows": text}
        pickle.loads(pickle.dumps(output.for_workers())).write("far/a", "3")
        with output.writing("clip.mp4") as path:
            assert path.suffix == ".mp4"
            path.write_text("4")
    assert {written_by(tmp_path / name) for name in ("rows", "far/a", "clip.mp4")} == {"predict"}


@pytest.mark.parametrize("job", [None, "new"])
def test_a_kill_at_any_step_leaves_a_whole_output_or_one_that_the_next_run_finishes(
    tmp_path, monkeypatch, job
):
    old, new = {"a": "1", "x/b": "1"}, {"a": "2", "y/c": "2"}
    root, steps = tmp_path / "out", count()
    run(root, old)

    def after_a_snapshot(original):
        def step(*arguments, **options):
            shutil.copytree(root, tmp_path / f"killed-{next(steps)}")
            return original(*arguments, **options)

        return step

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, after_a_snapshot(getattr(Path, name)))
        run(root, new, job=job)
    assert next(steps) > 8
    for killed in tmp_path.glob("killed-*"):
        assert is_unfinished(killed) or visible(killed) in (old, new)
        stopped(killed, {})
        assert visible(killed) in (old, new) and not is_unfinished(killed)
        run(killed, {"d": "3"})
        assert visible(killed) == {"d": "3"}


@pytest.mark.parametrize(
    ("name", "command"),
    [("metrics.json", "evaluate"), ("detections.csv", "predict"), ("data.yaml", "convert")],
)
def test_the_first_releases_folders_are_recognised(tmp_path, name, command):
    root = tmp_path / "out"
    root.mkdir()
    lines = [[one, hashlib.sha256(b"1").hexdigest()] for one in (name, "../outside")]
    (root / ".written").write_text("".join(f"\n{json.dumps(line)}" for line in lines))
    for one, _ in lines:
        (root / one).write_text("1")
    with pytest.raises(DecalError, match=f"output of '{command}'"):
        run(root, {}, "mine")
    run(root, {"a": "2"}, command)
    assert visible(root) == {"a": "2"} and (tmp_path / "outside").exists()


def test_a_single_file(tmp_path):
    path = tmp_path / "model.onnx"
    for text in ("1", "2"):
        with output_file(path, "export") as scratch:
            scratch.write_text(text)
    with pytest.raises(KeyboardInterrupt), output_file(path, "export") as scratch:
        scratch.write_text("3")
        raise KeyboardInterrupt
    assert path.read_text() == "2"
    with pytest.raises(DecalError, match="the input"), output_file(path, "export", [path]):
        pass
    path.write_text("mine")
    with pytest.raises(DecalError, match="edited"), output_file(path, "export"):
        pass


def test_a_training_run_that_only_started_gives_its_folder_back(tmp_path):
    for name in ("config.yaml", "model.json"):
        with run_folder(tmp_path, "finetune", preliminary=["config.yaml"]):
            (tmp_path / name).write_text("1")
    assert visible(tmp_path) == {"model.json": "1"}
    with pytest.raises(DecalError, match="already holds"), run_folder(tmp_path, "finetune"):
        pass
    with pytest.raises(DecalError, match="output of 'finetune'"):
        run(tmp_path, {})


def test_stems_are_safe_on_windows():
    wanted = ["CON", "nul.tar", "Com1", "console", "end.", "end ", "a:b", "A_B"]
    safe = ["CON_", "nul_.tar", "Com1_", "console", "end_", "end_-2", "a_b", "A_B-2"]
    assert list(map(Stems().claim, wanted)) == safe
