"""Local structure from the gradient tensor, as RAISR defines it and DNSR uses it."""

from typing import NamedTuple

import numpy as np

from acutance.imaging.pixels import Pixels
from acutance.imaging.resize import gaussian_window

_SIGMA = 2
_REACH = 4


class Structure(NamedTuple):
    """With λ₁ ≥ λ₂ the eigenvalues of the Gaussian-weighted tensor at each pixel."""

    strength: Pixels
    """√λ₁."""
    coherence: Pixels
    """(√λ₁ − √λ₂)/(√λ₁ + √λ₂): 1 on a straight edge; low on corners and noise; 0 where flat."""
    angle: Pixels
    """Across the edge, in [0, π): 0 is along the rows, and π/2 down the columns."""


def structure(plane: Pixels) -> Structure:
    """Of a (height, width) plane, or of several stacked on a last axis."""
    padding = [(_REACH + 1, _REACH + 1)] * 2 + [(0, 0)] * (plane.ndim - 2)
    padded = np.pad(plane.astype(np.float32), padding, "symmetric")
    across = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    down = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    xx, xy, yy = (gaussian_window(p, _SIGMA, _REACH) for p in (across**2, across * down, down**2))
    mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    major, minor = np.sqrt(mean + spread), np.sqrt(np.maximum(mean - spread, 0))
    coherence = np.divide(major - minor, major + minor, out=np.zeros_like(major), where=major > 0)
    return Structure(major, coherence, np.arctan2(2 * xy, xx - yy) / 2 % np.pi)
