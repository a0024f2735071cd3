"""Plain stacks with random weights that cost what well-known peers cost."""

import numpy as np
import torch
from torch import nn

from acutance.imaging.strips import Strips
from acutance.networks.baselines import VDSR, VDSRSettings
from acutance.runtime.openvino_core import import_openvino
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.runtime.tile import TileEnlarger
from acutance.runtime.tile_graph import Source
from acutance.runtime.tiling import enlarged
from acutance.training.export import export_graph
from acutance.training.quantise import quantise

SHAPES = {"small": (16, 4), "medium": (32, 6), "large": (48, 10)}
"""Channels and hidden layers. They stand in for ETDS-T, ETDS-M and PlainUSR-M."""


def _convolutions(size, scale):
    channels, hidden = SHAPES[size]
    widths = [3, *[channels] * (hidden + 1), 3 * scale**2]
    return [nn.Conv2d(*widths[index : index + 2], 3, padding=1) for index in range(hidden + 2)]


def tuned(size, scale=2):
    """8-bit RGB in and out, all in one OpenVINO graph at its default precision."""
    openvino = import_openvino()
    ops = openvino.opset13
    picture = ops.parameter([1, -1, -1, 3], np.uint8)
    planes = ops.transpose(ops.convert(picture, np.float32), [0, 3, 1, 2])
    *body, last = _convolutions(size, scale)
    for layer in (*body, last):
        weights, bias = (tensor.detach().numpy() for tensor in layer.parameters())
        planes = ops.convolution(planes, weights, [1, 1], [1, 1], [1, 1], [1, 1])
        planes = ops.add(planes, bias.reshape(1, -1, 1, 1))
        planes = planes if layer is last else ops.relu(planes)
    planes = ops.clamp(ops.depth_to_space(planes, "blocks_first", scale), 0, 255)
    graph = openvino.Model([ops.transpose(ops.convert(planes, np.uint8), [0, 2, 3, 1])], [picture])
    requests = {}

    def enlarge(pixels):
        if pixels.shape not in requests:  # a fixed shape is the peer's best case
            graph.reshape([1, *pixels.shape])
            compiled = openvino.Core().compile_model(graph, "CPU", {"PERFORMANCE_HINT": "LATENCY"})
            requests[pixels.shape] = compiled.create_infer_request()
        return requests[pixels.shape].infer(pixels[None], share_inputs=True)[0][0]

    return enlarge


def eager(size, scale=2):
    """The same network as its authors would ship it: eager torch in float32."""
    layers = [step for layer in _convolutions(size, scale) for step in (layer, nn.ReLU())]
    network = nn.Sequential(*layers[:-1], nn.PixelShuffle(scale))

    @torch.inference_mode()
    def enlarge(pixels):
        planes = torch.from_numpy(pixels).permute(2, 0, 1)[None].float()
        return network(planes)[0].clamp(0, 255).byte().permute(1, 2, 0).numpy()

    return enlarge


def vdsr():
    """VDSR's shape at ×3, through Acutance's own quantiser, engine and tiler."""
    network = VDSR(VDSRSettings(), 3)
    nn.init.normal_(network.branch.last, std=0.01)
    noise = np.random.default_rng(0).random((40, 40), np.float32)
    graph = quantise(export_graph(network, 3), [noise])
    engine = OpenVINOEngine(Source(graph, "detail", 3, network.radius, 255))
    enlarge = TileEnlarger(engine, 3, network.radius, 255)
    return lambda pixels: enlarged(Strips.of(pixels), enlarge, network.tile).gather()
