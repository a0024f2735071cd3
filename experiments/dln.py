"""The DLN paper's claims, at ×2, each network trained on the same batches from T91."""

import time
from typing import Any

import numpy as np
import torch

import acutance
from acutance.evaluation import protocol
from acutance.imaging.pixels import luma
from acutance.media.reading import read_opaque
from acutance.networks.base import bicubic
from acutance.networks.sparse_coding import AGGREGATION, PATCH, SCALE
from acutance.runtime.torch_network import load_network
from acutance.training.examples import Examples
from acutance.training.patches import Patches
from experiments.a_plus import APlus
from experiments.figures import compared, draw_filters, draw_scores, panels
from experiments.lab import Findings, Lab, Runs

RECIPE = "dln"
BUDGET = {"steps": 2000, "validations": 5, "validation_regions": 25}


def _dln(lab: Lab, **network: Any) -> Runs:
    return lab.runs(RECIPE, BUDGET, **network)


def _a_plus(lab: Lab, seed: int) -> dict[str, Any]:
    recipe = lab.recipe(RECIPE, BUDGET, seed)
    examples = Examples(lab.sources(recipe.data.train), recipe.data)
    patches, started = Patches(examples, recipe, APlus.training_margin), time.perf_counter()
    batches = [patches.batch(step)[:2] for step in range(recipe.budget.steps)]
    low, high = (torch.cat(side) for side in zip(*batches, strict=True))
    fitted = APlus(low, high, seed, atoms=4) if lab.quick else APlus(low, high, seed)
    return {
        "seed": seed,
        "parameters": fitted.regressors.numel() + fitted.anchors.numel(),
        "seconds": round(time.perf_counter() - started),
        "psnr": lab.scored(fitted, SCALE),
    }


def methods(lab: Lab) -> Findings:
    """Table 1's methods, and how fast the networks among them converge."""
    networks = {
        "SRCNN 9-1-5": lab.runs("baselines/srcnn-915", BUDGET),
        "SRCNN 9-5-5": lab.runs("baselines/srcnn-955", BUDGET),
        "SCN": lab.runs("baselines/scn", BUDGET),
        "DLN": _dln(lab),
    }
    variants = networks | {"A+": [_a_plus(lab, seed) for seed in lab.seeds]}
    figure, (by_step, by_time, final) = panels(3)
    for label, runs in networks.items():
        steps, seconds, gains = np.mean([run["curve"][1:] for run in runs], axis=0).T
        by_step.plot(steps, gains, ".-", label=label)
        by_time.plot(seconds, gains, ".-")
    by_step.set(xlabel="steps", ylabel="validation gain on bicubic, dB")
    by_step.legend()
    by_time.set(xlabel="seconds")
    draw_scores(final, variants, "Set14")
    return variants, figure


def units(lab: Lab) -> Findings:
    variants = {f"K = {count}": _dln(lab, units=count) for count in (1, 2, 5, 10)}
    return variants, compared(variants, "Recurrent units")


def code_weight(lab: Lab) -> Findings:
    variants = {f"λ = {each:g}": _dln(lab, code_weight=each) for each in (0, 1e-4, 1e-2, 1)}
    return variants, compared(variants, "The weight of code similarity")


def dictionaries(lab: Lab) -> Findings:
    variants = {"one": _dln(lab, dictionaries=1), "two": _dln(lab)}
    return variants, compared(variants, "Dictionaries")


def lista(lab: Lab) -> Findings:
    """SCN differs from DLN in its coder alone: both decoders are one linear map of the codes."""
    variants = {"LISTA": lab.runs("baselines/scn", BUDGET), "dictionary layer": _dln(lab)}
    return variants, compared(variants, "The coder")


@torch.no_grad()
def atoms(lab: Lab) -> Findings:
    """What the shipped model's atoms look for and paint, and how many a patch uses."""
    network = load_network(acutance.load_model("dln").folder)
    counts = []
    for source in lab.sources(("validation/GB82",))[: 1 if lab.quick else None]:
        low, _ = protocol.make_pair(read_opaque(source.high)[:256, :256], SCALE)
        picture = bicubic(torch.from_numpy(luma(low))[None, None], SCALE)
        codes, _ = network.encode(picture, network.coder())
        counts.append(codes.count_nonzero(dim=1).flatten())
    used, total = torch.cat(counts).numpy(), len(network.votes())
    figure, (sought, painted, sparsity) = panels(3)
    analysis = network.low_layer.dictionary.T @ network.filters
    draw_filters(sought, analysis.reshape(-1, PATCH, PATCH), 13, "D_L, through H")
    # Votes are gathered, so the patch that an atom paints is their mirror image.
    patches = network.votes().flip(1).reshape(-1, AGGREGATION, AGGREGATION)
    draw_filters(painted, patches, 13, "D_H, through G")
    sparsity.hist(used, range(total + 2), density=True)
    sparsity.set(xlabel=f"atoms that a patch uses, of {total}", ylabel="share of patches")
    quantiles = np.percentile(used, [5, 50, 95]).tolist()
    return {"atoms": total, "used, 5th, 50th and 95th percentile": quantiles}, figure
