"""DNSR: "CNNs as Inverse Problem Solvers and Double Network Superresolution"."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.coherence import structure
from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import Network, bicubic, shrink, trim

PROJECTION_REACH = 2 * BICUBIC_RADIUS
_GAIN = 8.0
_FLATTEST_SHARE = 1 / 9
_BLENDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_PROBABILITY_MARGIN = 0.02

Depth = Annotated[int, msgspec.Meta(ge=2, le=64, multiple_of=2)]


class DNSRSettings(msgspec.Struct, tag="dnsr", tag_field="kind", forbid_unknown_fields=True):
    """The defaults are the paper's, where it gives any."""

    channels: Annotated[int, msgspec.Meta(ge=4, le=512)] = 32
    deep_layers: Depth = 20
    shallow_layers: Depth = 10
    skips: bool = True
    cross_entropy: Annotated[float, msgspec.Meta(ge=0)] = 0
    """The weight of that term in the shallow network's loss."""
    back_projections: Annotated[int, msgspec.Meta(ge=0, le=8)] = 1
    projection_step: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1
    """Less than 1 puts back less of the input's noise."""
    split: Literal["coherence", "strength", "angle", "random"] = "coherence"


class Branch(nn.Module):
    """3×3 layers at output resolution, from the bicubic picture to its residual.

    As in the product stack, there are no biases and the first filters have zero mean.
    """

    def __init__(self, layers: int, channels: int, skips: bool) -> None:
        super().__init__()
        self.layers = layers
        self.skips = skips
        self.first = nn.Parameter(torch.randn(channels, 1, 3, 3) / 3)
        self.hidden = nn.ParameterList()
        for index in range(layers - 2):
            weights = torch.randn(channels, channels, 3, 3) * 0.03 / channels**0.5
            closes_a_skip = skips and index % 2
            identity = 0 if closes_a_skip else nn.init.dirac_(torch.empty_like(weights))
            self.hidden.append(weights + identity)
        self.last = nn.Parameter(torch.zeros(1, channels, 3, 3))

    @property
    def filters(self) -> Tensor:
        return _GAIN * (self.first - self.first.mean(dim=(2, 3), keepdim=True))

    def forward(self, base: Tensor) -> Tensor:
        """Training pads with zero features. Otherwise each layer takes a pixel from each side."""
        padding = int(self.training)
        with torch.autocast(base.device.type, enabled=False):
            padded = functional.pad(base, [padding] * 4, "replicate")
            features = functional.conv2d(padded, self.filters)
        if self.training:
            features = features.contiguous(memory_format=torch.channels_last)
        features = skipped = features.relu()
        # Trimming features for each skip costs more than the layers. These pad, and lose the
        # affected border at the end.
        inner = int(self.training or self.skips)
        for index, weights in enumerate(self.hidden):
            features = functional.conv2d(features, weights, padding=inner)
            if self.skips and index % 2:
                features = skipped = (features + skipped.to(features)).relu()
            else:
                features = features.relu()
        residual = functional.conv2d(features, self.last / _GAIN, padding=padding)
        return trim(residual, (inner - padding) * len(self.hidden))


