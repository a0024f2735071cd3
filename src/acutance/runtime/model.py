"""Loaded models."""

import os
import threading
from functools import lru_cache
from pathlib import Path

from acutance.runtime.card import CARD_FILE, graph_file, read_card, read_part
from acutance.runtime.catalog import DEFAULT_MODEL, find_model
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.runtime.tile import Engine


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
        self._engines: dict[str, Engine] = {}
        self._lock = threading.Lock()

    def engine(self, scale: int, eight_bit: bool) -> Engine:
        """Deeper pictures always run in float, which keeps their fine levels."""
        name = graph_file(scale, eight_bit and self.card.int8)
        with self._lock:
            if name not in self._engines:
                self._engines[name] = OpenVINOEngine(self._graphs[name], self._output)
            return self._engines[name]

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
