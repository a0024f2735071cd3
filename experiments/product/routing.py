"""A shallow path for every pixel, and a deep one only for tiles with strong, coherent structure."""

from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from acutance.evaluation import protocol
from acutance.imaging.coherence import structure
from acutance.imaging.metrics import psnr
from acutance.imaging.pixels import Pixels, luma
from acutance.media.folders import pictures_in
from acutance.media.reading import read_opaque
from acutance.networks.base import as_plane, bicubic
from acutance.networks.blocks import Blocks, BlocksSettings
from experiments.lab import Findings, Lab
from experiments.product import trials
from experiments.product.trials import SCALE

_CHANNELS, _SHALLOW, _DEEP = 48, 4, 14
_PLAIN_DEPTHS = (_SHALLOW, 8, _DEEP)
_SIDE, _FADE = 32, 5
_SHARES = (0.2, 0.35, 0.5)


def _settings(depth: int) -> BlocksSettings:
    return BlocksSettings(_CHANNELS, _CHANNELS // 4, (1,) * depth)


class Routed(Blocks):
    """A deep network whose first layers also feed a head of their own. Both train together."""

    def __init__(self) -> None:
        super().__init__(_settings(_DEEP), (SCALE,))
        self.shallow = Blocks(_settings(_SHALLOW), (SCALE,))
        mine, its = (network.chains[f"x{SCALE}"] for network in (self, self.shallow))
        its.analysis = mine.analysis
        for index in range(len(its.hidden)):
            its.hidden[index] = mine.hidden[index]

    def loss(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        return super().loss(low, high, scale) + self.shallow.loss(low, high, scale)


def _worth(low: Pixels) -> Pixels:
    """Coherence × strength² for each tile. Half the resolution makes it four times cheaper."""
    local = structure(low[::2, ::2])
    tiles = (local.coherence * local.strength**2).reshape(
        len(low) // _SIDE, _SIDE // 2, -1, _SIDE // 2
    )
    return tiles.mean(axis=(1, 3))


def _faded(sent: Pixels) -> Pixels:
    """The deep path's weight at each output pixel. It rises inside the tiles sent: no seam."""
    mask = torch.from_numpy(np.kron(sent, np.ones((_SIDE * SCALE,) * 2, np.float32)))[None]
    share = functional.avg_pool2d(mask, 2 * _FADE + 1, 1, _FADE, count_include_pad=False)
    return (2 * share - 1).relu()[0].numpy()


@torch.no_grad()
def _detail(network: Blocks, low: Pixels) -> Pixels:
    padded = torch.from_numpy(np.pad(low, network.radius, "symmetric"))[None, None]
    return as_plane(network.detail(padded, SCALE))[0, 0].numpy()


def _gain(pairs: list[tuple[Pixels, Pixels]], details: list[Pixels]) -> float:
    gains = []
    for (low, high), detail in zip(pairs, details, strict=True):
        base = bicubic(torch.from_numpy(np.pad(low, 2, "symmetric"))[None, None], SCALE)
        missing = high - base[0, 0].numpy()
        gains.append(psnr(missing, detail, 1) - psnr(missing, 0 * detail, 1))
    return round(fmean(gains), 3)


def _validation_pairs(lab: Lab) -> list[tuple[Pixels, Pixels]]:
    pairs = []
    for path in pictures_in(lab.data / "validation/GB82"):
        low, high = map(luma, protocol.make_pair(read_opaque(path), SCALE))
        rest = [(0, -side % _SIDE) for side in low.shape]
        pairs.append(
            (np.pad(low, rest, "symmetric"), np.pad(high, SCALE * np.array(rest), "symmetric"))
        )
    return pairs


def routing(lab: Lab) -> Findings:
    """Routed times are sums of measured parts. They leave out gathering tiles and blending."""
    pairs = _validation_pairs(lab)

    def trained(name: str, build: Any) -> list[Any]:
        return [lab.trained(trials.short_recipe(lab, name, seed), build)[0] for seed in lab.seeds]

    plain = []
    for depth in (_SHALLOW, _DEEP) if lab.quick else _PLAIN_DEPTHS:
        networks = trained(f"unrouted {depth}", partial(Blocks, _settings(depth), (SCALE,)))
        gains = [_gain(pairs, [_detail(each, low) for low, _ in pairs]) for each in networks]
        plain.append({"layers": depth, "ms": trials.running_time(networks[0]), "gain": gains})
    worths = [_worth(low) for low, _ in pairs]
    paths = [
        [(_detail(network.shallow, low), _detail(network, low)) for low, _ in pairs]
        for network in trained("routed", Routed)
    ]
    choosing = trials.per_megapixel(partial(_worth, np.resize(pairs[0][0], trials.TILE)))
    reach = _DEEP - _SHALLOW
    halo = (1 + reach / _SIDE) ** 2 / np.prod(1 + reach / np.array(trials.TILE))
    routed = []
    for share in _SHARES:
        weights = [_faded(worth > np.quantile(worth, 1 - share)) for worth in worths]
        gains = [
            _gain(pairs, [s + w * (d - s) for (s, d), w in zip(both, weights, strict=True)])
            for both in paths
        ]
        deep = share * halo * (plain[-1]["ms"] - plain[0]["ms"])
        routed.append(
            {"share": share, "ms": round(plain[0]["ms"] + choosing + deep, 1), "gain": gains}
        )
    findings = {"no routing": plain, "routed": routed}
    return findings, trials.against_time(findings, "Routing by coherence")