class DNSR(Network):
    """A deep network for patches of high coherence, and a shallow one for the rest.

    They share no weights and each has its own loss, so one run trains them separately. Both
    then enlarge the whole picture; their blend is back-projected. See docs/dnsr.md.
    """

    training_margin = BICUBIC_RADIUS
    tile = 128
    branches = ("deep", "shallow")
    blend: Tensor

    def __init__(self, settings: DNSRSettings, scale: int) -> None:
        super().__init__()
        self.settings = settings
        self.deep = Branch(settings.deep_layers, settings.channels, skips=False)
        self.shallow = Branch(settings.shallow_layers, settings.channels, settings.skips)
        self.register_buffer("blend", torch.tensor(0.7))
        self._reach = math.ceil(max(settings.deep_layers, settings.shallow_layers) / scale)
        self._projection_reach = PROJECTION_REACH * settings.back_projections
        self.radius = BICUBIC_RADIUS + self._reach + self._projection_reach

    def detail(self, low: Tensor, scale: int) -> Tensor:
        return self.details(low, scale)[0]

    def details(self, low: Tensor, scale: int) -> list[Tensor]:
        base, reach = bicubic(low, scale), self._reach * scale
        deep, shallow = (net(trim(base, reach - net.layers)) for net in (self.deep, self.shallow))
        blended = self.blend * deep + (1 - self.blend) * shallow
        low = trim(low, BICUBIC_RADIUS + self._reach)
        count, step = self.settings.back_projections, self.settings.projection_step
        blended = back_projected(blended, trim(base, reach), low, scale, count, step)
        alone = (trim(each, self._projection_reach * scale) for each in (deep, shallow))
        return [functional.pixel_unshuffle(each, scale) for each in (blended, *alone)]

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        base, truth = bicubic(low, scale), trim(high, scale * self.training_margin)
        lower, upper = split_patches(base, self.settings.split)
        deep, shallow = (
            base[upper] + self.deep(base[upper]),
            base[lower] + self.shallow(base[lower]),
        )
        loss = functional.mse_loss(deep, truth[upper]) + functional.mse_loss(shallow, truth[lower])
        if weight := self.settings.cross_entropy:
            loss = loss + weight * _cross_entropy(shallow, truth[lower])
        return loss

    def calibrate(self, gain: Callable[[], float]) -> None:
        """Choose the blend, among those that favour the deep network."""

        def gain_with(blend: float) -> float:
            self.blend.fill_(blend)
            return gain()

        self.blend.fill_(max(_BLENDS, key=gain_with))


def back_projected(
    detail: Tensor, base: Tensor, low: Tensor, scale: int, count: int, step: float = 1
) -> Tensor:
    """`detail` after x += step·up(low − down(x)), for x = base + detail.

    Each of the `count` rounds takes PROJECTION_REACH input pixels from every side.
    """
    for _ in range(count):
        error = trim(low, BICUBIC_RADIUS) - shrink(base + detail, scale)
        base, low = trim(base, PROJECTION_REACH * scale), trim(low, PROJECTION_REACH)
        detail = trim(detail, PROJECTION_REACH * scale) + bicubic(step * error, scale)
    return detail


def split_patches(patches: Tensor, measure: str) -> tuple[list[int], list[int]]:
    """The indices of a batch below and above its median, without its flattest patches."""
    planes = patches[:, 0].detach().permute(1, 2, 0).cpu().numpy()
    local = structure(planes)
    strength = local.strength.mean(axis=(0, 1))
    weights = local.strength / np.maximum(strength, 1e-12)
    values = {
        "coherence": (local.coherence * weights).mean(axis=(0, 1)),
        "strength": strength,
        "angle": np.angle((np.exp(2j * local.angle) * weights).mean(axis=(0, 1))) % (2 * np.pi),
        "random": np.arange(len(patches)),  # a batch already comes in random order
    }[measure]
    # The same number goes from every batch, as each new shape costs the CPU a recompilation.
    kept = np.argsort(strength)[round(len(patches) * _FLATTEST_SHARE) :]
    ranked: list[int] = kept[np.argsort(values[kept])].tolist()
    return ranked[: (len(ranked) + 1) // 2], ranked[len(ranked) // 2 :]


def _cross_entropy(estimate: Tensor, truth: Tensor) -> Tensor:
    """Between pixel values read as probabilities, moved off 0 and 1, where it has poles."""
    p, q = (
        each * (1 - 2 * _PROBABILITY_MARGIN) + _PROBABILITY_MARGIN for each in (truth, estimate)
    )
    q = q.clamp(_PROBABILITY_MARGIN / 2, 1 - _PROBABILITY_MARGIN / 2)
    return -(p * q.log() + (1 - p) * (1 - q).log()).mean()
