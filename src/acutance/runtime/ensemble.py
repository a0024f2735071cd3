"""Self-ensemble: the mean of a network's answers for the eight flips and turns of its input."""

import itertools

import numpy as np

from acutance.imaging.pixels import Pixels
from acutance.runtime.tile import Engine


def ensembled(engine: Engine, scale: int) -> Engine:
    def detail(luma: Pixels) -> Pixels:
        total: Pixels = np.zeros((), np.float32)
        for swap, down, across in itertools.product((False, True), (1, -1), (1, -1)):
            turned = luma[::down, ::across]
            phases = engine(np.ascontiguousarray(turned.T if swap else turned))
            # Sub-pixels turn with the picture.
            phases = phases.reshape(scale, scale, *phases.shape[1:])
            if swap:
                phases = phases.transpose(1, 0, 3, 2)
            total = total + phases[::down, ::across, ::down, ::across]
        return total.reshape(-1, *total.shape[2:]) / 8

    return detail
