"""Do first-layer filters take on the orientation of the edges that they are trained on?"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from acutance.networks.baselines import SRCNN
from acutance.networks.kinds import build_network
from experiments.figures import draw_filters, panels
from experiments.lab import Findings, Lab

_BANDS = ((0, 20), (40, 60))
_NETWORKS = {
    "3×3": ("baselines/vdsr", {"layers": 4, "channels": 32}),
    "9×9": ("baselines/srcnn-915", {}),
}
_BUDGET = {"steps": 600, "validations": 1, "validation_regions": 4}


def edges(degrees: float, side: int, rng: np.random.Generator) -> np.ndarray:
    """Stripes of random widths and greys, whose edges lie at `degrees` clockwise from level."""
    rows, columns = np.mgrid[:side, :side]
    across = rows * np.cos(np.radians(degrees)) - columns * np.sin(np.radians(degrees))
    places = np.cumsum(rng.uniform(3, 14, side)) - 2 * side
    greys = rng.uniform(20, 235, side)
    return np.interp(across, np.add.outer(places, [-0.5, 0.5]).ravel(), np.roll(greys.repeat(2), 1))


def measured_orientation(filters: Tensor) -> tuple[float, float]:
    """The edge direction in degrees that filters favour, and how strongly, from 0 to 1.

    It is the mean doubled angle of their summed power spectrum, within the Nyquist circle.
    """
    power = np.square(np.abs(np.fft.fft2(filters.detach().numpy(), (64, 64)))).sum(axis=0)
    frequency = np.add.outer(1j * np.fft.fftfreq(64), np.fft.fftfreq(64))
    inside = (np.abs(frequency) < 0.5) & (frequency != 0)
    mean = np.average(np.exp(2j * np.angle(frequency[inside])), weights=power[inside])
    return round(float(np.angle(-mean, deg=True)) / 2, 1), round(float(np.abs(mean)), 3)


def _drawn(folder: Path, band: tuple[int, int], count: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(band)
    for index, degrees in enumerate(rng.uniform(*band, count)):
        Image.fromarray(edges(degrees, 192, rng).astype(np.uint8)).save(folder / f"{index}.png")
    return folder.resolve()


def _first_filters(network: Any) -> Tensor:
    filters = (network.filters if isinstance(network, SRCNN) else network.branch.filters)[:, 0]
    return filters.detach()


def orientation(lab: Lab) -> Findings:
    findings: dict[str, Any] = {}
    figure, grid = panels(len(_BANDS), rows=len(_NETWORKS), height=2.6)
    for column, band in zip(grid.T, _BANDS, strict=True):
        pictures = lab.output / "checkpoints" / f"edges-{band[0]}"
        folders = [str(_drawn(pictures, band, 2 if lab.quick else 40))]
        data = {"train": folders, "validation": folders, "turn": False, "shrink_to": 1}
        for axes, (size, (name, settings)) in zip(column, _NETWORKS.items(), strict=True):
            label = f"{size} filters, edges at {band[0]} to {band[1]}°"
            for seed in lab.seeds:
                tables = {"data": data, "network": settings, "optimiser": {"kind": "adam"}}
                recipe = lab.recipe(name, _BUDGET, seed, **tables)
                torch.manual_seed(seed)
                start = _first_filters(build_network(recipe.network, recipe.scales))
                filters = _first_filters(lab.trained(recipe)[0])
                stages = {"start": start, "trained": filters, "change": filters - start}
                measures = {stage: measured_orientation(each) for stage, each in stages.items()}
                findings.setdefault(label, []).append({"seed": seed, **measures})
            draw_filters(axes, filters, 11 if len(filters) > 32 else 8, label)
    return findings, figure
