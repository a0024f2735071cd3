"""Training, timing and drawing for the product experiments. They score on validation pictures."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from acutance.imaging.pixels import luma
from acutance.networks.base import Network
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.runtime.tile_graph import Source
from acutance.training.export import export_graph
from acutance.training.quantise import as_trained, quantise
from acutance.training.recipe import Recipe
from experiments.figures import panels
from experiments.lab import Lab

SCALE = 2
TILE = (128, 256)
_BUDGET = {"steps": 4000, "validations": 1, "validation_regions": 200}


def short_recipe(lab: Lab, name: str, seed: int) -> Recipe:
    recipe = lab.recipe("clean-fast-x2", _BUDGET, seed)
    recipe.name, recipe.scales = name.replace(" ", "-"), (SCALE,)
    recipe.data.train = ("train/BSD200", "train/T91")
    recipe.optimiser.learning_rate, recipe.optimiser.refresh = 0.005, 20
    if not lab.quick:
        recipe.data.patch, recipe.data.batch = 40, 12
    return recipe


def per_megapixel(on_a_tile: Callable[[], Any]) -> float:
    """Milliseconds on one core."""
    times = []
    for _ in range(30):
        started = time.perf_counter()
        on_a_tile()
        times.append(time.perf_counter() - started)
    return round(statistics.median(times) * 1e9 / (TILE[0] * TILE[1]), 1)


def running_time(network: Network) -> float:
    """In int8, with the colour work, as the product would run it."""
    shape = (*(side + 2 * network.radius for side in TILE), 3)
    tile = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    graph = export_graph(network, SCALE)
    graph = as_trained(graph) if network.in_bytes else quantise(graph, [luma(tile[:64, :64])])
    engine = OpenVINOEngine(Source(graph, "detail", SCALE, network.radius, 255))
    out = np.empty((TILE[0] * SCALE, TILE[1] * SCALE, 3), np.uint8)
    return per_megapixel(lambda: engine(tile, out))


def against_time(families: dict[str, list[dict[str, Any]]], title: str) -> Figure:
    figure, axes = panels(1)
    for name, points in families.items():
        times, gains = ([point[key] for point in points] for key in ("ms", "gain"))
        (line,) = axes.plot(times, np.mean(gains, axis=1), label=name)
        axes.plot(times, gains, ".", color=line.get_color())
    axes.set(title=title, xlabel="ms for a megapixel on one core", ylabel="dB above bicubic")
    axes.legend(fontsize=8)
    axes.grid(alpha=0.3)
    return figure
