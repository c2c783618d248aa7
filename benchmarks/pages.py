"""Documents with small marks on them, laid out and rendered by Chromium."""

import html
import json
import os
import re
import subprocess
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

from PIL import Image

from decal.data.dataset import Annotation, Sample
from decal.utils.errors import DecalError

_WIDTH, _HEIGHT, _PAGES = 816, 1056, 20
_MEASURE = """<script>
onload = () => document.title = JSON.stringify([...document.images].map(image => {
  const box = image.getBoundingClientRect();
  return [+image.alt, box.left, box.top, box.right, box.bottom];
}))</script>"""


def _page(rng: Random, marks: list[Path]) -> str:
    def words(count: int) -> str:
        text = rng.choice([text for text in topics.values() if len(text) > 4000]).split()
        start = rng.randrange(len(text) - count)
        return html.escape(" ".join(text[start : start + count]))

    def mark() -> str:
        index, side = rng.randrange(len(marks)), rng.randint(20, 60)
        edge = rng.choice(["left", "right"])
        style = f"max-width:{side}px;max-height:{side}px;margin:6px;float:{edge}"
        return f'<img alt="{index}" src="{marks[index].absolute().as_uri()}" style="{style}">'

    row = "<tr>" + "".join(f"<td>{words(1)} {rng.randrange(9999)}</td>" for _ in range(4))
    band = f"background:hsl({rng.randrange(360)} 50% 88%);padding:12px;overflow:auto"
    font = f"{rng.randint(12, 15)}px {rng.choice(['serif', 'sans-serif', 'monospace'])}"
    return (
        f'<div style="height:{_HEIGHT - 100}px;padding:50px;overflow:hidden;font:{font}">'
        f"<h1>{mark()}{words(3)}</h1><p>{words(70)}</p>"
        f'<div style="{band}">{mark()}<b>{words(25)}</b></div><h2>{words(4)}</h2>'
        f'<div style="columns:{rng.randint(1, 2)}">{words(40)}{mark()}{words(90)}</div>'
        f'<table border="1" width="100%">{row * 4}</table>'
        f"<ul><li>{words(9)}<li>{words(300)}</ul></div>"
    )


def render_pages(marks: list[Path], folder: Path) -> list[Sample]:
    """Letter pages at 96 dpi, each with three marks whose long sides are 20-60 px."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, source, picture = Random(0), folder / "pages.html", folder.absolute() / "all.png"
    body = "".join(_page(rng, marks) for _ in range(_PAGES))
    source.write_text(
        f'<!doctype html><meta charset="utf-8">{_MEASURE}<body style="margin:0">{body}', "utf-8"
    )
    browser = [
        "chromium",
        *("--headless", "--disable-gpu", "--hide-scrollbars", "--disable-background-networking"),
        *("--disable-quic", "--no-first-run", "--disable-component-update", "--disable-sync"),
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={folder.absolute() / 'profile'}",
        f"--window-size={_WIDTH},{_HEIGHT * (_PAGES + 1)}",
        *("--dump-dom", f"--screenshot={picture}", source.absolute().as_uri()),
    ]
    dom = subprocess.run(browser, capture_output=True, text=True, check=True).stdout
    if not (title := re.search("<title>(.*)</title>", dom)):
        raise DecalError("Chromium did not measure the pages.")
    samples = [Sample(folder / f"{number}.png", (_WIDTH, _HEIGHT)) for number in range(_PAGES)]
    with Image.open(picture) as whole:
        for number, sample in enumerate(samples):
            whole.crop((0, number * _HEIGHT, _WIDTH, (number + 1) * _HEIGHT)).save(sample.path)
    for index, left, top, right, bottom in json.loads(title[1]):
        box = left, top % _HEIGHT, right, bottom % _HEIGHT
        samples[int(top // _HEIGHT)].annotations.append(Annotation(index, box))
    return samples
