"""Networks on the CPU, through OpenVINO."""

import os
import threading
from collections.abc import Callable
from functools import lru_cache

from acutance.imaging.pixels import Pixels
from acutance.runtime.openvino_core import compiled, first_use
from acutance.runtime.tile_graph import Source, tile_graph
from acutance.runtime.tiling import TILE_SHAPES

_Run = Callable[[Pixels], tuple[Pixels, ...]]
# Not threading.local, which a fork clears: freeing a graph there waits for a lost thread.
_compilers: dict[tuple[int, int], Callable[..., _Run]] = {}


class OpenVINOEngine:
    """Each calling thread compiles a graph for each shape of tile, and runs it itself.

    Tiles in parallel beat threads within a layer, which wait for each other. OpenVINO's own
    streams would do as well, but they hang in a process that was forked.
    """

    def __init__(self, source: Source) -> None:
        self._source = source

    def __call__(self, padded: Pixels, out: Pixels) -> None:
        if (thread := (os.getpid(), threading.get_ident())) not in _compilers:
            _compilers[thread] = lru_cache(TILE_SHAPES)(_compile)
        run = _compilers[thread](self._source, padded.shape, padded.dtype.name, out.dtype.name)
        for phase, rows in enumerate(run(padded)):
            target = out[phase :: self._source.scale]
            target[:] = rows[: target.shape[0], : target.shape[1]]


def _compile(source: Source, shape: tuple[int, ...], given: str, wanted: str) -> _Run:
    with first_use:
        graph = tile_graph(source, shape, given, wanted)
    return compiled(graph)
