"""Networks on the CPU, through OpenVINO."""

import sys
import threading
from functools import cache
from typing import Any

from acutance.imaging.pixels import Pixels


@cache
def import_openvino() -> Any:
    """Import OpenVINO without its model converter, which sends telemetry as it loads."""
    converter = "openvino.tools.ovc"
    blocked = converter not in sys.modules
    if blocked:
        sys.modules[converter] = None  # type: ignore[assignment]
    try:
        import openvino
    finally:
        if blocked:
            del sys.modules[converter]
    return openvino


_ONE_CORE = {
    "NUM_STREAMS": 1,
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
    # The default, bfloat16, would keep only 8 bits of the picture itself.
    "INFERENCE_PRECISION_HINT": "f32",
}


class OpenVINOEngine:
    """One graph for all tile sizes. Each calling thread compiles it once and runs it itself.

    Tiles in parallel beat threads within a layer, which wait for each other. OpenVINO's own
    streams would do as well, but they hang in a process that was forked.
    """

    def __init__(self, onnx_graph: bytes, output: str = "detail") -> None:
        self._onnx_graph = onnx_graph
        self._output = output
        # Not threading.local, which a fork clears: freeing a request there waits for a lost thread.
        self._requests: dict[int, Any] = {}

    def __call__(self, luma: Pixels) -> Pixels:
        """The detail for one padded plane. It is valid until this thread's next call."""
        if (thread := threading.get_ident()) not in self._requests:
            self._requests[thread] = self._compile()
        outputs = self._requests[thread].infer(
            luma[None, None], share_inputs=True, share_outputs=True
        )
        detail: Pixels = outputs[0][0]
        return detail

    def _compile(self) -> Any:
        with _importing:
            openvino = import_openvino()
        core = openvino.Core()
        graph = core.read_model(self._onnx_graph)
        pruned = openvino.Model([graph.output(self._output)], graph.get_parameters())
        return core.compile_model(pruned, "CPU", _ONE_CORE).create_infer_request()


_importing = threading.Lock()
