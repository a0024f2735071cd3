"""The plain stack: narrow 3×3 layers that work at input resolution."""

from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import FEATURE_GAIN, Network, as_plane, log_loss, missing_detail

_ANALYSIS = 2 * BICUBIC_RADIUS + 1


class StackSettings(msgspec.Struct, tag="stack", tag_field="kind", forbid_unknown_fields=True):
    channels: Annotated[int, msgspec.Meta(ge=4, le=512)] = 32
    dilations: tuple[Annotated[int, msgspec.Meta(ge=1, le=8)], ...] = (1, 1, 1, 1)
    """One entry for each hidden 3×3 layer."""
    head: Literal[1, 3] = 3
    """The heads' side. Their few outputs leave vector lanes idle: 3 costs half a layer or more."""
    loss: Literal["l1", "l2", "log"] = "log"
    harm: Annotated[float, msgspec.Meta(ge=0)] = 0
    """With the log loss, the extra weight of each dB by which a patch is worse than bicubic."""


class Stack(Network):
    """A 5×5 analysis layer, hidden 3×3 layers with ReLU, and a head for each scale.

    No layer has a bias and the analysis filters have zero mean. So flat colour gets no detail,
    and stack(a·x + b) = a·stack(x) + b for a > 0: a dim picture, or measurements in any unit,
    are treated exactly as a bright one.
    """

    training_margin = BICUBIC_RADIUS
    tile = 128

    def __init__(self, settings: StackSettings, scales: tuple[int, ...]) -> None:
        super().__init__()
        channels = settings.channels
        self.objective, self.harm = settings.loss, settings.harm
        self.dilations = settings.dilations
        self.radius = BICUBIC_RADIUS + sum(self.dilations) + settings.head // 2
        self.analysis = nn.Parameter(torch.randn(channels, _ANALYSIS**2) / _ANALYSIS / 2)
        self.hidden = nn.ParameterList(
            nn.init.dirac_(torch.empty(channels, channels, 3, 3))
            + torch.randn(channels, channels, 3, 3) * 0.05 / channels**0.5
            for _ in self.dilations
        )
        shape = (channels, settings.head, settings.head)
        self.heads = nn.ParameterDict(
            {f"x{scale}": nn.Parameter(torch.zeros(scale**2, *shape)) for scale in scales}
        )

    def detail(self, low: Tensor, scale: int) -> Tensor:
        filters = FEATURE_GAIN * (self.analysis - self.analysis.mean(dim=1, keepdim=True))
        with torch.autocast(low.device.type, enabled=False):
            features = functional.conv2d(low, filters.reshape(-1, 1, _ANALYSIS, _ANALYSIS))
        # Training pads with zero features, which stand for flat surroundings: every output
        # then counts in the loss, where valid layers would spend a third of the work on halo.
        padding = int(self.training)
        if self.training:
            features = features.contiguous(memory_format=torch.channels_last)
        for weights, dilation in zip(self.hidden, self.dilations, strict=True):
            features = functional.conv2d(
                features.relu(), weights, padding=padding * dilation, dilation=dilation
            )
        head = self.heads[f"x{scale}"] / FEATURE_GAIN
        return functional.conv2d(features.relu(), head, padding=padding * (head.shape[-1] // 2))

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        detail = as_plane(self.detail(low, scale))
        missing = missing_detail(low, high, scale)
        if self.objective == "log":
            return log_loss(detail, missing, self.harm)
        return (detail - missing).abs().pow(1 if self.objective == "l1" else 2).mean()

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """A scale that the weights lack starts at bicubic."""
        blank = {f"heads.{scale}": head for scale, head in self.heads.items()}
        kept = {k: v for k, v in weights.items() if k in blank or not k.startswith("heads.")}
        self.load_state_dict(blank | kept)
