"""A quick, fixed measure of a network during training."""

from collections.abc import Callable
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from acutance.imaging.metrics import psnr
from acutance.imaging.pixels import Pixels
from acutance.networks.base import Network, as_plane, bicubic
from acutance.training.examples import Example, Examples

_SIDE = 64
PERFECT = 60.0  # dB; a flat region would otherwise score infinity


class Validation:
    """The same seeded regions of held-back pictures for every run, degraded as in training."""

    def __init__(self, examples: Examples, scales: tuple[int, ...], count: int) -> None:
        self.regions: list[tuple[int, Example]] = []
        for index in range(count):
            source = examples.sources[index % len(examples.sources)]
            scale = scales[index % len(scales)]
            region = examples.draw(source, scale, _SIDE, np.random.default_rng(index))
            self.regions.append((scale, region.luma()))

    def gain(self, detail_of: Callable[[Pixels, int], Tensor], network: Network) -> float:
        """Mean luma PSNR above bicubic, in dB, given the detail for padded luma and a scale."""
        gains, radius = [], network.radius
        for scale, region in self.regions:
            margins = [(radius, radius + -side % network.block) for side in region.low.shape]
            padded = np.pad(region.low, margins, "symmetric")
            base = bicubic(torch.from_numpy(padded)[None, None], scale, radius)[0, 0]
            ours = base + as_plane(detail_of(padded, scale))[0]
            inside = tuple(map(slice, region.high.shape))
            planes = (plane.numpy()[inside] for plane in (base, ours))
            scores = [min(psnr(region.high, plane, 1), PERFECT) for plane in planes]
            gains.append(scores[1] - scores[0])
        return fmean(gains)

    @torch.no_grad()
    def network_gain(self, network: Network) -> float:
        device = next(network.parameters()).device

        def detail_of(padded: Pixels, scale: int) -> Tensor:
            return network.detail(torch.from_numpy(padded)[None, None].to(device), scale)[0].cpu()

        was_training = network.training
        try:
            network.eval()
            return self.gain(detail_of, network)
        finally:
            network.train(was_training)
