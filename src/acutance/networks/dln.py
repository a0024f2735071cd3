"""DLN: "Deep Network for Image Super-Resolution with a Dictionary Learning Layer"."""

from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import bicubic, trim
from acutance.networks.dictionary import DictionaryLayer, FoldedUnits
from acutance.networks.sparse_coding import (
    AGGREGATION,
    PATCH,
    SCALE,
    SparseCodingNetwork,
    convolve,
    spread_of,
)

Count = Annotated[int, msgspec.Meta(ge=1, le=1024)]


class DLNSettings(msgspec.Struct, tag="dln", tag_field="kind", forbid_unknown_fields=True):
    """The defaults are the paper's sizes."""

    features: Count = 100
    atoms: Count = 128
    units: Count = 2
    dictionaries: Literal[1, 2] = 2
    """With 1, D_H is D_L."""
    code_weight: Annotated[float, msgspec.Meta(ge=0)] = 0
    """λ of eq. 2."""


class DLN(SparseCodingNetwork):
    """bicubic → H → D_L → T (tied to D_H) → G. docs/dln.md lists each departure from the paper."""

    def __init__(self, settings: DLNSettings) -> None:
        super().__init__(settings.features)
        self.code_weight = settings.code_weight
        self.low_layer = DictionaryLayer(settings.features, settings.atoms, settings.units)
        self.high_layer = DictionaryLayer(settings.features, settings.atoms, settings.units)
        if settings.dictionaries == 1:
            self.high_layer = self.low_layer
        self.aggregation = nn.Parameter(
            torch.empty(settings.features, AGGREGATION**2).uniform_(-0.002, 0.002)
        )

    def coder(self) -> FoldedUnits:
        return self.low_layer.fold()

    def votes(self) -> Tensor:
        return self.high_layer.dictionary.T @ self.aggregation

    def layer_by_layer(self, low: Tensor) -> Tensor:
        """The enlarged picture as the paper's figure 1 draws it, with nothing folded."""
        base = bicubic(low, SCALE)
        features = convolve(base, self.filters.T)
        spread = spread_of(features)
        codes = self.low_layer((features / spread).permute(0, 2, 3, 1))
        patches = (codes @ self.high_layer.dictionary.T).permute(0, 3, 1, 2) * spread
        weights = self.aggregation.reshape(1, -1, AGGREGATION, AGGREGATION)
        detail = functional.conv2d(patches, weights)
        return trim(base, PATCH // 2 + AGGREGATION // 2) + detail

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        """Eq. 2, with both terms as means so that λ does not depend on the patch size."""
        units = self.coder()
        codes, spread = self.encode(bicubic(low, SCALE), units)
        estimate = self.add_bicubic(self.reconstruct(codes, spread, units), low, SCALE)
        loss = functional.mse_loss(estimate, trim(high, SCALE * self.radius))
        if self.code_weight:
            high_units = self.high_layer.fold()
            high_codes, _ = self.encode(trim(high, SCALE * BICUBIC_RADIUS), high_units, spread)
            loss = loss + self.code_weight * functional.mse_loss(
                codes * units.thresholds[:, None, None],
                high_codes * high_units.thresholds[:, None, None],
            )
        return loss
