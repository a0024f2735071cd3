"""Networks on the CPU, through OpenVINO."""

import sys
import threading
from functools import cache
from typing import Any

from acutance.imaging.pixels import Pixels
from acutance.runtime.workers import core_count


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


class OpenVINOEngine:
    """One graph, compiled once for all tile sizes. Each calling thread runs it on one core."""

    def __init__(self, onnx_graph: bytes, output: str = "detail") -> None:
        openvino = import_openvino()
        core = openvino.Core()
        graph = core.read_model(onnx_graph)
        pruned = openvino.Model([graph.output(output)], graph.get_parameters())
        self._compiled = core.compile_model(
            pruned,
            "CPU",
            {
                # Tiles in parallel beat threads within a layer, which wait for each other.
                "NUM_STREAMS": core_count(),
                "INFERENCE_NUM_THREADS": core_count(),
                "ENABLE_HYPER_THREADING": True,
                "ENABLE_CPU_PINNING": False,
                # The default, bfloat16, would keep only 8 bits of the picture itself.
                "INFERENCE_PRECISION_HINT": "f32",
            },
        )
        self._local = threading.local()

    def __call__(self, luma: Pixels) -> Pixels:
        """The detail for one padded plane. It is valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        outputs = self._local.request.infer(luma[None, None], share_inputs=True, share_outputs=True)
        detail: Pixels = outputs[0][0]
        return detail
