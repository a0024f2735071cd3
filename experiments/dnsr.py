"""The DNSR paper's claims, at ×3, each network trained on the same batches from the 291 images."""

from typing import Any

from acutance.training.recipe import Recipe
from experiments.figures import compared, draw_scores, panels
from experiments.lab import Findings, Lab, Runs
from experiments.scoring import UNPROJECTED, WHOLE

RECIPE = "dnsr-paper"
BUDGET = {"steps": 800, "validations": 1, "validation_regions": 12}


def shallow_recipe(lab: Lab, seed: int, **network: Any) -> Recipe:
    """The two networks train apart, so a token deep one leaves the shallow one as it would be."""
    return lab.recipe(RECIPE, BUDGET, seed, network={"deep_layers": 2, **network})


def _dnsr(lab: Lab, **network: Any) -> Runs:
    return lab.runs(RECIPE, BUDGET, **network)


def splits(lab: Lab) -> Findings:
    measures = ("coherence", "random", "strength", "angle")
    variants = {measure: _dnsr(lab, split=measure) for measure in measures}
    return variants, compared(variants, "How patches are split")


def single(lab: Lab) -> Findings:
    """Two networks against one with as many layers, each with and without back-projection."""
    one = lab.runs("baselines/vdsr", BUDGET, layers=30, channels=32, back_projections=1)
    variants = {"two networks": _dnsr(lab), "one network": one}
    figure, grid = panels(2, rows=2, height=2)
    for row, output in zip(grid, (WHOLE, UNPROJECTED), strict=True):
        for axes, name in zip(row, ("Set5", "Set14"), strict=True):
            draw_scores(axes, variants, name, output)
            axes.set(title="back-projected" if output == WHOLE else "not back-projected")
    return variants, figure


def shallow(lab: Lab) -> Findings:
    """The shallow network alone: its skips, its cross-entropy term and its depth."""
    changes: dict[str, dict[str, Any]] = {
        "10 layers": {},
        "no skips": {"skips": False},
        "cross-entropy": {"cross_entropy": 0.25},
        "6 layers": {"shallow_layers": 6},
        "14 layers": {"shallow_layers": 14},
    }
    variants = {
        label: [lab.measured(shallow_recipe(lab, seed, **network)) for seed in lab.seeds]
        for label, network in changes.items()
    }
    return variants, compared(variants, "The shallow network alone", "shallow")


def vdsr(lab: Lab) -> Findings:
    """Table 1's comparison. VDSR costs the most by far, so it has the first seed only."""
    recipe = lab.recipe("baselines/vdsr", BUDGET, lab.seeds[0])
    variants = {"DNSR": _dnsr(lab), "VDSR": [lab.measured(recipe)]}
    return variants, compared(variants, "DNSR and VDSR")
