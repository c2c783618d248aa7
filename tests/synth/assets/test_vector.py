"""SVG, PDF and Illustrator files as editors write them, and past the limits."""

import base64
import gzip
import io
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import draw_mark

from decal.utils.errors import DecalError
from synth.assets.templates import load_templates
from synth.assets.vector.reader import VectorReader
from synth.assets.vector.sandbox import OverLimitError, Sandbox
from synth.assets.vector.svg import draw_svg

BOX = '<rect width="200" height="100" {}/>'
RED = (214, 40, 40)


def svg(body):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 100">{body}</svg>'


def draw(body, side=64):
    Path("mark.svg").write_text(svg(body), encoding="utf-8")
    return draw_svg(Path("mark.svg"), side).rgba


def pdf(*pages, size="300 200", font="Helvetica"):
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for content in pages:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {size}]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/{font}>>>>>>>>"
        )
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.6\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


@pytest.fixture(scope="module")
def reader():
    with VectorReader() as vectors:
        yield vectors


@pytest.fixture
def read(reader, tmp_path):
    def read_file(content, name="mark.svg"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return reader.read(tmp_path / name)

    return read_file


@pytest.mark.parametrize(
    "body",
    [
        BOX.format('style="fill:#d62828;fill:color(display-p3 .8392 .1569 .1569)"'),
        BOX.format('fill="black" style="fill:color(srgb .8392 .1569 .1569)"'),
        BOX.format('fill="rgb(214 40 40 / 100%)"'),
        BOX.format('fill="hwb(0 15.7% 16.1%)"'),
        BOX.format('fill="oklch(0.5679 0.2078 27.1)"'),
        BOX.format('fill="color-mix(in srgb, rgb(255 80 80), rgb(173 0 0))"'),
        BOX.format('fill="light-dark(#d62828, white)"'),
        BOX.format('fill="#d62828 icc-color(Press, 0, 1, 1, 0)"'),
        BOX.format('fill="var(--a, var(--b, #d62828))"'),
        BOX.format('color="#d62828" fill="currentcolor"'),
        "<style>:root{--r:214;--x:rgb(var(--r) 40 40)} .a{fill:var(--x,blue)}"
        "@media (prefers-color-scheme:dark){.a{fill:white}}</style>" + BOX.format('class="a"'),
        "<style>rect:not(.b){fill:#d62828!important}</style>" + BOX.format('style="fill:blue"'),
        '<symbol id="s">' + BOX.format('fill="var(--c,blue)"') + "</symbol>"
        '<use href="#s" style="--c:#d62828"/>',
        '<linearGradient id="g"><stop stop-color="var(--c,#d62828)"/></linearGradient>'
        + BOX.format("fill=\"url('#g')\""),
        '<foreignObject width="200" height="100"><div style="width:100%;height:100%;background:'
        'conic-gradient(from 90deg,#d62828 0deg,#d62828 90deg,blue 90deg)"/></foreignObject>',
    ],
)
def test_modern_css_gives_its_colour(body):
    assert draw(body)[24, 48].tolist() == pytest.approx((*RED, 255), abs=4)


@pytest.mark.parametrize(
    ("header", "kind"),
    [("data:img/png", "PNG"), ("DATA:image/jpeg", "PNG"), ("data:", "JPEG"), ("data:x/y", "BMP")],
)
def test_embedded_pictures_go_by_their_content(header, kind):
    Image.new("RGB", (20, 10), RED).save(file := io.BytesIO(), kind)
    payload = base64.encodebytes(file.getvalue()).decode().replace("=", "")
    inner = svg(f'<image width="200" height="100" href="{header};base64,{payload}"/>')
    for uri in (f"{header};base64,{payload}", f"data:image/svg+xml;utf8,{quote(inner)}"):
        rgba = draw(f'<image width="200" height="100" href="{uri}"/>')
        assert rgba[16, 32].tolist() == pytest.approx((*RED, 255), abs=4)


@pytest.mark.parametrize(
    ("part", "named"),
    [
        ('<text y="80" font-family="Absent-Bold, serif">A</text>', "'Absent-Bold'.*Outline"),
        ('<g style="font:700 9px/1 Absent"><text y="9"><tspan>A</tspan></text></g>', "'Absent'"),
        ('<foreignObject width="9" height="9"><p>A</p></foreignObject>', "foreignObject"),
        ('<meshgradient id="m"/>' + BOX.format('fill="url(#m)"'), "meshgradient"),
        ("<flowRoot><flowRegion>" + BOX.format("") + "</flowRegion>A</flowRoot>", "flowRoot"),
        ('<image width="9" height="9" href="data:image/png;base64,iVBORw0KGgo="/>', "damaged"),
    ],
)
def test_a_part_that_would_be_wrong_is_named_unless_hidden(part, named):
    with pytest.raises(DecalError, match=f"mark.svg.*{named}"):
        draw(part)
    assert draw(f'<g display="none">{part}</g>' + BOX.format(""))[..., 3].all()


def test_text_in_a_font_that_is_there_is_drawn():
    assert draw('<text y="80" font-size="90" font-family="Roboto-Black, Roboto">A</text>').any()


def test_an_undefined_variable_is_named(read, capsys):
    read(svg(BOX.format('fill="var(--brand)"')))
    assert "--brand" in capsys.readouterr().err


def test_deep_groups_morphology_and_svgz_are_drawn(read):
    box = '<rect x="50" y="30" width="100" height="40" {}/>'
    nested = svg("<g>" * 250 + box.format("") + "</g>" * 250)
    (rgba,) = read(gzip.compress(nested.encode()), "mark.svgz")
    assert rgba[..., 3].mean() / 255 == pytest.approx(0.2, abs=0.01)
    grow = '<filter id="f" y="-1" height="3"><feMorphology operator="dilate" radius="10"/></filter>'
    (rgba,) = read(svg(grow + box.format('filter="url(#f)"')))
    assert rgba[..., 3].mean() / 255 == pytest.approx(0.36, abs=0.01)


def fan_out(levels):
    uses = [f'<g id="g{n + 1}">' + f'<use href="#g{n}"/>' * 10 + "</g>" for n in range(levels)]
    return svg(BOX.format('id="g0"') + "".join(uses))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (fan_out(5), "50,000 elements"),
        (svg("<g>" * 20_000 + "</g>" * 20_000), "500 deep"),
        (svg('<g id="a"><use href="#a"/></g>'), "refers to itself"),
        (gzip.compress(b" " * 2**20) * 4000, "64 MB"),
        ("<html/>", "not <svg>"),
    ],
    ids=["copies", "depth", "cycle", "gzip", "html"],
)
def test_past_a_limit_the_file_is_named(read, content, cause):
    with pytest.raises(DecalError, match=f"mark.svg.*{cause}"):
        read(content)


