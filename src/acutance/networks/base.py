"""The contract that every network keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.pixels import Pixels
from acutance.imaging.resize import BICUBIC_RADIUS, bicubic_phases, bicubic_taps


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


def shrink(high: Tensor, scale: int) -> Tensor:
    """Antialiased bicubic, less BICUBIC_RADIUS output pixels on every side."""
    taps = torch.as_tensor(_SHRINKING[scale], dtype=high.dtype, device=high.device)
    with torch.autocast(high.device.type, enabled=False):
        return functional.conv2d(high, taps[None, None], stride=scale)


def _shrinking_kernel(scale: int) -> Pixels:
    taps = bicubic_taps(scale).T[::-1].reshape(-1) / scale
    return np.outer(taps, taps)


_SHRINKING = {scale: _shrinking_kernel(scale) for scale in range(2, 9)}


class Network(nn.Module, ABC):
    """Low-resolution luma in, enlarged luma out, as bicubic plus learned detail.

    Networks never pad: input has `radius` extra pixels on each side, which the caller takes
    from the neighbouring tile or from a mirror. That makes tiled output equal untiled.
    Their detail does not change when a constant is added to the input.
    """

    radius: int
    training_margin: int
    """The extra input pixels on each side that `loss` takes."""
    tile: int
    """The tile height at which this network runs fastest on a CPU."""
    branches: tuple[str, ...] = ()
    """The names of any networks inside it that can also be run alone."""

    @abstractmethod
    def detail(self, low: Tensor, scale: int) -> Tensor:
        """What to add to bicubic: (batch, scale², height, width), a plane for each sub-pixel."""

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        """The training objective. Both pictures include the `training_margin`."""
        truth = trim(high, scale * self.training_margin)
        return functional.mse_loss(self.forward(low, scale), truth)

    def details(self, low: Tensor, scale: int) -> list[Tensor]:
        """The detail, followed by that of each branch alone."""
        return [self.detail(low, scale)]

    def calibrate(self, gain: Callable[[], float]) -> None:
        """Fit any settings that are chosen after training, given the gain on validation data."""

    def forward(self, low: Tensor, scale: int) -> Tensor:
        return self.add_bicubic(self.detail(low, scale), low, scale)

    def add_bicubic(self, detail: Tensor, low: Tensor, scale: int) -> Tensor:
        """The enlarged picture, from `detail` and the input that it came from."""
        margin = (low.shape[-1] - detail.shape[-1]) // 2 if self.training else self.radius
        return bicubic(low, scale, margin) + functional.pixel_shuffle(detail, scale)
