"""From a trained network to ONNX graphs."""

import logging
import warnings
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn

from acutance.networks.base import Network, in_colour, luma_of


class _AtScale(nn.Module):
    def __init__(self, network: Network, scale: int) -> None:
        super().__init__()
        self.network = network
        self.scale = scale

    def forward(self, luma: Tensor) -> tuple[Tensor, ...]:
        details = self.network.details(luma, self.scale)
        return self.network.add_bicubic(details[0], luma, self.scale), *details


class _WholePicture(nn.Module):
    """What the pipeline does around a network: mirrored borders, luma, and bicubic colour."""

    def __init__(self, network: Network, scale: int) -> None:
        super().__init__()
        self.network = network
        self.scale = scale

    def forward(self, picture: Tensor) -> Tensor:
        radius, block, (height, width) = self.network.radius, self.network.block, picture.shape[2:]
        for axis in (2, 3):  # ONNX's own padding has no mirror that repeats the edge
            side = picture.shape[axis]
            start, whole = 2 * side * radius - radius, (side + block - 1) // block * block
            folded = torch.arange(start, start + whole + 2 * radius)
            folded = folded - folded // (2 * side) * (2 * side)
            picture = picture.index_select(axis, torch.minimum(folded, 2 * side - 1 - folded))
        detail = self.network.detail(luma_of(picture), self.scale)
        enlarged = in_colour(detail, picture, self.scale, radius)
        return enlarged[..., : height * self.scale, : width * self.scale]


def export_graph(network: Network, scale: int) -> bytes:
    """The graph from `luma`, with a margin of the radius, to `enlarged` and `detail`."""
    side = 2 * network.radius + 8
    example = torch.zeros(1, 1, side, side + 2)
    return _export(
        _AtScale(network, scale), example, "luma", ["enlarged", "detail", *network.branches], {}
    )


def export_standalone(network: Network, scale: int, channels: int) -> bytes:
    """The graph for other programs, from `input` to `output`: (batch, channels, height, width)."""
    module, example = _WholePicture(network, scale), torch.zeros(2, channels, 24, 26)
    return _export(module, example, "input", ["output"], {0: "batch"})


def _export(
    module: nn.Module, example: Tensor, name: str, outputs: list[str], axes: dict[int, str]
) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            module.eval(),
            (example,),
            input_names=[name],
            output_names=outputs,
            dynamic_shapes=(axes | {2: "height", 3: "width"},),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # Folds DLN's matrix products, which the default size limits would leave for run time.
    onnxscript.optimizer.optimize_ir(program.model, input_size_limit=2**22, output_size_limit=2**22)
    return bytes(_without_notes(program.model_proto).SerializeToString())


def _without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """The exporter records stack traces, which would publish the trainer's file paths."""
    graph = model.graph
    del graph.value_info[:]
    items: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in items:
        del item.metadata_props[:]
    return model
