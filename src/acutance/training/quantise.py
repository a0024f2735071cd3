"""Post-training int8 quantisation of an ONNX graph."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from acutance.imaging.pixels import Pixels
from acutance.runtime.openvino_engine import OpenVINOEngine

# Without VNNI a CPU adds pairs of 8-bit products in 16 bits. 7-bit weights cannot saturate that.
_WEIGHT_LEVELS = 63
_DAMPING = 1e-4
# Rare features above this share of the largest one are clipped, for finer steps in all the rest.
_HEADROOM = 0.85
_LARGEST_BOOST = 16


def quantise(onnx_graph: bytes, pictures: Sequence[Pixels]) -> bytes:
    """Make every convolution after a ReLU an integer one, calibrated on padded luma `pictures`.

    The convolutions that read the picture itself stay in float, and so does the last one's output.
    """
    onnx_graph = _equalised(onnx_graph, pictures)
    model = onnx.load_from_string(onnx_graph)
    graph = model.graph
    rectified = {node.output[0] for node in graph.node if node.op_type == "Relu"}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in [n for n in graph.node if n.op_type == "Conv" and n.input[0] in rectified]:
        features = _features(onnx_graph, node.input[0], pictures)
        weights = constants[node.input[1]]
        dilation = helper.get_node_attr_value(node, "dilations")[0]
        levels, steps = _rounded(numpy_helper.to_array(weights), features, dilation)
        peak = max(float(planes.max()) for planes in features) or 1.0
        graph.initializer.remove(weights)
        _insert_quantisers(graph, node, _HEADROOM * peak / 255, levels, steps)
    return bytes(model.SerializeToString())


def _equalised(onnx_graph: bytes, pictures: Sequence[Pixels]) -> bytes:
    """The same function, with weak channels raised so that each fills the 8 bits.

    A gain passes through a ReLU, so the next convolution can take it out again.
    """
    model = onnx.load_from_string(onnx_graph)
    nodes = model.graph.node
    makers = {node.output[0]: node for node in nodes}
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for relu in (node for node in nodes if node.op_type == "Relu"):
        layers = [makers[relu.input[0]], *(n for n in nodes if relu.output[0] in n.input)]
        if [(layer.op_type, len(layer.input)) for layer in layers] != [("Conv", 2)] * 2:
            continue  # a skip or a bias would not share the gain
        features = _features(onnx_graph, relu.output[0], pictures)
        peaks = np.max([planes.max(axis=(1, 2)) for planes in features], axis=0) + 1e-12
        gains = np.minimum(peaks.max() / peaks, _LARGEST_BOOST)[:, None, None]
        for layer, factor in zip(layers, (gains[:, None], 1 / gains), strict=True):
            weights = constants[layer.input[1]]
            scaled = numpy_helper.to_array(weights) * factor
            weights.CopyFrom(numpy_helper.from_array(scaled, weights.name))
    return bytes(model.SerializeToString())


def _features(onnx_graph: bytes, name: str, pictures: Sequence[Pixels]) -> list[Pixels]:
    model = onnx.load_from_string(onnx_graph)
    model.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    engine = OpenVINOEngine(model.SerializeToString(), output=name)
    return [engine(picture).copy() for picture in pictures]


def _rounded(weights: Pixels, features: Sequence[Pixels], dilation: int) -> tuple[Pixels, Pixels]:
    """Integer weights and a step for each output channel.

    Each weight's rounding error is passed to the weights still to come, in proportion to how
    their inputs correlate (GPTQ, Frantar et al. 2022). Neighbouring features are nearly equal,
    so this cancels most of it.
    """
    span = dilation * (weights.shape[-1] - 1) + 1
    remaining = weights.reshape(len(weights), -1).astype(np.float64)
    moments = np.zeros((remaining.shape[1],) * 2)
    for planes in features:
        windows = np.lib.stride_tricks.sliding_window_view(planes, (span, span), (1, 2))
        inputs = windows[:, ::2, ::2, ::dilation, ::dilation].transpose(0, 3, 4, 1, 2)
        # On plain pictures float32's rounding outweighs the damping, and the factoring fails.
        inputs = inputs.reshape(len(moments), -1).astype(np.float64)
        moments += inputs @ inputs.T
    moments += np.eye(len(moments)) * (_DAMPING * moments.diagonal().mean() + 1e-12)
    spread = np.linalg.cholesky(np.linalg.inv(moments)).T
    steps = np.maximum(np.abs(remaining).max(axis=1), 1e-12) / _WEIGHT_LEVELS
    levels = np.empty(remaining.shape, np.int8)
    for index, row in enumerate(spread):
        column = remaining[:, index]
        levels[:, index] = np.clip(np.round(column / steps), -_WEIGHT_LEVELS, _WEIGHT_LEVELS)
        remaining -= np.outer((column - levels[:, index] * steps) / row[index], row)
    return levels.reshape(weights.shape), steps.astype(np.float32)


def _insert_quantisers(
    graph: onnx.GraphProto, node: onnx.NodeProto, step: float, levels: Pixels, steps: Pixels
) -> None:
    def named(role: str) -> str:
        return f"{node.output[0]}_{role}"

    constants: dict[str, Pixels] = {
        "step": np.array(step, np.float32),
        "zero": np.array(0, np.uint8),
        "levels": levels,
        "steps": steps,
        "zeros": np.zeros(len(steps), np.int8),
    }
    for role, value in constants.items():
        graph.initializer.append(numpy_helper.from_array(value, named(role)))
    scale, weights = [named("step"), named("zero")], map(named, ("levels", "steps", "zeros"))
    position = list(graph.node).index(node)
    added = [
        helper.make_node("QuantizeLinear", [node.input[0], *scale], [named("bytes")]),
        helper.make_node("DequantizeLinear", [named("bytes"), *scale], [named("input")]),
        helper.make_node("DequantizeLinear", list(weights), [named("weights")], axis=0),
    ]
    features = node.input[0]
    for reader in graph.node[position:]:  # a skip that read the floats would keep them alive
        reader.input[:] = [named("input") if name == features else name for name in reader.input]
    node.input[1] = named("weights")
    for offset, new in enumerate(added):
        graph.node.insert(position + offset, new)
