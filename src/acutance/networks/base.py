"""The contract that every network keeps."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.imaging.pixels import LUMA_WEIGHTS, Pixels
from acutance.imaging.resize import BICUBIC_RADIUS, bicubic_phases, bicubic_taps

# Differences between neighbours are about a tenth of white; this brings features near 1.
FEATURE_GAIN = 8.0
# Patches already better than about 36 dB get no further weight.
_ERROR_FLOOR = (4 / 255) ** 2


def log_loss(detail: Tensor, missing: Tensor, harm: float) -> Tensor:
    """The mean over patches of log MSE: PSNR itself, which no chart can dominate.

    `missing` is what bicubic lacks. Each dB by which a patch is worse counts `harm` times more.
    """

    def log_error(errors: Tensor) -> Tensor:
        return (errors.square().mean(dim=(1, 2, 3)) + _ERROR_FLOOR).log()

    error = log_error(detail - missing)
    return (error + harm * (error - log_error(missing)).relu() if harm else error).mean()


def true_float32(tuned: bool = False) -> AbstractContextManager[None]:
    """By default cuDNN keeps only 10 bits of a float32 picture. `tuned` also times its kernels."""
    flags: AbstractContextManager[None] = torch.backends.cudnn.flags(
        enabled=True, benchmark=tuned, allow_tf32=False
    )
    return flags


def trim(planes: Tensor, margin: int) -> Tensor:
    """Drop `margin` pixels from every side."""
    return planes[..., margin:-margin, margin:-margin] if margin else planes


def bicubic(low: Tensor, scale: int, margin: int = BICUBIC_RADIUS) -> Tensor:
    """Enlarge (batch, 1, height, width) planes less `margin` input pixels on every side."""
    filters = torch.from_numpy(_PHASES[scale]).to(low, non_blocking=True)
    # The base carries the picture's fine levels, which half precision would round away.
    with torch.autocast(low.device.type, enabled=False):
        phases = functional.conv2d(trim(low, margin - BICUBIC_RADIUS), filters[:, None])
    return functional.pixel_shuffle(phases, scale)


_PHASES = {scale: bicubic_phases(scale) for scale in range(2, 9)}


def as_plane(detail: Tensor) -> Tensor:
    """Planes of sub-pixels, woven into one."""
    return functional.pixel_shuffle(detail, math.isqrt(detail.shape[-3]))


def luma_of(planes: Tensor) -> Tensor:
    """From (batch, 1 or 3, height, width) planes to one."""
    weights = planes.new_tensor(LUMA_WEIGHTS.tolist() if planes.shape[1] == 3 else [1])
    return (planes * weights[:, None, None]).sum(1, keepdim=True)


def in_colour(detail: Tensor, planes: Tensor, scale: int, margin: int) -> Tensor:
    """Bicubic of each channel, plus the luma detail."""
    enlarged = [bicubic(plane, scale, margin) for plane in planes.split(1, dim=1)]
    return torch.cat(enlarged, dim=1) + as_plane(detail)


def missing_detail(low: Tensor, high: Tensor, scale: int) -> Tensor:
    """What bicubic lacks, inside its margin."""
    return trim(high, scale * BICUBIC_RADIUS) - bicubic(low, scale)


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
    block: int = 1
    """The input's sides, less the margin, are multiples of this."""
    in_bytes: bool = False
    """Whether it is trained for int8, with features in steps of 1, and needs no calibration."""
    separate_scales: bool = False
    """Whether training one scale leaves the others as they are."""
    tile: int
    """The tile height at which this network runs fastest on a CPU."""
    branches: tuple[str, ...] = ()
    """The names of any networks inside it that can also be run alone."""

    @abstractmethod
    def detail(self, low: Tensor, scale: int) -> Tensor:
        """What to add to bicubic: a plane for each of a block's (block·scale)² sub-pixels."""

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        """The training objective. Both pictures include the `training_margin`."""
        truth = trim(high, scale * self.training_margin)
        return functional.mse_loss(self.forward(low, scale), truth)

    def details(self, low: Tensor, scale: int) -> list[Tensor]:
        """The detail, followed by that of each branch alone."""
        return [self.detail(low, scale)]

    def calibrate(self, gain: Callable[[], float]) -> None:
        """Fit any settings that are chosen after training, given the gain on validation data."""

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """Take a model's weights, or raise a RuntimeError if they do not fit."""
        self.load_state_dict(weights)

    def forward(self, low: Tensor, scale: int) -> Tensor:
        return self.add_bicubic(self.detail(low, scale), low, scale)

    def add_bicubic(self, detail: Tensor, low: Tensor, scale: int) -> Tensor:
        """The enlarged picture, from `detail` and the input that it came from."""
        width = detail.shape[-1] * self.block
        margin = (low.shape[-1] - width) // 2 if self.training else self.radius
        return bicubic(low, scale, margin) + as_plane(detail)
