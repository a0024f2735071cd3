"""The benchmark protocol of the super-resolution literature."""

import time
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging import degradations
from acutance.imaging.metrics import SSIM_WINDOW, psnr, ssim
from acutance.imaging.pixels import Pixels, white_level
from acutance.imaging.resize import resize

Enlarge = Callable[[Pixels, int], Pixels]

DESCRIPTION = (
    "Grey is expanded to RGB and cropped to a multiple of the scale, shrunk ({degradation}), "
    "enlarged and rounded to the input's depth. PSNR and SSIM (11×11 Gaussian, σ = 1.5) are on "
    "BT.601 studio-range Y, with as many pixels as the scale shaved from each side."
)

_STUDIO_Y = np.array([65.481, 128.553, 24.966])


class Score(NamedTuple):
    psnr: float
    ssim: float
    milliseconds: float


def bicubic(low: Pixels, scale: int) -> Pixels:
    return resize(low, low.shape[0] * scale, low.shape[1] * scale)


def make_pair(pixels: Pixels, scale: int, degradation: str = "bicubic") -> tuple[Pixels, Pixels]:
    """The small input and the truth, for a grey or RGB picture. Noise is seeded by the picture."""
    height, width = (side // scale * scale for side in pixels.shape[:2])
    if min(height, width) < 2 * scale + SSIM_WINDOW:
        raise AcutanceError(f"too small to score at ×{scale}")
    high = np.ascontiguousarray(np.broadcast_to(pixels[:height, :width], (height, width, 3)))
    rng = np.random.default_rng(zlib.crc32(high.data))
    return degradations.choose(degradation, rng).apply(high, scale, rng), high


def scored_luma(pixels: Pixels, shave: int) -> Pixels:
    inner = pixels[shave:-shave, shave:-shave]
    weights = _STUDIO_Y if pixels.shape[2] == 3 else _STUDIO_Y.sum(keepdims=True)
    luma: Pixels = inner @ (weights / white_level(pixels.dtype)) + 16
    return luma


def score(enlarge: Enlarge, low: Pixels, high: Pixels) -> tuple[Score, Pixels]:
    """How well `enlarge` recovers `high`, and what it made. It sees only `low`."""
    scale = high.shape[0] // low.shape[0]
    started = time.perf_counter()
    estimate = enlarge(low, scale)
    milliseconds = 1000 * (time.perf_counter() - started)
    truth, luma = scored_luma(high, scale), scored_luma(estimate, scale)
    return Score(psnr(truth, luma, 255), ssim(truth, luma, 255), milliseconds), estimate
