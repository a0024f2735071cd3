"""Transparency: keeping hidden colours out of visible ones."""

import numpy as np

from acutance.imaging.pixels import Pixels, from_unit, to_unit
from acutance.imaging.resize import gaussian_window

_SPREAD = 1.5


def has_alpha(channels: int) -> bool:
    """Two channels are grey and alpha; four are RGB and alpha."""
    return channels in (2, 4)


def spread_visible_colour(colour: Pixels, alpha: Pixels, reach: int) -> Pixels:
    """Replace hidden colours with the visible ones nearby. The result loses `reach` a side.

    Premultiplying suits linear filters only: a network treats colour and alpha differently,
    and dividing one by the other would then tint every edge.
    """
    inner = np.s_[reach:-reach, reach:-reach]
    if alpha.min() >= 0.5 * alpha.max() > 0:
        return colour[inner]
    alpha = np.maximum(alpha, 0)
    sigma = max(_SPREAD, reach / 6)  # the far taps must not underflow
    cover = np.maximum(gaussian_window(alpha, sigma, reach), np.finfo(np.float32).tiny)
    nearby = gaussian_window(colour * alpha, sigma, reach) / cover
    # A pixel much fainter than its surroundings is as good as hidden.
    trust = np.minimum(2 * alpha[inner], cover) / cover
    spread: Pixels = trust * colour[inner] + (1 - trust) * nearby
    return spread


def neighbourhood_range(plane: Pixels) -> tuple[Pixels, Pixels]:
    """The least and the greatest value of every whole 3×3 window."""

    def extreme(pick: np.ufunc) -> Pixels:
        rows = pick(pick(plane[:-2], plane[1:-1]), plane[2:])
        result: Pixels = pick(pick(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
        return result

    return extreme(np.minimum), extreme(np.maximum)


def flatten_on_white(pixels: Pixels) -> Pixels:
    """The picture as seen over a white page, without its alpha channel."""
    if not has_alpha(pixels.shape[2]):
        return pixels
    unit = to_unit(pixels)
    return from_unit(unit[..., :-1] * unit[..., -1:] + (1 - unit[..., -1:]), pixels.dtype)
