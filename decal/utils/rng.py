"""Random numbers. Each stream is a function of its key alone, so no image depends on another."""

import colorsys
import math
from functools import lru_cache
from random import Random

import numpy as np


class Rng(Random):
    """A random stream. It is Python's generator, which is faster than NumPy's for single numbers.

    Args:
        key: Any values with a stable `repr`. The same key gives the same stream.
    """

    def __init__(self, *key: object) -> None:
        super().__init__(repr(key))

    def happens(self, probability: float) -> bool:
        """True with this `probability`, from 0 to 1."""
        return self.random() < probability

    def within(self, limit: float) -> float:
        """A uniform number from minus `limit` to `limit`."""
        return self.uniform(-limit, limit)

    def mostly_small(self, limit: float) -> float:
        """Within plus or minus `limit`, and usually near zero."""
        return self.within(limit) * self.random()

    def log_uniform(self, low: float, high: float) -> float:
        """A number from `low` to `high`, both positive, whose logarithm is uniform."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def colour(self) -> np.ndarray:
        """RGB in 0-255, as things are painted: often white, black or grey, otherwise any hue."""
        kind = self.random()
        if kind < 0.27:
            saturation, value = self.uniform(0, 0.1), self.uniform(0.78, 1)
        elif kind < 0.47:
            saturation, value = self.uniform(0, 0.4), self.uniform(0, 0.2)
        elif kind < 0.62:
            saturation, value = self.uniform(0, 0.25), self.uniform(0.2, 0.85)
        else:
            saturation, value = self.uniform(0.35, 1), self.uniform(0.3, 1)
        return np.array(colorsys.hsv_to_rgb(self.random(), saturation, 255.0 * value))

    def branch(self) -> "Rng":
        """A new stream. However many numbers are taken from it, this one's stay the same."""
        return Rng(self.getrandbits(64))

    def arrays(self) -> np.random.Generator:
        """A NumPy generator that is seeded from this stream."""
        return np.random.default_rng(self.getrandbits(64))


@lru_cache(256)
def _shuffled(count: int, key: tuple[object, ...]) -> np.ndarray:
    return Rng(*key).arrays().permutation(count).astype(np.int32)


def in_turn(index: int, count: int, *key: object) -> int:
    """A number below `count`. Each run of `count` indices gives every number once, shuffled."""
    return int(_shuffled(count, (*key, index // count))[index % count])
