"""Loaded models."""

import os
import threading
from functools import lru_cache
from pathlib import Path

from acutance.runtime.card import CARD_FILE, graph_file, read_card, read_part
from acutance.runtime.catalog import DEFAULT_MODEL, find_model
from acutance.runtime.devices import CPU
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.runtime.tile import Engine
from acutance.runtime.tile_graph import Source


class Model:
    """A model ready to run. It compiles each graph on first use, and threads may share it."""

    def __init__(self, folder: Path, output: str = "detail") -> None:
        self.folder = folder
        self._output = output
        self.card = read_card(folder)
        self._graphs = {
            name: read_part(folder, self.card, name)
            for scale in self.card.scales
            for name in {graph_file(scale, False), graph_file(scale, self.card.int8)}
        }
        self._on_gpu: dict[tuple[int, float, str], Engine] = {}

    def engine(self, scale: int, eight_bit: bool, device: str = CPU) -> Engine:
        """Deeper pictures always run in float32, which keeps their fine levels."""
        white, coarse = 255 if eight_bit else 1, eight_bit and self.card.int8
        if device == CPU:
            graph = self._graphs[graph_file(scale, coarse)]
            return OpenVINOEngine(Source(graph, self._output, scale, self.card.radius, white))
        from acutance.runtime.torch_engine import TorchEngine

        with _loading:
            if (key := (scale, white, device)) not in self._on_gpu:
                self._on_gpu[key] = TorchEngine(self.folder, self._output, *key, half=coarse)
            return self._on_gpu[key]

    def __reduce__(self) -> tuple[object, ...]:
        return load_model, (self.folder,)

    def __repr__(self) -> str:
        return f"<acutance.Model {self.card.name}>"


ModelChoice = str | os.PathLike[str] | Model


def load_model(model: ModelChoice = DEFAULT_MODEL) -> Model:
    """The model with this name or folder. It is loaded once, and again if it is retrained."""
    if isinstance(model, Model):
        return model
    folder = find_model(model)
    card = folder / CARD_FILE
    with _loading:
        return _load(folder, card.stat().st_mtime_ns if card.is_file() else 0)


_loading = threading.Lock()


@lru_cache(maxsize=16)
def _load(folder: Path, _modified: int) -> Model:
    return Model(folder)
