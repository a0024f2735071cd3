"""The kinds of figure that experiments draw."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from experiments.lab import Runs
from experiments.scoring import SETS, WHOLE


def panels(count: int, rows: int = 1, height: float = 3.4) -> tuple[Figure, Any]:
    figure = Figure(figsize=(min(4.6 * count, 12), height * rows), layout="constrained")
    return figure, figure.subplots(rows, count)


def draw_scores(axes: Axes, variants: dict[str, Runs], name: str, output: str = WHOLE) -> None:
    """A dot for each seed, so that a difference can be seen beside the noise."""
    for label, runs in variants.items():
        scores = [run["psnr"].get(output, run["psnr"][WHOLE])[name] for run in runs]
        axes.plot(scores, [label] * len(scores), "o", alpha=0.7)
    axes.set(xlabel=f"{name}, dB")
    axes.grid(axis="x", alpha=0.3)
    axes.margins(0.15)
    axes.invert_yaxis()


def compared(variants: dict[str, Runs], title: str, output: str = WHOLE) -> Figure:
    figure, row = panels(len(SETS))
    figure.suptitle(title)
    for axes, name in zip(row, SETS, strict=True):
        draw_scores(axes, variants, name, output)
    return figure


def draw_filters(axes: Axes, filters: Tensor, columns: int, title: str) -> None:
    """(count, side, side) filters as a sheet, each at its own contrast."""
    tiles = (filters / filters.abs().amax(dim=(1, 2), keepdim=True)).detach().numpy()
    tiles = np.pad(tiles, ((0, -len(tiles) % columns), (0, 1), (0, 1)), constant_values=np.nan)
    sheet = np.block([list(row) for row in tiles.reshape(-1, columns, *tiles.shape[1:])])
    axes.imshow(sheet, "gray", vmin=-1, vmax=1, interpolation="nearest")
    axes.set(title=title)
    axes.axis("off")
