"""The product network: 2×2 layers that work on blocks of 2×2 input pixels."""

from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import FEATURE_GAIN, Network, as_plane, log_loss, missing_detail, trim
from acutance.networks.rounding import BYTE, SIGNED_ZERO, rounded_weights, saturated

_BLOCK = 2
_ANALYSIS = _BLOCK + 2
# Features are counted in the steps of a byte, of which they start by using a part.
_GAIN = 128 * FEATURE_GAIN
# Every third patch stands for the float graph: at this contrast rounding leaves it alone.
_FLOAT_EVERY, _FLOAT_CONTRAST = 3, 256

_Span = Annotated[int, msgspec.Meta(ge=0, le=8)]


class BlocksSettings(msgspec.Struct, tag="blocks", tag_field="kind", forbid_unknown_fields=True):
    channels: Annotated[int, msgspec.Meta(ge=4, le=512)] = 48
    linear: Annotated[int, msgspec.Meta(ge=0)] = 12
    """How many of the channels skip the ReLU."""
    spans: Annotated[tuple[_Span, ...], msgspec.Meta(min_length=1)] = (1, 1, 1, 1)
    """For each layer, the head last: how many blocks apart its 2×2 taps are. 0 is a single tap."""
    harm: Annotated[float, msgspec.Meta(ge=0)] = 0
    """The extra weight of each dB by which a patch is worse than bicubic."""

    def __post_init__(self) -> None:
        if self.linear >= self.channels or not any(self.spans):
            raise ValueError("a network needs a rectified channel and a span above 0")


class _Chain(nn.Module):
    """The layers for one scale. Each is kept as a matrix, which SOAP conditions better."""

    slopes: Tensor

    def __init__(self, settings: BlocksSettings, scale: int) -> None:
        super().__init__()
        channels, self.spans = settings.channels, settings.spans
        self.analysis = nn.Parameter(torch.randn(channels, _ANALYSIS**2) / _ANALYSIS / 2)
        self.hidden, drift = nn.ParameterList(), 0
        for span in self.spans[:-1]:
            side = 2 if span else 1
            weights = torch.randn(channels, channels, side, side) * 0.15 / side / channels**0.5
            # Each layer starts as a copy of one tap, on the side that keeps the picture centred.
            corner = -1 if drift <= 0 else 0
            drift += span if corner else -span
            weights[..., corner, corner] += torch.eye(channels)
            self.hidden.append(weights.flatten(1))
        inputs = channels * (4 if self.spans[-1] else 1)
        self.head = nn.Parameter(torch.zeros((_BLOCK * scale) ** 2, inputs))
        slopes = (torch.arange(channels) < settings.linear).float()
        self.register_buffer("slopes", slopes, persistent=False)

    def forward(self, low: Tensor) -> Tensor:
        filters = _GAIN * (self.analysis - self.analysis.mean(dim=1, keepdim=True))
        matrices = map(rounded_weights, [*self.hidden, self.head / _GAIN])
        layers = zip(matrices, self.spans, strict=True)
        if self.training:
            return self._padded(low, filters, list(layers))
        with torch.autocast(low.device.type, enabled=False):
            features = functional.conv2d(low, _square(filters, 1), stride=_BLOCK)
        if low.is_cuda:
            features = features.contiguous(memory_format=torch.channels_last)
        for weights, span in layers:
            features = functional.prelu(features, self.slopes.to(features))
            weights = _square(weights, len(self.slopes))
            features = functional.conv2d(features, weights, dilation=max(span, 1))
        return features

    def _padded(self, low: Tensor, filters: Tensor, layers: list[tuple[Tensor, int]]) -> Tensor:
        """With zero features, which stand for flat surroundings, in place of the margin."""
        excess = sum(self.spans) % 2
        windows = trim(low[:, 0], 1 - excess).unfold(1, _ANALYSIS, _BLOCK)
        windows = windows.unfold(2, _ANALYSIS, _BLOCK).flatten(3)
        in_float = (
            torch.arange(len(low), device=low.device)[:, None, None, None] % _FLOAT_EVERY == 1
        )
        contrast = torch.where(in_float, _FLOAT_CONTRAST, 1)
        # Without their mean, windows keep their fine levels in half precision.
        windows = (windows - windows.mean(3, keepdim=True)) * contrast
        features = functional.linear(windows, filters).permute(0, 3, 1, 2)
        reach, zeros = contrast**2, SIGNED_ZERO * self.slopes[:, None, None]
        bounds = [(reach * bound).to(features) for bound in (-zeros, BYTE - zeros)]
        for weights, span in layers:
            padding = (span - excess + 1) // 2
            excess += 2 * padding - span
            features = functional.conv2d(
                saturated(features, *bounds),
                _square(weights, len(self.slopes)),
                padding=padding,
                dilation=max(span, 1),
            )
        return features / contrast


def _square(matrix: Tensor, channels: int) -> Tensor:
    side = round((matrix.shape[1] // channels) ** 0.5)
    return matrix.reshape(-1, channels, side, side)


class Blocks(Network):
    """For each scale a 4×4 analysis of every block, hidden layers, and a head for its sub-pixels.

    Like the plain stack it has no bias, and its analysis filters have zero mean. A channel for
    four pixels costs a quarter as much, so it affords wider layers and sees twice as far.
    """

    training_margin = BICUBIC_RADIUS
    block = _BLOCK
    in_bytes = True
    separate_scales = True
    tile = 160

    def __init__(self, settings: BlocksSettings, scales: tuple[int, ...]) -> None:
        super().__init__()
        self.harm = settings.harm
        self.radius = 1 + sum(settings.spans)
        self.chains = nn.ModuleDict({f"x{scale}": _Chain(settings, scale) for scale in scales})

    def detail(self, low: Tensor, scale: int) -> Tensor:
        detail: Tensor = self.chains[f"x{scale}"](low)
        return detail

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        missing = missing_detail(low, high, scale)
        return log_loss(as_plane(self.detail(low, scale)), missing, self.harm)

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """A scale that the weights lack takes the layers of their largest, and a blank head."""
        largest = max(name.removeprefix("chains.").partition(".")[0] for name in weights)
        for scale in self.chains:
            own = f"chains.{scale}.head" in weights
            prefix = f"chains.{scale if own else largest}."
            taken = {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
            chain = self.chains[scale]
            chain.load_state_dict(taken if own else taken | {"head": chain.head})
