"""From a float ONNX graph to an int8 one."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from acutance.imaging.pixels import Pixels
from acutance.networks.rounding import BYTE, SIGNED_ZERO, WEIGHT_LEVELS
from acutance.training.calibration import Inputs, observe

_DAMPING = 1e-4
# Rare features above this share of the largest one are clipped, for finer steps in all the rest.
_HEADROOM = 0.85
_LARGEST_BOOST = 16


def quantise(onnx_graph: bytes, pictures: Sequence[Pixels]) -> bytes:
    """Make every convolution after a ReLU an integer one, calibrated on padded luma `pictures`.

    The convolutions that read the picture itself stay in float, and so does the last one's output.
    """
    model = onnx.load_from_string(onnx_graph)
    graph, makers, layers = model.graph, *_layers(model.graph, "Relu")
    stored = {tensor.name: tensor for tensor in graph.initializer}
    weights = {name: numpy_helper.to_array(tensor).copy() for name, tensor in stored.items()}
    dilations = (helper.get_node_attr_value(layer, "dilations")[0] for layer in layers)
    windows = [
        (layer.input[0], weights[layer.input[1]].shape[-1], next(dilations)) for layer in layers
    ]
    seen = observe(onnx_graph, windows, pictures)
    for layer, inputs in zip(layers, seen, strict=True):
        before = makers[makers[layer.input[0]].input[0]]
        joined = [before, *(node for node in graph.node if layer.input[0] in node.input)]
        # A skip or a bias would not share a gain.
        if [(node.op_type, len(node.input)) for node in joined] == [("Conv", 2)] * 2:
            name = before.input[1]
            _equalise(inputs, weights[name], weights[layer.input[1]])
            stored[name].CopyFrom(numpy_helper.from_array(weights[name], name))
    for layer, inputs in zip(layers, seen, strict=True):
        step = _HEADROOM * float(inputs.peaks.max() or 1) / BYTE
        _insert_quantisers(graph, layer, step, *_rounded(weights[layer.input[1]], inputs.moments))
    return _without_unused(model)


def as_trained(onnx_graph: bytes) -> bytes:
    """The integer graph of a network that was trained in bytes, whose PReLUs have slopes 0 or 1.

    Raised clear of zero by a bias, a linear channel passes a plain ReLU, which costs nothing.
    """
    model = onnx.load_from_string(onnx_graph)
    graph, makers, layers = model.graph, *_layers(model.graph, "PRelu")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    biases: dict[str, Pixels] = {}
    for layer in layers:
        rectifier, weights = makers[layer.input[0]], constants[layer.input[1]]
        raised = SIGNED_ZERO * constants[rectifier.input.pop()].ravel().astype(np.float64)
        rectifier.op_type = "Relu"
        steps = _steps(weights)
        levels = np.round(weights / steps[:, None, None, None]).astype(np.int8)
        biases[rectifier.input[0]] = biases.get(rectifier.input[0], 0) + raised
        biases[layer.output[0]] = -(levels.sum(axis=(2, 3)) @ raised) * steps
        _insert_quantisers(graph, layer, 1, levels, steps)
    for name, bias in biases.items():
        makers[name].input.append(f"{name}_bias")
        graph.initializer.append(numpy_helper.from_array(bias.astype(np.float32), f"{name}_bias"))
    return _without_unused(model)


def _layers(
    graph: onnx.GraphProto, rectifier: str
) -> tuple[dict[str, onnx.NodeProto], list[onnx.NodeProto]]:
    """Every node by its output's name, and the convolutions that follow this kind of node."""
    makers = {node.output[0]: node for node in graph.node}
    rectified = {name for name, node in makers.items() if node.op_type == rectifier}
    return makers, [n for n in graph.node if n.op_type == "Conv" and n.input[0] in rectified]


def _without_unused(model: onnx.ModelProto) -> bytes:
    used = {name for node in model.graph.node for name in node.input}
    for tensor in [each for each in model.graph.initializer if each.name not in used]:
        model.graph.initializer.remove(tensor)
    return bytes(model.SerializeToString())


def _equalise(inputs: Inputs, before: Pixels, after: Pixels) -> None:
    """Raise weak channels so that each fills the 8 bits, in the weights and in `inputs`.

    A gain passes through a ReLU, so the next convolution can take it out again.
    """
    peaks = inputs.peaks + 1e-12
    gains = np.minimum(peaks.max() / peaks, _LARGEST_BOOST)
    before *= gains[:, None, None, None]
    after /= gains[:, None, None]
    inputs.peaks *= gains
    each_tap = gains.repeat(after[0, 0].size)
    inputs.moments *= np.outer(each_tap, each_tap)


def _steps(weights: Pixels) -> Pixels:
    peaks = np.abs(weights.reshape(len(weights), -1)).max(axis=1)
    steps: Pixels = np.maximum(peaks, 1e-12) / WEIGHT_LEVELS
    return steps


def _rounded(weights: Pixels, moments: Pixels) -> tuple[Pixels, Pixels]:
    """Integer weights and a step for each output channel.

    Each weight's rounding error is passed to the weights still to come, in proportion to how
    their inputs correlate (GPTQ, Frantar et al. 2022). Neighbouring features are nearly equal,
    so this cancels most of it.
    """
    remaining = weights.reshape(len(weights), -1).astype(np.float64)
    moments = moments + np.eye(len(moments)) * (_DAMPING * moments.diagonal().mean() + 1e-12)
    spread = np.linalg.cholesky(np.linalg.inv(moments)).T
    steps = _steps(remaining)
    levels = np.empty(remaining.shape, np.int8)
    for index, row in enumerate(spread):
        column = remaining[:, index]
        levels[:, index] = np.clip(np.round(column / steps), -WEIGHT_LEVELS, WEIGHT_LEVELS)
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
