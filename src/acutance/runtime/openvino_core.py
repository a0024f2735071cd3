"""Reading and compiling graphs with OpenVINO."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from acutance.imaging.pixels import Pixels

first_use = threading.RLock()
"""OpenVINO's bindings set up their NumPy types on first use. Two threads there can deadlock."""


@cache
def import_openvino() -> Any:
    """Import OpenVINO without its model converter, which sends telemetry as it loads."""
    converter = "openvino.tools.ovc"
    with first_use:
        blocked = converter not in sys.modules
        if blocked:
            sys.modules[converter] = None  # type: ignore[assignment]
        try:
            import openvino
        finally:
            if blocked:
                del sys.modules[converter]
    return openvino


@cache
def _core_of(_process: int) -> Any:
    return import_openvino().Core()


def core() -> Any:
    """One for each process, never freed.

    A core gives its thread a new signal stack. Freed out of order or on another thread, it leaves
    that stack unmapped, and the next signal, such as Ctrl-C, crashes the process.
    """
    with first_use:
        return _core_of(os.getpid())


_ONE_CORE = {
    "NUM_STREAMS": 0,  # 1 would keep two idle threads for every graph
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    # The default, bfloat16, would keep only 8 bits of the picture itself.
    "INFERENCE_PRECISION_HINT": "f32",
}


def read_graph(onnx_graph: bytes, *outputs: str) -> Any:
    """The part of an ONNX graph that gives some of its outputs."""
    graph = core().read_model(onnx_graph)
    return import_openvino().Model([graph.output(name) for name in outputs], graph.get_parameters())


def compiled(graph: Any) -> Callable[[Pixels], tuple[Pixels, ...]]:
    """A function that runs on its caller's thread. Its results are valid until its next call."""
    request = core().compile_model(graph, "CPU", _ONE_CORE).create_infer_request()
    guard: AbstractContextManager[object] = first_use

    def run(pixels: Pixels) -> tuple[Pixels, ...]:
        nonlocal guard
        with guard:
            outputs = request.infer(pixels, share_inputs=True, share_outputs=True)
        guard = nullcontext()
        return tuple(outputs.values())

    return run


def plane_runner(onnx_graph: bytes) -> Callable[[Pixels], Pixels]:
    """From a padded luma plane of any size to the bare network's detail."""
    run = compiled(read_graph(onnx_graph, "detail"))
    return lambda luma: run(luma[None, None])[0][0].copy()
