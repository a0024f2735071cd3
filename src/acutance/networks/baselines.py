"""The networks that the two papers compare with. Recipes can train them; no weights are shipped.

All add to the bicubic picture and start with zero-mean filters, as DLN and DNSR do here, so a
comparison is between the structures and not between those aids to training.
"""

import math
from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import Network, bicubic, trim
from acutance.networks.dictionary import DictionaryLayer, FoldedUnits
from acutance.networks.dln import Count
from acutance.networks.dnsr import PROJECTION_REACH, Branch, Depth, back_projected
from acutance.networks.sparse_coding import AGGREGATION, SparseCodingNetwork


class SRCNNSettings(msgspec.Struct, tag="srcnn", tag_field="kind", forbid_unknown_fields=True):
    middle: Literal[1, 5] = 1
    """The side of the second layer's filters: 9-1-5 or 9-5-5."""


class SRCNN(Network):
    """Dong, Loy, He and Tang: layers of 64, 32 and 1 filters on the bicubic picture."""

    tile = 64
    _GAIN = 8.0

    def __init__(self, settings: SRCNNSettings, scale: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 64, 9)
        self.middle = nn.Conv2d(64, 32, settings.middle)
        self.last = nn.Conv2d(32, 1, 5, bias=False)
        nn.init.zeros_(self.last.weight)
        reach = sum(side // 2 for side in (9, settings.middle, 5))
        self._spare = -reach % scale
        self.radius = self.training_margin = BICUBIC_RADIUS + math.ceil(reach / scale)

    @property
    def filters(self) -> Tensor:
        return self._GAIN * (self.first.weight - self.first.weight.mean(dim=(2, 3), keepdim=True))

    def detail(self, low: Tensor, scale: int) -> Tensor:
        base = trim(bicubic(low, scale), self._spare)
        with torch.autocast(low.device.type, enabled=False):
            features = functional.conv2d(base, self.filters, self.first.bias).relu()
        detail = self.last(self.middle(features).relu()) / self._GAIN
        return functional.pixel_unshuffle(detail, scale)


class SCNSettings(msgspec.Struct, tag="scn", tag_field="kind", forbid_unknown_fields=True):
    features: Count = 100
    atoms: Count = 128
    units: Count = 2


class SCN(SparseCodingNetwork):
    """Wang, Liu, Yang, Han and Huang: LISTA, a dictionary of 5×5 patches, and their weighted sum.

    LISTA is b = Wf, α ← soft(b + Sα). W and S start as ISTA's, and are then free.
    """

    def __init__(self, settings: SCNSettings) -> None:
        super().__init__(settings.features)
        ista = DictionaryLayer(settings.features, settings.atoms).requires_grad_(False)
        step, atoms = ista.log_step.exp(), ista.dictionary
        self.units = settings.units
        self.analysis = nn.Parameter(step * atoms)
        self.feedback = nn.Parameter(torch.eye(settings.atoms) - step * atoms.T @ atoms)
        self.log_thresholds = nn.Parameter(ista.log_thresholds.clone())
        self.patches = nn.Parameter(torch.randn(settings.atoms, AGGREGATION**2) * 0.03)
        self.aggregation = nn.Parameter(torch.full((AGGREGATION**2,), AGGREGATION**-2))

    def coder(self) -> FoldedUnits:
        thresholds = self.log_thresholds.exp()
        return FoldedUnits.of(self.analysis, self.feedback, thresholds, self.units)

    def votes(self) -> Tensor:
        return self.patches * self.aggregation


class VDSRSettings(msgspec.Struct, tag="vdsr", tag_field="kind", forbid_unknown_fields=True):
    layers: Depth = 20
    channels: Annotated[int, msgspec.Meta(ge=4, le=512)] = 64
    back_projections: Annotated[int, msgspec.Meta(ge=0, le=8)] = 0
    """VDSR has none. They are for comparing one network with DNSR's two."""


class VDSR(Network):
    """Kim, Lee and Lee: one deep network of 3×3 layers on the bicubic picture."""

    training_margin = BICUBIC_RADIUS
    tile = 128

    def __init__(self, settings: VDSRSettings, scale: int) -> None:
        super().__init__()
        self.branch = Branch(settings.layers, settings.channels, skips=False)
        self._projections = settings.back_projections
        self._reach = math.ceil(settings.layers / scale)
        self.radius = BICUBIC_RADIUS + self._reach + PROJECTION_REACH * self._projections
        self.branches = ("unprojected",) if self._projections else ()

    def detail(self, low: Tensor, scale: int) -> Tensor:
        if self.training:
            return functional.pixel_unshuffle(self.branch(bicubic(low, scale)), scale)
        return self.details(low, scale)[0]

    def details(self, low: Tensor, scale: int) -> list[Tensor]:
        base, reach = bicubic(low, scale), self._reach * scale
        detail = self.branch(trim(base, reach - self.branch.layers))
        low = trim(low, BICUBIC_RADIUS + self._reach)
        details = [back_projected(detail, trim(base, reach), low, scale, self._projections)]
        if self._projections:
            details.append(trim(detail, PROJECTION_REACH * self._projections * scale))
        return [functional.pixel_unshuffle(each, scale) for each in details]
