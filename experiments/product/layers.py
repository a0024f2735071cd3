"""Unrolled convolutional sparse coding, and layers on blocks, against the plain stack."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from acutance.networks.base import FEATURE_GAIN, Network, trim
from acutance.networks.blocks import Blocks, BlocksSettings
from acutance.networks.stack import Stack, StackSettings
from experiments.lab import Findings, Lab
from experiments.product.trials import SCALE, against_time, running_time, short_recipe

_ATOMS = 16


class UnrolledCoding(Stack):
    """DLN's layer as convolutions at input resolution, with a learned upsampling as its head.

        α ← max(Dᵀy − t + Gα, 0)

    G stands for I − DᵀD. Codes have one sign, which int8 runs fastest.
    """

    def __init__(self, steps: int, tied: bool) -> None:
        super().__init__(StackSettings(_ATOMS, (1,) * (1 if tied else steps), 1), (SCALE,))
        self.steps, self.radius = steps, self.training_margin + steps
        self.thresholds = nn.Parameter(torch.zeros(_ATOMS))
        for feedback in self.hidden:
            feedback.data /= 2

    def detail(self, low: Tensor, scale: int) -> Tensor:
        atoms = FEATURE_GAIN * (self.analysis - self.analysis.mean(dim=1, keepdim=True))
        with torch.autocast(low.device.type, enabled=False):
            drive = functional.conv2d(low, atoms.reshape(-1, 1, 5, 5), -self.thresholds)
        if self.training:
            drive = drive.contiguous(memory_format=torch.channels_last)
        codes = drive.relu()
        for step in range(self.steps):
            feedback = self.hidden[step % len(self.hidden)]
            codes = (functional.conv2d(codes, feedback, padding=1) + drive).relu()
        detail = functional.conv2d(codes, self.heads[f"x{scale}"] / FEATURE_GAIN)
        return detail if self.training else trim(detail, self.steps)


def _plain(depth: int) -> Network:
    return Stack(StackSettings(_ATOMS, (1,) * depth, 1), (SCALE,))


def _blocks(depth: int, linear: int) -> Network:
    return Blocks(BlocksSettings(32, linear, (1,) * depth), (SCALE,))


_FAMILIES: dict[str, tuple[Callable[[int], Network], tuple[int, ...]]] = {
    "plain stack": (_plain, (2, 3, 5)),
    "sparse coding, tied": (partial(UnrolledCoding, tied=True), (2, 4)),
    "sparse coding, untied": (partial(UnrolledCoding, tied=False), (2, 4)),
    "blocks": (partial(_blocks, linear=8), (6, 10)),
}


def layers(lab: Lab) -> Findings:
    findings = {}
    for name, (build, depths) in _FAMILIES.items():
        findings[name] = []
        for depth in depths[: 1 if lab.quick else None]:
            recipes = (short_recipe(lab, f"{name} {depth}", seed) for seed in lab.seeds)
            runs = [lab.trained(recipe, partial(build, depth)) for recipe in recipes]
            gains = [round(progress.curve[-1].gain, 3) for _, progress in runs]
            findings[name].append({"layers": depth, "ms": running_time(runs[0][0]), "gain": gains})
    return findings, against_time(findings, "Kinds of layer")
