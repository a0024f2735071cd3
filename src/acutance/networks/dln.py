"""DLN: "Deep Network for Image Super-Resolution with a Dictionary Learning Layer"."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import Network, bicubic, shrink, trim
from acutance.networks.dictionary import DictionaryLayer

SCALE = 2
PATCH = 9
AGGREGATION = 5
FLAT_EPSILON = 1e-3

Count = Annotated[int, msgspec.Meta(ge=1, le=1024)]


class DLNSettings(msgspec.Struct, tag="dln", tag_field="kind", forbid_unknown_fields=True):
    """The defaults are the paper's sizes."""

    features: Count = 100
    atoms: Count = 128
    units: Count = 2
    code_weight: Annotated[float, msgspec.Meta(ge=0)] = 0
    """λ of eq. 2."""
    cascade_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    """The share of each batch that is trained as two passes, from a quarter of the size."""


class DLN(Network):
    """bicubic → H → D_L → T (tied to D_H) → G, added to the bicubic picture. It enlarges by 2.

    H's filters have zero mean, and features are divided by the RMS of the low-resolution
    features, which multiplies the reconstruction again. docs/dln.md lists each departure.
    """

    radius = training_margin = BICUBIC_RADIUS + (PATCH // 2 + AGGREGATION // 2) // SCALE
    tile = 32

    def __init__(self, settings: DLNSettings) -> None:
        super().__init__()
        self.code_weight = settings.code_weight
        self.cascade_share = settings.cascade_share
        if self.cascade_share:
            self.training_margin = self.radius + SCALE * (BICUBIC_RADIUS + self.radius)
        self.extraction = nn.Parameter(torch.empty(settings.features, PATCH**2))
        self.low_layer = DictionaryLayer(settings.features, settings.atoms, settings.units)
        self.high_layer = DictionaryLayer(settings.features, settings.atoms, settings.units)
        self.aggregation = nn.Parameter(torch.empty(settings.features, AGGREGATION**2))
        nn.init.uniform_(self.extraction, -0.2, 0.2)
        nn.init.uniform_(self.aggregation, -0.002, 0.002)

    @property
    def filters(self) -> Tensor:
        """H, (features, 81). Zero mean removes each patch's brightness."""
        return self.extraction - self.extraction.mean(dim=1, keepdim=True)

    def layer_by_layer(self, low: Tensor) -> Tensor:
        """The enlarged picture as the paper's figure 1 draws it, with nothing folded."""
        base = bicubic(low, SCALE)
        features = _convolve(base, self.filters.T)
        spread = _spread(features)
        codes = self.low_layer((features / spread).permute(0, 2, 3, 1))
        patches = (codes @ self.high_layer.dictionary.T).permute(0, 3, 1, 2) * spread
        weights = self.aggregation.reshape(1, -1, AGGREGATION, AGGREGATION)
        detail = functional.conv2d(patches, weights)
        return trim(base, PATCH // 2 + AGGREGATION // 2) + detail

    def detail(self, low: Tensor, scale: int) -> Tensor:
        return self._reconstruct(*self._encode(bicubic(low, SCALE), self.low_layer))

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        """Eq. 2, with both terms as means so that λ does not depend on the patch size."""
        if spare := self.training_margin - self.radius:
            count = round(self.cascade_share * len(low))
            first_pass = self.forward(shrink(low[:count], SCALE), SCALE)
            low, high = torch.cat([first_pass, trim(low[count:], spare)]), trim(high, SCALE * spare)
        codes, spread = self._encode(bicubic(low, SCALE), self.low_layer)
        estimate = self.add_bicubic(self._reconstruct(codes, spread), low, SCALE)
        loss = functional.mse_loss(estimate, trim(high, SCALE * self.radius))
        if self.code_weight:
            high_codes, _ = self._encode(
                trim(high, SCALE * BICUBIC_RADIUS), self.high_layer, spread
            )
            loss = loss + self.code_weight * functional.mse_loss(
                codes * _thresholds(self.low_layer), high_codes * _thresholds(self.high_layer)
            )
        return loss

    def _encode(
        self, picture: Tensor, layer: DictionaryLayer, spread: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Codes in units of their thresholds, and the spread that normalised the features."""
        units = layer.fold()
        filters = self.filters.T
        if self.training:
            # The gradient of a one-channel 9×9 convolution runs four times slower than this.
            patches = picture[:, 0].unfold(1, PATCH, 1).unfold(2, PATCH, 1).flatten(3)
            picture = patches.permute(0, 3, 1, 2)
        if spread is None:
            spread = _spread(_convolve(picture, filters))
        drive = _convolve(picture, filters @ units.analysis) * spread.reciprocal()
        codes = _shrink(drive)
        for _ in range(layer.units - 1):
            codes = _shrink(_convolve(codes, units.feedback) + drive)
        return codes, spread

    def _reconstruct(self, codes: Tensor, spread: Tensor) -> Tensor:
        synthesis = _thresholds(self.low_layer)[:, 0] * self.high_layer.dictionary.T
        votes = _convolve(codes, synthesis @ self.aggregation) * spread
        gather = torch.eye(AGGREGATION**2).reshape(1, -1, AGGREGATION, AGGREGATION).to(votes)
        return functional.pixel_unshuffle(functional.conv2d(votes, gather), SCALE)


def _convolve(planes: Tensor, matrix: Tensor) -> Tensor:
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


def _spread(features: Tensor) -> Tensor:
    return (features.square().mean(1, keepdim=True) + FLAT_EPSILON**2).sqrt()


def _thresholds(layer: DictionaryLayer) -> Tensor:
    return layer.log_thresholds.exp()[:, None, None]
