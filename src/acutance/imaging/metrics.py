"""PSNR and SSIM of single planes."""

import math

import numpy as np

from acutance.imaging.pixels import Pixels
from acutance.imaging.resize import gaussian_window

SSIM_WINDOW = 11


def psnr(reference: Pixels, estimate: Pixels, peak: float) -> float:
    """Peak signal-to-noise ratio in dB; infinite for equal planes."""
    error = float(np.mean(np.square(reference.astype(np.float64) - estimate)))
    return 10 * math.log10(peak**2 / error) if error else math.inf


def ssim(reference: Pixels, estimate: Pixels, peak: float) -> float:
    """Wang et al.'s SSIM: 11×11 Gaussian of σ = 1.5, valid region, population covariance."""

    def local_mean(values: Pixels) -> Pixels:
        return gaussian_window(values, 1.5, SSIM_WINDOW // 2)

    x, y = reference.astype(np.float64), estimate.astype(np.float64)
    c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2
    mean_x, mean_y = local_mean(x), local_mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance = local_mean(x * y) - product
    variances = local_mean(x * x + y * y) - squares
    similarity = (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))
    return float(similarity.mean())
