"""Real pairs: matching small pictures to sharp ones by name, and checking that they line up."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.pixels import Pixels, luma
from acutance.imaging.resize import gaussian_blur, resize
from acutance.media.reading import read_opaque
from acutance.training.sources import OnUnusable, Source, usable_sources

_MIN_LOW_SIDE = 16
_CHECKED_SIDE = 384
# Bounds that strong noise, blur and compression pass, but another scene or a shift does not.
_LEAST_CORRELATION = 0.3
_SHIFT_IMPROVEMENT = 0.8
_MOST_LEVEL_ERROR = 0.5


class Pairs(NamedTuple):
    sources: list[Source]
    scale: int


def match_pairs(
    high_folder: Path, low_folder: Path, scale: int | None, on_unusable: OnUnusable
) -> Pairs:
    """Without `scale`, it is the one that most pairs have."""
    lows = _by_name(usable_sources(low_folder, on_unusable, _MIN_LOW_SIDE), low_folder)
    highs = usable_sources(high_folder, on_unusable)
    highs = [high for high in highs if not high.high.resolve().is_relative_to(low_folder.resolve())]
    pairs, ratios = [], Counter[int]()
    for name, high in _by_name(highs, high_folder).items():
        if low := lows.pop(name, None):
            pairs.append(high._replace(low=low.high))
            ratios[round((high.pixels / low.pixels) ** 0.5)] += 1
        else:
            on_unusable(f"{high.high}: it has no partner in {low_folder}")
    for low in lows.values():
        on_unusable(f"{low.high}: it has no partner in {high_folder}")
    if not pairs:
        raise AcutanceError(f"{low_folder}: no picture has the name of one in {high_folder}")
    scale = scale or min(max(ratios.most_common(1)[0][0], 2), 8)
    faults = [f"{pair.low} ({fault})" for pair in pairs if (fault := _fault(pair, scale))]
    if faults:
        raise AcutanceError(f"these do not line up with their partners: {'; '.join(faults)}")
    return Pairs(pairs, scale)


def _by_name(sources: Sequence[Source], folder: Path) -> dict[tuple[str, int], Source]:
    """Extensions may differ, and a name may end in its scale, as in 0001x2.png."""
    named: dict[tuple[str, int], Source] = {}
    for source in sources:
        stem = source.high.relative_to(folder).with_suffix("").as_posix()
        other = named.setdefault((re.sub(r"[_-]?x[2-8]$", "", stem), source.page), source)
        if other is not source:
            raise AcutanceError(f"{source.high}: {other.high} would get the same partner")
    return named


def _fault(pair: Source, scale: int) -> str | None:
    assert pair.low
    high, low = read_opaque(pair.high, pair.page), read_opaque(pair.low, pair.page)
    if tuple(side // scale for side in high.shape[:2]) != low.shape[:2]:
        return f"{low.shape[1]}×{low.shape[0]} is not 1/{scale} of {high.shape[1]}×{high.shape[0]}"
    height, width = (min(side, _CHECKED_SIDE) for side in low.shape[:2])
    top, left = (low.shape[0] - height) // 2, (low.shape[1] - width) // 2
    seen = luma(low[top:, left:][:height, :width])
    sharp = luma(high[top * scale :, left * scale :][: height * scale, : width * scale])
    expected = resize(sharp, height, width)
    if np.ptp(expected) == 0:
        return None
    correlations = _correlations(expected, seen)
    aligned, best = correlations[0, 0], max(correlations.values())
    if best < _LEAST_CORRELATION:
        return "another scene, or far out of place"
    if 1 - best < _SHIFT_IMPROVEMENT * (1 - aligned) - 1e-3:
        return "shifted"
    if abs(seen.mean() - expected.mean()) > _MOST_LEVEL_ERROR * expected.std():
        return "its brightness differs"
    return None


def _correlations(first: Pixels, second: Pixels) -> dict[tuple[int, int], float]:
    """Of mid-sized structure, with the second picture moved by up to a pixel each way."""

    def structure(plane: Pixels) -> Pixels:
        band = gaussian_blur(plane - plane.mean(), 1) - gaussian_blur(plane - plane.mean(), 3)
        return band.astype(np.float64)

    fixed, moving = structure(first)[1:-1, 1:-1], structure(second)
    found = {}
    for down, across in itertools.product((-1, 0, 1), repeat=2):
        moved = np.roll(moving, (down, across), (0, 1))[1:-1, 1:-1]
        norms = np.linalg.norm(fixed) * np.linalg.norm(moved)
        found[down, across] = float(np.vdot(fixed, moved) / (norms or 1))
    return found
