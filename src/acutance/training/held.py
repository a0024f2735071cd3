"""Batches for a GPU, which uses patches faster than the cores can make them."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from acutance.runtime.workers import core_count
from acutance.training.examples import Example
from acutance.training.patches import EXAMPLE_SIDE, Patches, training_device

_PER_TASK = 16


class HeldPatches(Patches, Dataset[Example]):
    """Cuts patches from examples that are made once, on all cores, and then stay on the device."""

    def batch(self, step: int) -> tuple[Tensor, Tensor, int]:
        recipe, data = self._recipe, self._recipe.data
        scale = recipe.scales[step % len(recipe.scales)]
        pool, side = self._held[scale], data.patch + 2 * self._margin
        rng = np.random.default_rng([recipe.seed, step])
        places = pool[0].shape[-1] - side + 1
        chosen = rng.integers([[len(pool[0])], [places], [places]], size=(3, data.batch))
        slots, tops, lefts = torch.from_numpy(chosen).to(pool[0].device, non_blocking=True)
        low, high = (
            planes.unfold(1, side * each, each).unfold(2, side * each, each)[slots, tops, lefts]
            for planes, each in zip(pool, (1, scale), strict=True)
        )
        if data.turn:
            flips, swap = [axis for axis in (1, 2) if rng.random() < 0.5], rng.random() < 0.5
            low, high = ((p.mT if swap else p).flip(flips).contiguous() for p in (low, high))
        return low[:, None], high[:, None], scale

    @cached_property
    def _held(self) -> dict[int, list[Tensor]]:
        recipe, side, held = self._recipe, self._side, {}
        counts = {
            scale: math.ceil((recipe.data.held or 1) * 4 / scale**2) for scale in recipe.scales
        }
        tasks = [
            (scale, range(first, min(first + _PER_TASK, count)))
            for scale, count in counts.items()
            for first in range(0, count, _PER_TASK)
        ]
        for scale, count in counts.items():
            shapes = ((count, side * each, side * each) for each in (1, scale))
            held[scale] = [torch.empty(shape, device=training_device()) for shape in shapes]
        made: Iterator[list[Tensor]] = iter(
            DataLoader(self, None, sampler=tasks, num_workers=core_count())
        )
        for (scale, slots), pair in zip(tasks, made, strict=True):
            for planes, part in zip(held[scale], pair, strict=True):
                planes[slots.start : slots.stop] = part
        return held

    @property
    def _side(self) -> int:
        return max(EXAMPLE_SIDE, self._recipe.data.patch + 2 * self._margin)

    def __getitem__(self, task: tuple[int, range]) -> Example:
        """The examples of some slots, mirrored to one size and stacked."""
        scale, slots = task
        drawn = [each for first in slots[:: self._group] for each in self._drawn(scale, 0, first)]
        whole = (each.window(0, 0, self._side, self._side) for each in drawn[: len(slots)])
        return Example(*map(np.stack, zip(*whole, strict=True)))
