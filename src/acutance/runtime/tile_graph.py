"""A network with the colour work around it, as one OpenVINO graph for one shape of tile.

Three channels would leave most of each vector idle, so every step views a run of interleaved
pixels as the channels of one wide pixel. At a fixed shape those views cost nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from acutance.imaging.pixels import LUMA_WEIGHTS, Pixels
from acutance.imaging.resize import BICUBIC_RADIUS, bicubic_taps
from acutance.runtime.openvino_core import import_openvino, read_graph

_RUN = 2 * BICUBIC_RADIUS
_LANES = 16


class Source(NamedTuple):
    """A stored network, and how to call it."""

    onnx_graph: bytes
    output: str
    scale: int
    radius: int
    white: float


def tile_graph(source: Source, shape: tuple[int, ...], given: str, wanted: str) -> Any:
    """From padded (height, width, 1 or 3) pixels to their enlargement, of the named types.

    Output `n` has row `n` of every `scale` rows. Sides less the margin are multiples of 4.
    """
    openvino, scale = import_openvino(), source.scale
    ops = openvino.opset13
    height, width = (side - 2 * source.radius for side in shape[:2])
    channels, lanes = shape[2], math.gcd(_LANES, width * scale)
    tile = ops.parameter(shape, np.dtype(given))
    details = _detail_rows(ops, source, _luma(ops, tile, source.white), lanes)
    spare = source.radius - BICUBIC_RADIUS
    near = ops.slice(tile, [spare] * 2, [side - spare for side in shape[:2]], [1, 1], [0, 1])
    wide = _widened(ops, ops.convert(near, np.float32), scale)
    wide = _runs(ops, wide, height + 2 * BICUBIC_RADIUS, lanes * channels)
    to_each_channel = np.eye(lanes).repeat(channels, axis=0)[..., None, None] * source.white
    outputs = []
    for taps, detail in zip(bicubic_taps(scale), details, strict=True):
        filters = np.tile(taps[:, None], (lanes * channels, 1, 1, 1, 1)).astype(np.float32)
        base = ops.group_convolution(wide, filters, [1, 1], [0, 0], [0, 0], [1, 1])
        if wanted == "uint8":  # the conversion truncates
            base = ops.add(base, np.full((1, lanes * channels, 1, 1), 0.5, np.float32))
        rows = ops.add(_convolved(ops, detail, to_each_channel), base)
        if wanted == "uint8":
            rows = ops.convert(ops.clamp(rows, 0, 255), np.uint8)
        outputs.append(ops.reshape(_interleaved(ops, rows), [height, -1, channels], False))
    return openvino.Model(outputs, [tile])


def _luma(ops: Any, tile: Any, white: float) -> Any:
    rows, columns, channels = tile.shape
    values = ops.convert(tile, np.float32)
    if channels == 1:
        luma = ops.multiply(values, np.float32(1 / white))
    else:
        run = math.gcd(_LANES, rows * columns)
        weights = np.kron(np.eye(run), LUMA_WEIGHTS / white).astype(np.float32)
        luma = ops.matmul(ops.reshape(values, [-1, run * channels], False), weights, False, True)
    return ops.reshape(luma, [1, 1, rows, columns], False)


def _detail_rows(ops: Any, source: Source, luma: Any, lanes: int) -> list[Any]:
    """The network's detail at full size, as one plane for each of every `scale` rows."""
    network = read_graph(source.onnx_graph, source.output)
    network.reshape(list(luma.shape))
    network.get_parameters()[0].output(0).replace(luma.output(0))
    planes = network.get_results()[0].input_value(0)
    _, count, rows, columns = planes.shape
    side, scale = math.isqrt(count), source.scale
    blocks = ops.reshape(_interleaved(ops, planes), [rows, columns, -1, scale, side], False)
    phases = ops.split(ops.transpose(blocks, [3, 0, 2, 1, 4]), 0, scale).outputs()
    return [_runs(ops, phase, rows * side // scale, lanes) for phase in phases]


def _widened(ops: Any, pixels: Any, scale: int) -> Any:
    """Bicubic along the rows: two runs of pixels give the enlargement of the run between them."""
    rows, _, channels = pixels.shape
    taps = np.zeros((_RUN, scale, 2 * _RUN))
    for pixel in range(_RUN):
        taps[pixel, :, pixel : pixel + _RUN + 1] = bicubic_taps(scale)
    matrix = np.kron(taps.reshape(_RUN * scale, -1), np.eye(channels))
    filters = matrix.reshape(len(matrix), 1, 2, -1).transpose(0, 3, 1, 2)
    return _interleaved(ops, _convolved(ops, _runs(ops, pixels, rows, _RUN * channels), filters))


def _runs(ops: Any, values: Any, rows: int, length: int) -> Any:
    """Rows of values as (1, length, rows, runs) planes."""
    return ops.transpose(ops.reshape(values, [1, rows, -1, length], False), [0, 3, 1, 2])


def _interleaved(ops: Any, planes: Any) -> Any:
    return ops.transpose(planes, [0, 2, 3, 1])


def _convolved(ops: Any, planes: Any, filters: Pixels) -> Any:
    weights = np.ascontiguousarray(filters, np.float32)
    return ops.convolution(planes, weights, [1, 1], [0, 0], [0, 0], [1, 1])
