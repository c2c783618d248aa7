"""Feeds tiles to a network: side by side on a CPU, in batches on a GPU, and in parts if crowded."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from decal.inference.networks.candidates import BatchNetwork, Candidates, Network
from decal.inference.tiles import Tile, TileResult, halves
from decal.utils.parallel import map_in_threads

Key = TypeVar("Key")
_CROWD = 12
"""With this many clear candidates, a network's limit on its best anchors may have hidden others."""
_CLEAR_SCORE = 0.4
_SMALLEST_SPLIT = 288


def run_tiles(
    network: Network, tiles: Iterable[tuple[Key, Tile]]
) -> Iterator[tuple[Key, TileResult]]:
    """Search tiles, each with any key of the caller's. The results come in the tiles' order."""

    def look(key: Key, tile: Tile, found: Candidates | None = None) -> list[tuple[Key, TileResult]]:
        rgb, layout = tile
        found = found or network(rgb)
        results = [(key, layout.locate(found))]
        if _may_hide_objects(found) and max(rgb.shape[:2]) > _SMALLEST_SPLIT:
            results += [result for half in halves(tile) for result in look(key, half)]
        return results

    threads = network.prepare()
    if isinstance(network, BatchNetwork):
        for batch in _batches(tiles, network.batch_pixels):
            outputs = network.batch([rgb for _, (rgb, _) in batch])
            for (key, tile), found in zip(batch, outputs, strict=True):
                yield from look(key, tile, found)
    else:
        for results in map_in_threads(look, tiles, threads):
            yield from results


def _may_hide_objects(found: Candidates) -> bool:
    return not found.is_complete and int((found.scores > _CLEAR_SCORE).sum()) >= _CROWD


def _batches(tiles: Iterable[tuple[Key, Tile]], pixels: int) -> Iterator[list[tuple[Key, Tile]]]:
    """Consecutive tiles, until they have `pixels` between them."""
    batch, area = [], 0
    for key, (rgb, layout) in tiles:
        batch.append((key, (rgb, layout)))
        area += rgb.shape[0] * rgb.shape[1]
        if area >= pixels:
            yield batch
            batch, area = [], 0
    if batch:
        yield batch
