"""The Colab notebook on a CPU, with a stand-in for Colab's upload and download dialogues."""

import zipfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from support import REPOSITORY, draw_mark, scene_with

DIALOGUES = """
import shutil, sys, types
chosen = iter(["mark.png", "wall.jpg"])
files = types.SimpleNamespace(
    upload=lambda: {shutil.copy(f"laptop/{(name := next(chosen))}", name): b""},
    download=lambda path: shutil.copy(path, "laptop"),
)
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
"""


@pytest.mark.slow
def test_it_goes_from_an_uploaded_logo_to_downloaded_predictions():
    Path("laptop").mkdir()
    draw_mark().save("laptop/mark.png")
    scene_with(draw_mark(), (320, 240), 120, (50, 60))[0].save("laptop/wall.jpg")
    notebook = nbformat.read(REPOSITORY / "notebooks/colab.ipynb", 4)
    settings = next(cell for cell in notebook.cells if cell.cell_type == "code")
    settings.source += f"\nCOMPOSITES, MINUTES = 12, 0.1{DIALOGUES}"
    NotebookClient(notebook).execute()

    searches = [cell for cell in notebook.cells if "\nshow(" in cell.source]
    assert len(searches) == 2
    for cell in searches:
        assert sum("image/jpeg" in output.get("data", {}) for output in cell.outputs) == 1
    with zipfile.ZipFile("laptop/decal-model.zip") as archive:
        assert {"model.safetensors", "results/detections.csv"} <= set(archive.namelist())
