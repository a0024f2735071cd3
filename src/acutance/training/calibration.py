"""What each layer of an ONNX graph reads on a set of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper

from acutance.imaging.pixels import Pixels
from acutance.runtime.openvino_core import compiled, read_graph

_WINDOWS_PER_SIDE = 20


@dataclass
class Inputs:
    peaks: Pixels
    """Of each channel."""
    moments: Pixels
    """Between the values of a window, in the order of the layer's weights."""


def observe(
    onnx_graph: bytes, layers: Sequence[tuple[str, int, int]], pictures: Sequence[Pixels]
) -> list[Inputs]:
    """Each layer is given by the name of its input, its kernel's side and its dilation."""
    model, names = onnx.load_from_string(onnx_graph), [name for name, *_ in layers]
    for name in names:
        model.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    run = compiled(read_graph(model.SerializeToString(), *names))
    seen = [Inputs(*np.zeros((2, 1))) for _ in layers]
    for picture in pictures:
        features = run(picture[None, None])
        for inputs, (planes,), (_, side, dilation) in zip(seen, features, layers, strict=True):
            inputs.peaks = np.maximum(inputs.peaks, planes.max(axis=(1, 2)))
            span, skip = dilation * (side - 1) + 1, 1 + planes.shape[1] // _WINDOWS_PER_SIDE
            windows = sliding_window_view(planes, (span, span), (1, 2))
            values = windows[:, ::skip, ::skip, ::dilation, ::dilation].transpose(0, 3, 4, 1, 2)
            # On plain pictures float32's rounding outweighs the damping, and the factoring fails.
            values = values.reshape(len(planes) * side**2, -1).astype(np.float64)
            inputs.moments = inputs.moments + values @ values.T
    return seen
