"""The score that a track needs in order to be reported."""

from collections import deque

import numpy as np
import pytest

from decal.inference.tracking.tracks import Placement, Track


@pytest.mark.parametrize(("threshold", "needed"), [(0.8, 0.615), (0.5, 0.43), (0.25, 0.25)])
def test_a_large_steady_track_is_allowed_less_only_by_a_cautious_threshold(threshold, needed):
    latest = Placement(np.array([0, 0, 400, 400]), 0.5, None)
    track = Track(0, latest, np.zeros((8, 8)), 0, 1, size=0.3, scores=deque([0.5] * 5))
    assert track.needed_score(threshold) == pytest.approx(needed, abs=0.001)
