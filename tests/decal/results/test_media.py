"""Files as cameras, scanners and screen recorders make them, from the input to the tables."""

import io
from pathlib import Path

import av
import numpy as np
import pytest
from blobs import BOX, RED, blob_detector, scene, seconds_on_screen, table, write_clip
from documents import write_pdf, write_stamped_pdf
from PIL import Image
from support import read_json

from decal import DecalError, predict_files
from decal.imaging.media import open_media

BLANK, MARKED = scene(), scene((RED, BOX))
HALF_MARKED = [BLANK] * 5 + [MARKED] * 10 + [BLANK] * 5


@pytest.mark.parametrize("name", ["scan.tif", "loop.gif", "loop.webp", "=report.pdf"])
def test_every_page_is_searched(name):
    first, *others = map(Image.fromarray, [BLANK, MARKED, scene((RED, BOX), seed=1)])
    first.save(name, save_all=True, append_images=others)
    predictions = predict_files(name, blob_detector(), "out")
    rows = table("out")
    source = f"'{name}" if name[0] == "=" else name
    assert [(row["source"], row["page"]) for row in rows] == [(source, "2"), (source, "3")]
    assert Path("out", f"{Path(name).stem}-page-002.jpg").exists()
    assert [row["detections"] for row in table("out", "files")] == ["0", "1", "1"]
    assert [image["page"] for image in read_json(predictions)["images"]] == [1, 2, 3]
    assert [sample.page for sample in predictions.samples] == [1, 2, 3]


def test_a_mark_in_a_signature_is_found_in_the_pages_own_points():
    predict_files(write_stamped_pdf(Path("signed.pdf")), blob_detector(), "out")
    (row,) = table("out")
    points = [float(row[f"{edge}_pt"]) for edge in ("left", "bottom", "right", "top")]
    assert points == pytest.approx([20, 40, 80, 70], abs=1.5)


def test_a_page_of_absurd_size_is_named():
    with pytest.raises(DecalError, match=r"thin\.pdf.*limit"):
        predict_files(write_pdf(Path("thin.pdf"), "/MediaBox[0 0 10000000 1]"), blob_detector())


def test_a_jpeg_with_no_end_marker():
    Image.fromarray(MARKED).save(file := io.BytesIO(), "JPEG")
    Path("a.jpg").write_bytes(file.getvalue()[:-2])
    predict_files("a.jpg", blob_detector(), "out")
    assert len(table("out")) == 1


def test_a_camcorders_file_in_a_folder():
    write_clip("card/00001.m2ts", HALF_MARKED).rename("card/00001.MTS")
    predict_files("card", blob_detector(), "out")
    assert seconds_on_screen("out") == {"red": 1.0}
    assert [(row["start"], row["end"]) for row in table("out", "appearances")] == [("0.5", "1.5")]


def test_a_damaged_frame_is_named_and_passed(capsys):
    def only_key_frames(stream):
        stream.codec_context.gop_size = 1

    path = write_clip("clip.mp4", HALF_MARKED, prepare=only_key_frames)
    with av.open(path) as clip:
        start = list(clip.demux())[3].pos
    content = bytearray(path.read_bytes())
    content[start : start + 40] = b"\xff" * 40
    path.write_bytes(content)
    assert predict_files(path, blob_detector(), "out").exit_code == 0
    assert seconds_on_screen("out") == {"red": 1.0}
    assert "'clip.mp4' is damaged" in capsys.readouterr().err
    assert table("out", "files")[0]["status"] == "damaged"


def test_a_held_frame_counts_for_as_long_as_it_stays():
    times = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 5.5, 5.6, 5.7]
    write_clip("screen.mp4", [BLANK] * 5 + [MARKED] + [BLANK] * 3, times=times)
    predict_files("screen.mp4", blob_detector(), "out")
    assert seconds_on_screen("out") == {"red": 5.0}
    assert [f.time for f in open_media(Path("out/screen.mp4")).frames()] == pytest.approx(times)


def test_a_video_is_drawn_and_timed(capsys):
    write_clip("clip.mp4", [BLANK] * 10 + [MARKED] * 20 + [BLANK] * 10)
    predict_files("clip.mp4", blob_detector(), "out", fps=2, crops=True)
    assert "red 2.0 s" in capsys.readouterr().out
    rows = table("out")
    assert [float(row["time"]) for row in rows] == [1, 1.5, 2, 2.5]
    assert {(row["picture"], row["crop"], *row.popitem()) for row in rows} == {
        ("clip.mp4", "crops/red/clip-track-1.jpg", "track_id", "1")
    }
    assert Path("out/crops/red/clip-track-1.jpg").exists()
    frames = [frame.pixels.astype(int) for frame in open_media(Path("out/clip.mp4")).frames()]
    assert len(frames) == 40
    assert np.abs(frames[17] - MARKED).max() > 80
    assert max(np.abs(frames[number] - BLANK).max() for number in (9, 30)) < 60
    with av.open("out/clip.mp4") as drawn:
        assert drawn.streams.video[0].codec_context.name == "h264"
