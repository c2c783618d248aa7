"""The generator's folder, under reruns, kills and other people's files."""

import hashlib
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support import (
    assert_refused,
    command,
    draw_photo,
    run,
    signal_and_wait,
    visible_files,
    wait_for,
)

from decal.utils.files import locked
from decal.utils.outputs import written_by
from synth import DecalError, generate_dataset, load_dataset

OPTIONS = ["--limit", 200, "--size", 160, "--workers", 2]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Made by one worker, where the interrupted runs have two."""
    return visible_files(
        generate_dataset(out=tmp_path_factory.mktemp("g"), limit=200, size=160, workers=1)
    )


@pytest.mark.slow
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_an_interrupted_run_is_finished_identically(unbroken, how):
    process = subprocess.Popen(
        command("synth.generate", *OPTIONS),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    wait_for(lambda: any(Path("generated/.decal").glob("labels-*")), process)
    send = process.kill if how == "kill" else lambda: os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in signal_and_wait(process, send)
    done = sorted(Path("generated/.decal").iterdir())[0].name.split("-")[1]
    finished = Path(f"generated/images/{int(done):06d}.jpg")
    written = finished.stat().st_mtime_ns
    with pytest.raises(DecalError, match="unfinished"):
        load_dataset("generated")
    assert run("synth.generate", *OPTIONS).returncode == 0
    assert visible_files("generated") == unbroken
    assert finished.stat().st_mtime_ns == written


@pytest.mark.slow
def test_a_failed_write_leaves_no_half_file(unbroken):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    result = run("synth.generate", *OPTIONS, preexec_fn=small_files_only)
    assert result.returncode == 1
    assert "File too large" in result.stderr.splitlines()[-1]
    assert visible_files("generated").items() < unbroken.items()
    assert run("synth.generate", *OPTIONS).returncode == 0
    assert visible_files("generated") == unbroken


@pytest.mark.slow
def test_a_larger_limit_extends_and_a_deleted_image_returns(inputs):
    generate_dataset(**inputs, limit=45)
    written = Path("generated/images/000000.jpg").stat().st_mtime_ns
    Path("generated/images/000025.jpg").unlink()
    generate_dataset(**inputs, limit=50)
    generate_dataset(**inputs, limit=50, out="whole")
    assert visible_files("generated") == visible_files("whole")
    assert Path("generated/images/000000.jpg").stat().st_mtime_ns == written


def test_other_settings_replace_only_what_the_generator_wrote(inputs):
    generate_dataset(**inputs, limit=8)
    Path("generated/images/mine.jpg").write_text("mine")
    generate_dataset(**inputs, limit=3, seed=1)
    generate_dataset(**inputs, limit=3, seed=1, out="whole")
    assert visible_files("generated") == visible_files("whole") | {"images/mine.jpg": b"mine"}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "name", ["annotations.json", "recipe.toml", "images/000001.jpg", "images/000004.jpg"]
)
def test_edited_and_foreign_files_are_kept(inputs, name, seed):
    generate_dataset(**inputs, limit=2)
    Path("generated", name).write_text("mine")
    before = visible_files("generated")
    with pytest.raises(DecalError, match=name):
        generate_dataset(**inputs, limit=6, seed=seed)
    assert visible_files("generated") == before


def test_the_folders_own_recipe_can_be_edited_and_used(inputs):
    generate_dataset(**inputs, limit=2, recipe="plain")
    recipe = Path("generated/recipe.toml")
    recipe.write_text("# mine\n" + recipe.read_text().replace("empty = 0.0", "empty = 1.0"))
    dataset = generate_dataset(**inputs, limit=2, recipe=recipe)
    assert not any(sample.annotations for sample in dataset.samples)
    assert recipe.read_text().startswith("# mine")


@pytest.mark.parametrize("out", ["templates", "photos/made", "."])
def test_out_may_not_overlap_the_inputs(inputs, out):
    with pytest.raises(DecalError, match="overlaps"):
        generate_dataset(**inputs, out=out)


def test_two_runs_cannot_share_a_folder():
    with locked(Path("generated")):
        assert_refused(run("synth.generate", "--limit", 1), "Another run")


def test_a_background_that_links_to_a_composite_is_not_replaced(inputs):
    generate_dataset(**inputs, limit=2)
    Path("photos/link.jpg").symlink_to(Path("generated/images/000000.jpg").absolute())
    with pytest.raises(DecalError, match="would replace the input"):
        generate_dataset(**inputs, limit=2)


def as_the_first_release_left_it(root, count):
    Path(root, ".artwork.json").unlink()
    Path(root, ".decal/state.json").write_text(json.dumps(["fingerprint", count]))
    names = ("recipe.toml", "preview.jpg", "annotations.json")
    lines = [[name, hashlib.sha256(Path(root, name).read_bytes()).hexdigest()] for name in names]
    Path(root, ".written").write_text("".join(f"\n{json.dumps(line)}" for line in lines))


def test_the_first_releases_data_set_is_replaced_but_for_the_users_photo_in_it(inputs):
    generate_dataset(**inputs, limit=5)
    as_the_first_release_left_it("generated", 5)
    draw_photo().save(mine := Path("generated/images/000003.jpg"))
    before = visible_files("generated")
    with pytest.raises(DecalError, match=r"000003\.jpg"):
        generate_dataset(**inputs, limit=5, seed=1)
    assert visible_files("generated") == before
    generate_dataset(**inputs, limit=2, seed=1)
    generate_dataset(**inputs, limit=2, seed=1, out="whole")
    kept = {"images/000003.jpg": before["images/000003.jpg"]}
    assert visible_files("generated") == visible_files("whole") | kept
    assert written_by(mine) is None
