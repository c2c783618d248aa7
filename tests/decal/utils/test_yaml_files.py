"""YAML from other people is read within bounds."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decal.utils.errors import DecalError
from decal.utils.yaml_files import read_yaml

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(50))
HOSTILE = {
    "aliases expanded": LAUGHS,
    "32 levels": "a: " + "[" * 100_000,
    "levels deep": CHAIN,
    "no finished anchor": "a: &a [*a]",
    "1 MB": "# padding\n" * 200_000,
    "characters long": "a: " + "1:" * 100_000 + "1",
    "python/object": "a: !!python/object/apply:os.getcwd []",
    "as YAML": "a: !!bool 7",
    "key: value": "- a",
    "line 2": "a: b\nc: d: e",
    "UTF-8": "a: café",
}


def read(text, **options):
    Path("file.yaml").write_text(text, encoding="cp1252")
    return read_yaml(Path("file.yaml"), **options)


def test_values_and_ordinary_aliases():
    assert read("a: &x [1, no]\nb: *x") == {"a": [1, False], "b": [1, False]}
    assert read("a: [007, no]", as_text=True) == {"a": ["007", "no"]}


@pytest.mark.parametrize("cause", HOSTILE)
def test_a_refusal_names_the_file_and_the_cause(cause):
    with pytest.raises(DecalError, match=rf"file\.yaml.*{cause}"):
        read(HOSTILE[cause])


@given(st.lists(st.sampled_from([*"[]{}:,-?\n a1", "&a ", "*a ", "!!int ", "<<: ", "a: "])))
def test_any_text_is_a_mapping_or_is_refused(pieces):
    with suppress(DecalError):
        assert isinstance(read("".join(pieces)), dict)
