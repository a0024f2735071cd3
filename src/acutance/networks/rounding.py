"""Training a network on the integers that it will run on."""

from typing import Any

import torch
from torch import Tensor

# Without VNNI a CPU adds pairs of 8-bit products in 16 bits. 7-bit weights cannot saturate that.
WEIGHT_LEVELS = 63
BYTE = 255
SIGNED_ZERO = 128
"""The byte that stands for 0 in a channel that takes both signs."""


def rounded_weights(matrix: Tensor) -> Tensor:
    """Each row on a grid of its own. Gradients pass straight through."""
    exact = matrix.detach()
    steps = exact.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / WEIGHT_LEVELS
    return matrix + ((exact / steps).round() * steps - exact)


class _Saturated(torch.autograd.Function):
    """Torch's clamp between tensors, and its masks, would double a step's time on a CPU."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, least: Tensor, most: Tensor) -> Tensor:
        held = torch.maximum(values, least)
        ctx.save_for_backward(values - torch.minimum(held, most, out=held))
        return held.round_()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        (cut_off,) = ctx.saved_tensors
        return torch.ops.aten.hardtanh_backward(upstream, cut_off, -1e-20, 1e-20), None, None


def saturated(values: Tensor, least: Tensor, most: Tensor) -> Tensor:
    """Whole numbers between two bounds. Gradients pass straight through the rounding."""
    result: Tensor = _Saturated.apply(values, least, most)
    return result
