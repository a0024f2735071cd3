"""The benchmark protocol on torch modules, which spares each short run its export to ONNX."""

from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from acutance.evaluation import protocol
from acutance.imaging.metrics import psnr
from acutance.imaging.pixels import Pixels, from_unit, luma, region
from acutance.media.folders import pictures_in
from acutance.media.reading import read_opaque
from acutance.networks.base import in_colour
from acutance.networks.dnsr import DNSR

Scores = dict[str, dict[str, float]]
"""PSNR by output of the network, then by set."""

SETS = ("Set5", "Set14")
WHOLE, UNPROJECTED = "whole", "unprojected"
_SINGLED_OUT = "barbara"


def score(network: Any, root: Path, scale: int, quick: bool) -> Scores:
    scores: Scores = {}
    for name in SETS:
        figures: dict[str, list[float]] = {}
        for path in pictures_in(root / name)[: 1 if quick else None]:
            pixels = read_opaque(path)
            low, high = protocol.make_pair(pixels[:36, :36] if quick else pixels, scale)
            truth = protocol.scored_luma(high, scale)
            for output, estimate in enlargements(network, low, scale).items():
                figure = psnr(truth, protocol.scored_luma(estimate, scale), 255)
                figures.setdefault(output, []).append(figure)
                if path.stem == _SINGLED_OUT:
                    scores.setdefault(output, {})[_SINGLED_OUT] = round(figure, 3)
        for output, each in figures.items():
            scores.setdefault(output, {})[name] = round(fmean(each), 3)
    return scores


@torch.no_grad()
def enlargements(network: Any, low: Pixels, scale: int) -> dict[str, Pixels]:
    """The 8-bit picture from each of a network's outputs, all from one pass."""
    radius, (height, width) = network.radius, low.shape[:2]
    sides = (side + -side % network.block + 2 * radius for side in (height, width))
    padded = region(low, -radius, -radius, *sides)
    outputs = network.details(torch.from_numpy(luma(padded))[None, None], scale)
    details = dict(zip((WHOLE, *network.branches), outputs, strict=True))
    if isinstance(network, DNSR):
        details[UNPROJECTED] = details["shallow"].lerp(details["deep"], network.blend)
    planes, pictures = torch.tensor(padded).permute(2, 0, 1)[None] / 255, {}
    for name, detail in details.items():
        unit = in_colour(detail, planes, scale, radius)[0, :, : height * scale, : width * scale]
        pictures[name] = from_unit(unit.permute(1, 2, 0).numpy(), "uint8")
    return pictures
