"""The contract that every network keeps."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS, bicubic_phases


def trim(planes: Tensor, margin: int) -> Tensor:
    """Drop `margin` pixels from every side."""
    return planes[..., margin:-margin, margin:-margin] if margin else planes


def bicubic(low: Tensor, scale: int, margin: int = BICUBIC_RADIUS) -> Tensor:
    """Enlarge (batch, 1, height, width) planes less `margin` input pixels on every side."""
    filters = torch.as_tensor(_PHASES[scale], dtype=low.dtype, device=low.device)
    # The base carries the picture's fine levels, which half precision would round away.
    with torch.autocast(low.device.type, enabled=False):
        phases = functional.conv2d(trim(low, margin - BICUBIC_RADIUS), filters[:, None])
    return functional.pixel_shuffle(phases, scale)


_PHASES = {scale: bicubic_phases(scale) for scale in range(2, 9)}


class Network(nn.Module, ABC):
    """Low-resolution luma in, enlarged luma out, as bicubic plus learned detail.

    Networks never pad: input has `radius` extra pixels on each side, which the caller takes
    from the neighbouring tile or from a mirror. That makes tiled output equal untiled.
    Their detail does not change when a constant is added to the input.
    """

    radius: int
    training_margin: int
    """The extra input pixels on each side that `loss` takes, at most `radius`."""
    tile: int
    """The tile height at which this network runs fastest on a CPU."""

    @abstractmethod
    def detail(self, low: Tensor, scale: int) -> Tensor:
        """What to add to bicubic: (batch, scale², height, width), a plane for each sub-pixel."""

    @abstractmethod
    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        """The training objective. Both pictures include the `training_margin`."""

    def forward(self, low: Tensor, scale: int) -> Tensor:
        return self.add_bicubic(self.detail(low, scale), low, scale)

    def add_bicubic(self, detail: Tensor, low: Tensor, scale: int) -> Tensor:
        """The enlarged picture, from `detail` and the input that it came from."""
        margin = (low.shape[-1] - detail.shape[-1]) // 2 if self.training else self.radius
        return bicubic(low, scale, margin) + functional.pixel_shuffle(detail, scale)
