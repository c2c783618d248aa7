"""The notebook and its widgets."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import nbformat
import pytest
from blobs import BLUE, RED, blob_detector
from browser import open_page
from playwright.sync_api import expect
from reviews import clip, judged, photo, press, red_photos, wait_for_picture
from support import REPOSITORY

from decal import DecalError, Detector, browse, predict_files
from decal.results.widget import review_results


def run_cells(scope, cells, monkeypatch):
    """Run cells of the notebook here, and return what they display."""
    shown = []
    monkeypatch.setattr("IPython.display.display", shown.append)
    scope["display"] = shown.append
    notebook = nbformat.read(REPOSITORY / "notebooks/inspect_predictions.ipynb", 4)
    for source in [cell.source for cell in notebook.cells if cell.cell_type == "code"][cells]:
        exec(source, scope)
    return shown


@pytest.fixture
def scope(monkeypatch):
    """The notebook's variables after its first cell, with the blobs as the newest model."""
    detector = blob_detector()
    detector.proposals = detector.predict
    monkeypatch.setattr(Detector, "load", lambda *given: detector)
    Path("notebooks").mkdir()
    os.chdir("notebooks")
    return {"MODEL": None, "PHOTOS": None, "HOW_MANY": 2}


def test_the_notebook_follows_photos_and_passes_a_broken_one(scope, monkeypatch):
    photo("beside/b.png", RED)
    Path("beside/a.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    photo("../in the project/c.png", BLUE)
    scope["PHOTOS"] = "beside"
    *pictures, widget = run_cells(scope, slice(1, None), monkeypatch)
    assert [one.names for one in pictures] == [["red"]] * 3
    assert "1 of 2" in widget.children[2].value and "Cannot read" in widget.children[2].value
    scope["PHOTOS"] = "in the project"
    (widget,) = run_cells(scope, slice(-1, None), monkeypatch)
    assert widget.children[2].value.endswith("c.png: 1 shown")


@pytest.mark.slow
def test_the_notebook_shows_no_composites_of_other_marks(scope, monkeypatch, capsys):
    Path("../generated").mkdir()
    assert run_cells(scope, slice(1, None), monkeypatch) == []
    assert (
        "Set PHOTOS, at the top, to a folder of photos that show red, blue"
        in capsys.readouterr().out
    )


def asker(widget, view="view"):
    """Sends the widget requests as its script does, and returns the answers."""
    answers = []
    widget.send = answers.append

    def ask(kind, **request):
        widget._answer(widget, {"view": view, "ticket": 0, "kind": kind, **request}, [])
        return answers[-1]["answer"]

    return ask


def test_the_widget_never_replaces_judgements_that_it_lacks():
    red_photos("in", [170, 250])
    ask = asker(review_results(predict_files("in", blob_detector(), "out")))
    ask("content")
    for verdict in ("rejected", "accepted"):
        ask("save", changes={"1": {"review": verdict}}, complete=True)
    assert [path.name for path in Path("out").glob("review*")] == ["review.json"]
    Path("out/review.json").write_text("saved from the page meanwhile")
    assert "review-1.json" in ask("save", changes={"2": {"review": "rejected"}}, complete=True)
    assert Path("out/review-1.json").read_text() == "saved from the page meanwhile"
    ask("save", changes={}, complete=False)
    assert judged("out/review-2.json") == [("250-1.png", "red", "rejected")]


def test_the_widget_sends_only_the_results_pictures():
    clip("clip.mp4")
    photo("private.png")
    predict_files("clip.mp4", blob_detector(), "out")
    ask = asker(review_results("out"))
    early, late = (ask("picture", path="clip.mp4", time=time) for time in (0.6, 2.5))
    assert early.startswith("data:image/jpeg") and early != late
    assert ask("picture", path="../private.png") is None
    with pytest.raises(DecalError, match="holds no results"):
        review_results("model")
    with pytest.raises(DecalError, match="at least one"):
        browse(blob_detector(), [])


@contextmanager
def jupyter_lab():
    """Serve the working folder, and yield the server's address and token."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token, home = uuid4().hex, str(Path(".jupyter").absolute())
    paths = os.pathsep.join(map(str, [REPOSITORY, REPOSITORY / "tests/helpers"]))
    environment = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"], home)
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--port-retries=0", f"--IdentityProvider.token={token}"),
        *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | environment | {"PYTHONPATH": paths}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("is running at" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}", token
        finally:
            server.terminate()
            server.communicate()


@pytest.mark.slow
def test_browse_and_review_in_jupyterlab():
    red_photos("in", [170, 200, 250])
    code = "import blobs, decal\ndecal.browse(blobs.blob_detector(), 'in')"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    Path("try.ipynb").write_text(json.dumps(notebook))
    Path("blank.html").touch()
    expect.set_options(timeout=120_000)
    with jupyter_lab() as (address, token), open_page("blank.html", (1280, 1600)) as page:
        page.set_default_timeout(120_000)
        page.route(f"{address}/**", lambda route: route.continue_())
        page.goto(f"{address}/doc/tree/try.ipynb?token={token}")
        page.get_by_text("(ipykernel) | Idle").wait_for()
        page.locator(".jp-Cell .cm-content").click()
        press(page, "Control+Enter")
        page.get_by_role("button", name="Next", exact=True).click()
        expect(page.get_by_text("2 of 3", exact=True)).to_be_visible()

        page.get_by_role("button", name="Review", exact=True).click()
        wait_for_picture(page, page.locator(".card img").first)
        page.locator(".card").first.get_by_label("Reject").click()
        press(page, "ArrowRight a x u n Enter Enter")
        wait_for_picture(page, page.locator(".stage img"))
        press(page, "Escape")
        expect(page.locator(".progress")).to_have_text("3 of 3 judged")
        expect(page.locator(".review .message")).to_contain_text("Saved in")
        expect(page.locator(".jp-Cell")).to_have_count(1)
    assert judged("model/predict-001/review.json") == [
        ("170-0.png", "red", "rejected"),
        ("200-1.png", "red", "accepted"),
        ("250-2.png", "blue", "accepted"),
    ]