@pytest.mark.slow
def test_an_endless_filter_is_refused_and_the_next_file_is_drawn(read):
    noise = '<filter id="f"><feTurbulence baseFrequency=".1" numOctaves="999999"/></filter>'
    with pytest.raises(DecalError, match=r"mark\.svg' is too complex"):
        read(svg(noise + BOX.format('filter="url(#f)"')))
    assert read(fan_out(2))[0][..., 3].all()


def test_a_crash_stays_in_the_sandbox():
    sandbox = Sandbox()
    with pytest.raises(OverLimitError):
        sandbox.call(5, os.abort)
    assert sandbox.call(5, abs, -2) == 2
    sandbox.close()


def test_pdf_pages_are_sharp_variants(read):
    small, large = read(pdf("1 0 0 rg 20 150 20 10 re f", "", "0 0 300 100 re f"), "mark.pdf")
    assert small[len(small) // 2, 700].tolist() == [255, 0, 0, 255]
    assert (small[..., 3] > 127).sum(axis=0).max() * 2 == pytest.approx(1350, rel=0.05)
    assert large[..., 3].mean() / 255 == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pdf("BT /F 40 Tf 9 9 Td (A) Tj ET", font="Absent"), "'Absent'.*Outline"),
        (pdf(*[""] * 17), "17 pages"),
        (pdf("", size="10000000 1"), "limit"),
        (b"%PDF-1.6", ""),
    ],
    ids=["font", "pages", "size", "damaged"],
)
def test_a_pdf_that_would_be_wrong_is_refused(read, content, cause):
    with pytest.raises(DecalError, match=f"mark.pdf.*{cause}"):
        read(content, "mark.pdf")


def test_folders_merge_and_what_cannot_be_read_is_named(capsys):
    notice = "BT /F 5 Tf 9 9 Td (An Adobe Illustrator File saved without PDF Content) Tj ET"
    unread = {"old.ai": b"%!PS-Adobe-3.0", "bare.ai": pdf(notice), "x.eps": b"", "y.CDR": b""}
    for folder in "abc":
        Path(folder).mkdir()
    for name, content in (unread | {"bolt.ai": pdf("9 9 m 200 9 l 90 150 l f")}).items():
        Path("a", name).write_bytes(content)
    draw_mark().save("b/bolt.png")
    draw_mark().save("b/acme.png")
    classes = load_templates(["a", Path("b"), "b/../b"], 64)
    assert [(name, len(each)) for name, each in classes.items()] == [("acme", 1), ("bolt", 2)]
    messages = capsys.readouterr().err
    assert all(name in messages for name in unread)
    Path("c/only.eps").touch()
    with pytest.raises(DecalError, match=r"only\.eps.*EPS"):
        load_templates(["b", "c"], 64)


PIECES = (
    "var( --a --b , ) ( ; : { } #f00 red url( color-mix( in srgb 50% oklch( 1e999 -1 none "
    "light-dark( conic-gradient( from 90deg @media !important fill: --a: rect ' \\ / calc("
)
CSS = st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=12).map("".join)


@given(sheet=CSS, style=CSS, paint=CSS, gradient=CSS)
def test_any_css_is_drawn_or_refused(tmp_path_factory, sheet, style, paint, gradient):
    path = tmp_path_factory.getbasetemp() / "fuzzed.svg"
    background = f"width:100%;height:100%;background:conic-gradient({gradient})"
    foreign = f'<foreignObject width="9" height="9"><p style="{background}"/></foreignObject>'
    box = BOX.format(f'style="{style}" fill="{paint}"')
    path.write_text(svg(f"<style>{sheet}</style>{box}{foreign if gradient else ''}"))
    with suppress(DecalError):
        assert draw_svg(path, 16).rgba.dtype == np.uint8
