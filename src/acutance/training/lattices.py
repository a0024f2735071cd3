"""Fine regular patterns to lay over training pictures.

Photographs hold few, and aliasing makes many false ones. Without true ones to learn from, a
network takes every mesh, weave or crystal lattice for moiré, and erases it.
"""

import numpy as np

from acutance.imaging.pixels import Pixels, from_unit, to_unit

_PERIODS = (2.05, 4.5)  # in small pixels: from the finest that survives shrinking
_DIRECTIONS = ((0,), (0, 90), (0, 90), (0, 60, 120))  # lines, squares and hexagons, in degrees


def with_lattice(high: Pixels, scale: int, rng: np.random.Generator) -> Pixels:
    """The picture seen through a slightly bent black or white lattice, up to a straight edge."""
    rows, columns = (np.arange(side, dtype=np.float32) - side / 2 for side in high.shape[:2])
    rows, extent = rows[:, None], max(high.shape[:2])

    def along(degrees: float) -> Pixels:
        angle = np.radians(degrees, dtype=np.float32)
        distances: Pixels = columns * np.cos(angle) + rows * np.sin(angle)
        return distances

    def wave(degrees: float) -> Pixels:
        bend = rng.uniform(-0.1, 0.1) * along(rng.uniform(0, 360)) ** 2 / extent
        period = scale * finest * rng.uniform(1, 1.15)
        heights: Pixels = np.cos(2 * np.pi * ((along(degrees) + bend) / period + rng.random()))
        return heights

    finest = float(np.exp(rng.uniform(*np.log(_PERIODS))))
    turn = rng.uniform(0, 180) if rng.random() < 0.8 else 0
    waves = [wave(turn + each) for each in _DIRECTIONS[rng.integers(len(_DIRECTIONS))]]
    pattern = np.max(waves, axis=0) if rng.random() < 0.5 else np.mean(waves, axis=0)  # or dots
    pattern = (pattern - pattern.mean()) * rng.uniform(0.7, 3) + rng.uniform(-0.7, 0.7)
    inside = np.clip(along(rng.uniform(0, 360)) + extent * rng.uniform(0, 0.5), 0, 1)
    cover = (inside * rng.uniform(0.08, 0.9) * (np.tanh(pattern) + 1) / 2)[..., None]
    unit = to_unit(high)
    return from_unit(unit + cover * (int(rng.integers(2)) - unit), high.dtype)
