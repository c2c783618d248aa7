"""The order in which detections are offered for review."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

_BANDS = 10


def score_band(score: float) -> int:
    """Which tenth of the range from 0 to 1 a score lies in, from 0 to 9."""
    return min(int(score * _BANDS), _BANDS - 1)


def informative_first(hits: Sequence[dict[str, Any]], threshold: float) -> list[dict[str, Any]]:
    """Take one hit from each class's bands of scores in turn, nearest the threshold first.

    Most hits are sure ones, which teach little, so this brings the doubtful ones forward. Within a
    band the order is shuffled, so that those judged are a stratified sample to estimate from.

    Args:
        hits: Each has a `class`, a `score` and a `box`.
        threshold: The model's.
    """
    strata = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: zlib.crc32(f"{hit['box']}{hit['score']}".encode())):
        strata[hit["class"], score_band(hit["score"])].append(hit)
    turns = [
        (turn, abs((band + 0.5) / _BANDS - threshold), hit)
        for (_, band), members in strata.items()
        for turn, hit in enumerate(members)
    ]
    return [hit for *_, hit in sorted(turns, key=lambda entry: entry[:2])]
