"""A model's folder on a CPU: its graphs run in ONNX Runtime, and torch loads only if needed."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from decal.inference.networks.candidates import Candidates, Network
from decal.inference.networks.graphs import WHOLE, hash_sources, read_graphs, write_graphs
from decal.inference.networks.rcnn import RcnnNetwork, TileFeatures
from decal.inference.networks.whole import WholeNetwork
from decal.utils.errors import DecalError
from decal.utils.requirements import require_detectron2
from decal.utils.stages import import_stage


def torch_backend() -> Any:
    """The module `train.modeling.backend`, whose import takes seconds."""
    require_detectron2()
    return import_stage("train.modeling.backend")


class FolderNetwork:
    """Runs the graphs in a model's folder. If it has none, they are traced at the first search.

    An architecture that is not traced runs in torch.

    Attributes:
        class_count: The number of classes, less the background.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder.absolute(), threading.RLock()
        self._in_torch: Any = None
        self._running: Network | None = None
        self._may_be_edited = False
        self._graphs = read_graphs(folder)
        if self._graphs:
            self.class_count = self._graphs.class_count
        else:
            self._sources = hash_sources(folder)
            self._in_torch = torch_backend().open_network(folder, "cpu")
            self.class_count = self._in_torch.class_count

    @property
    def model(self) -> Any:
        """The Detectron2 model. Changes to it count only if made before the first search."""
        self._may_be_edited = True
        return self._torch_network().model

    @property
    def cfg(self) -> Any:
        """The Detectron2 config."""
        return self._torch_network().cfg

    def prepare(self) -> int:
        return self._network().prepare()

    def __call__(self, rgb: np.ndarray) -> Candidates:
        return self._network()(rgb)

    def features(self, rgb: np.ndarray) -> TileFeatures:
        """The features of RGB uint8 pixels of (height, width, 3), to embed boxes from."""
        network = self._network()
        if not isinstance(network, RcnnNetwork):
            raise DecalError(f"'{self._folder}' gives no embeddings: that takes a traced R-CNN.")
        return network.features(rgb)

    def _torch_network(self) -> Any:
        with self._lock:
            if self._in_torch is None:
                self._in_torch = torch_backend().open_network(self._folder, "cpu")
            return self._in_torch

    def _network(self) -> Network:
        with self._lock:
            if self._running is None:
                self._running = self._start()
                self._graphs = None  # The sessions have their own copies.
            return self._running

    def _start(self) -> Network:
        graphs = self._graphs
        if graphs is None or self._may_be_edited:
            graphs = torch_backend().trace_graphs(self._torch_network())
            if graphs is None:
                return self._torch_network()
            if not self._may_be_edited:
                with suppress(OSError):  # A read-only folder is traced again at each start.
                    write_graphs(self._folder, graphs, self._sources)
        return WholeNetwork(graphs.parts[WHOLE]) if WHOLE in graphs.parts else RcnnNetwork(graphs)
