"""Class names match whatever their case or Unicode form."""

from pathlib import Path

import pytest

from decal.data.class_names import match_names, merge_names, select_names
from decal.data.dataset import Annotation, Dataset, Sample
from decal.utils.errors import DecalError


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["DHL", "ups"], ["fedex", "dhl"], [1, None]),
        (["CAFE\u0301", "STRASSE", "\uff24HL"], ["café", "straße", "dhl"], [0, 1, 2]),
        (["a", "A", "e\u0301"], ["A", "é"], [None, 0, 1]),
        (["a"], ["A"], [None]),
        (["Gap", "GAP"], ["GAP"], [None, 0]),
        (["gap"], ["Gap", "GAP"], [None]),
    ],
)
def test_matching(names, known, expected):
    assert match_names(names, known) == expected


def test_merging_keeps_the_first_spelling_and_pairs_that_a_source_tells_apart():
    assert merge_names(["dhl", "a"], ["DHL", "A"]) == ["dhl", "a", "A"]
    assert merge_names(["gap"], ["GAP"], ["GAP", "gap"]) == ["gap", "GAP"]


def test_selecting():
    assert select_names(["dhl", "ups", "gls"], "UPS, DHL,dhl,") == ["ups", "dhl"]
    assert select_names(["Acme, Inc.", "ups"], "acme, inc.") == ["Acme, Inc."]
    with pytest.raises(DecalError, match="Did you mean 'ups'"):
        select_names(["dhl", "ups"], ["upps"])


def test_a_data_set_takes_a_models_names():
    sample = Sample(Path("a.jpg"), (9, 9), [Annotation(0, (0, 0, 5, 5))])
    dataset = Dataset(Path(), ["DHL"], [sample], predicted=True).renumbered(["ups", "dhl"])
    assert dataset.labelled_names == {"dhl"}
    assert dataset.unreviewed
