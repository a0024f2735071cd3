"""Training batches. Each is a function of the seed and the step, so a resumed run repeats none."""

import numpy as np
import torch
from torch import Tensor

from acutance.training.examples import Example, Examples
from acutance.training.recipe import Recipe

# Decoding and degrading cost more than a step, so patches are cut from a pool of examples
# that is made anew once each of its pixels has been used about _REUSE times.
_POOL = 256
EXAMPLE_SIDE = 128
_REUSE = 2
# Where the pictures do not all fit in memory, each decoding serves this many examples.
_PER_DECODING = 16


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Patches:
    def __init__(self, examples: Examples, recipe: Recipe, margin: int) -> None:
        self._examples = examples
        self._recipe = recipe
        self._margin = margin
        # Larger pictures hold more to learn, but a few huge ones must not crowd out the rest.
        weights = np.sqrt([source.pixels for source in examples.sources])
        self._weights = weights / weights.sum()
        pixels_per_step = recipe.data.batch * recipe.data.patch**2
        self._steps_per_pool = max(1, _REUSE * _POOL * EXAMPLE_SIDE**2 // pixels_per_step)
        self._group = 1 if examples.fit_in_memory else _PER_DECODING
        self._pools: dict[tuple[int, int], tuple[int, Example]] = {}

    def batch(self, step: int) -> tuple[Tensor, Tensor, int]:
        """Low and high patches, (batch, 1, side, side) with the margin, and their scale."""
        recipe = self._recipe
        scale = recipe.scales[step % len(recipe.scales)]
        generation = step * recipe.scales.count(scale) // len(recipe.scales) // self._steps_per_pool
        rng = np.random.default_rng([recipe.seed, step])
        patches = [
            self._cut(self._example(scale, generation, int(slot)), rng)
            for slot in rng.integers(_POOL, size=recipe.data.batch)
        ]
        low, high = (
            torch.from_numpy(np.stack(side)[:, None]) for side in zip(*patches, strict=True)
        )
        return low, high, scale

    def _example(self, scale: int, generation: int, slot: int) -> Example:
        held = self._pools.get((scale, slot))
        if held is None or held[0] != generation:
            first = slot - slot % self._group
            for each, example in enumerate(self._drawn(scale, generation, first), first):
                self._pools[scale, each] = (generation, example)
        return self._pools[scale, slot][1]

    def _drawn(self, scale: int, generation: int, first: int) -> list[Example]:
        """The group of examples that starts at slot `first`."""
        examples = self._examples
        rng = np.random.default_rng([self._recipe.seed, scale, generation, first, 1])
        source = examples.sources[rng.choice(len(self._weights), p=self._weights)]
        return [examples.draw(source, scale, EXAMPLE_SIDE, rng).luma() for _ in range(self._group)]

    def _cut(self, example: Example, rng: np.random.Generator) -> Example:
        data, margin = self._recipe.data, self._margin
        top, left = rng.integers([max(1, side - data.patch + 1) for side in example.low.shape])
        side = data.patch + 2 * margin
        patch = example.window(top - margin, left - margin, side, side)
        if not data.turn:
            return patch
        turns, flip = int(rng.integers(4)), int(rng.choice([1, -1]))
        return Example(*(np.rot90(plane, turns)[::flip] for plane in patch))
