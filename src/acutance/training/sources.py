"""Which pictures in a folder can be learned from. Each is read once, so none fails mid-run."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acutance.errors import AcutanceError, naming
from acutance.media.folders import pictures_in
from acutance.media.reading import open_picture
from acutance.runtime.workers import core_count

MIN_SIDE = 32


class Source(NamedTuple):
    """A page to learn from and, if there is one, its real low-resolution partner."""

    high: Path
    page: int
    pixels: int
    low: Path | None = None


OnUnusable = Callable[[str], None]
"""Called with one line for each file that is passed over."""


def usable_sources(folder: Path, on_unusable: OnUnusable, min_side: int = MIN_SIDE) -> list[Source]:
    """Every page of every sound picture below `folder`; of an animation, the first frame."""
    sources = []
    pool = ThreadPoolExecutor(core_count())
    try:
        for future in [pool.submit(_pages, path, min_side) for path in pictures_in(folder)]:
            try:
                sources += future.result()
            except AcutanceError as error:
                on_unusable(str(error))
    finally:
        pool.shutdown(cancel_futures=True)
    if not sources:
        raise AcutanceError(f"{folder}: none of its pictures can be used")
    return sources


def _pages(path: Path, min_side: int) -> list[Source]:
    with naming(path):
        picture = open_picture(path)
        pages = [frame.strips for frame in picture.frames]
        pages = pages if picture.plays is None else pages[:1]
        for strips in pages:
            if min(strips.size) < min_side:
                raise AcutanceError(f"smaller than {min_side} pixels a side")
            for rows in strips.rows:
                if rows.dtype.kind == "f" and not np.isfinite(rows).all():
                    raise AcutanceError("it holds NaN or infinite values")
    return [Source(path, index, math.prod(strips.size)) for index, strips in enumerate(pages)]
