"""What DLN and SCN share: normalised patch features, sparse codes, and overlapping patches."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import Network, bicubic
from acutance.networks.dictionary import FoldedUnits

SCALE = 2
PATCH = 9
AGGREGATION = 5
FLAT_EPSILON = 1e-3


class SparseCodingNetwork(Network):
    """bicubic → H → codes → patches → G, added to the bicubic picture. It enlarges by 2.

    H's filters have zero mean, and features are divided by the RMS of the low-resolution
    features, which multiplies the reconstruction again.
    """

    radius = training_margin = BICUBIC_RADIUS + (PATCH // 2 + AGGREGATION // 2) // SCALE
    tile = 32

    def __init__(self, features: int) -> None:
        super().__init__()
        self.extraction = nn.Parameter(torch.empty(features, PATCH**2).uniform_(-0.2, 0.2))

    @property
    def filters(self) -> Tensor:
        """H, (features, 81). Zero mean removes each patch's brightness."""
        return self.extraction - self.extraction.mean(dim=1, keepdim=True)

    @abstractmethod
    def coder(self) -> FoldedUnits:
        """The units that code the low-resolution features."""

    @abstractmethod
    def votes(self) -> Tensor:
        """What each atom adds to the 5×5 pixels around it, (atoms, 25)."""

    def detail(self, low: Tensor, scale: int) -> Tensor:
        units = self.coder()
        return self.reconstruct(*self.encode(bicubic(low, SCALE), units), units)

    def encode(
        self, picture: Tensor, units: FoldedUnits, spread: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Codes in units of their thresholds, and the spread that normalised the features."""
        filters = self.filters.T
        if self.training:
            # The gradient of a one-channel 9×9 convolution runs four times slower than this.
            patches = picture[:, 0].unfold(1, PATCH, 1).unfold(2, PATCH, 1).flatten(3)
            picture = patches.permute(0, 3, 1, 2)
        if spread is None:
            spread = spread_of(convolve(picture, filters))
        drive = convolve(picture, filters @ units.analysis) * spread.reciprocal()
        codes = _shrink(drive)
        for _ in range(units.steps - 1):
            codes = _shrink(convolve(codes, units.feedback) + drive)
        return codes, spread

    def reconstruct(self, codes: Tensor, spread: Tensor, units: FoldedUnits) -> Tensor:
        votes = convolve(codes, units.thresholds[:, None] * self.votes()) * spread
        gather = torch.eye(AGGREGATION**2).reshape(1, -1, AGGREGATION, AGGREGATION).to(votes)
        return functional.pixel_unshuffle(functional.conv2d(votes, gather), SCALE)


def convolve(planes: Tensor, matrix: Tensor) -> Tensor:
    """Multiply each pixel's channels, or each patch of a single plane, by (inputs, outputs)."""
    channels = planes.shape[1]
    side = math.isqrt(matrix.shape[0] // channels)
    return functional.conv2d(planes, matrix.T.reshape(-1, channels, side, side))


class _Shrink(torch.autograd.Function):
    """Soft thresholding at 1. Torch's own gradient stores a mask, a third of a step's time."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        shrunk = values - functional.hardtanh(values)
        ctx.save_for_backward(shrunk)
        return shrunk

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        shrunk: Tensor = ctx.saved_tensors[0]
        return upstream * (shrunk.abs() * 1e30).clamp(max=1)


_shrink: Callable[[Tensor], Tensor] = _Shrink.apply


def spread_of(features: Tensor) -> Tensor:
    return (features.square().mean(1, keepdim=True) + FLAT_EPSILON**2).sqrt()
