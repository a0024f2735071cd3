"""The quality tables of the manual: python quality.py FOLDER_OF_IMAGE_SETS [TABLE]..."""

import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from measure import heading, row

import acutance
from acutance.evaluation import protocol, published
from acutance.evaluation.crops import side_by_side
from acutance.imaging.degradations import PRESETS
from acutance.imaging.metrics import psnr
from acutance.imaging.pixels import cast_samples
from acutance.media.folders import pictures_in
from acutance.media.reading import read_opaque
from acutance.runtime.model import Model

CELLS = [(name, scale) for name in published.SETS for scale in published.SCALES]


def pairs(folder, scale, degradation="bicubic"):
    return [protocol.make_pair(read_opaque(p), scale, degradation) for p in pictures_in(folder)]


def scores(model, examples):
    enlarge = partial(acutance.upscale, model=model) if model else protocol.bicubic
    return [protocol.score(enlarge, *pair)[0] for pair in examples]


def psnrs(model, examples, upscale=acutance.upscale):
    """Without SSIM, which takes longer than the models do."""
    enlarge = partial(upscale, model=model) if model else protocol.bicubic
    scale = len(examples[0][1]) // len(examples[0][0])
    luma = partial(protocol.scored_luma, shave=scale)
    return [psnr(luma(high), luma(enlarge(low, scale)), 255) for low, high in examples]


def clean(root):
    models = [None, "photo-fast", "photo", "clean-fast", "clean", "clean-best"]
    heading("PSNR", *(model or "bicubic" for model in models))
    for name, scale in CELLS:
        examples = pairs(root / name, scale)
        row(f"{name} ×{scale}", *(f"{fmean(psnrs(model, examples)):.2f}" for model in models))


def degraded(root):
    heading(
        "Mean (worst) gain",
        *(f"{m} ×{s}" for s in (2, 4) for m in ("photo", "photo-fast")),
        "clean ×2",
    )
    for degradation in PRESETS:
        cells = {}
        for scale, models in ((2, ("photo", "photo-fast", "clean")), (4, ("photo", "photo-fast"))):
            examples = pairs(root / "BSD100", scale, degradation)
            base = psnrs(None, examples)
            for model in models:
                gains = [a - b for a, b in zip(psnrs(model, examples), base, strict=True)]
                cells[model == "clean", scale, model] = f"{fmean(gains):+.2f} ({min(gains):+.2f})"
        row(degradation, *(cells[key] for key in sorted(cells)))


def precision(root):
    """Float pictures take the float graph, so rounding their results isolates what int8 costs."""
    sets = {"Set5": root, "Set14": root, "GB82": root.parent / "validation"}
    heading("dB that int8 loses", *sets)
    for model in ("photo-fast", "photo", "clean-fast", "clean", "clean-best", "dnsr"):
        losses = []
        for name, parent in sets.items():
            examples = pairs(parent / name, acutance.load_model(model).card.scales[0])
            exact = psnrs(model, examples, in_float)
            losses.append(fmean(exact) - fmean(psnrs(model, examples)))
        row(model, *(f"{loss:.3f}" for loss in losses))


def in_float(pixels, scale, model):
    return cast_samples(acutance.upscale(pixels.astype(np.float32), scale, model), np.uint8)


def dln(root):
    heading(
        "PSNR / SSIM", "dln, measured", *(f"{name}, published" for name in published.DLN_TABLE_1)
    )
    for name, scale in CELLS:
        ours = [
            fmean(column) for column in zip(*scores("dln", pairs(root / name, scale)), strict=True)
        ]
        theirs = [table[name][scale - 2] for table in published.DLN_TABLE_1.values()]
        row(f"{name} ×{scale}", *(f"{each[0]:.2f} / {each[1]:.4f}" for each in (ours, *theirs)))


def dnsr_and_branches():
    whole = acutance.load_model("dnsr")
    return {name: Model(whole.folder, name) for name in whole.card.branches} | {"dnsr": whole}


def barbara(root):
    low, high = protocol.make_pair(read_opaque(root / "Set14/barbara.png"), 3)
    pictures = {name: acutance.upscale(low, 3, m) for name, m in dnsr_and_branches().items()}
    path = Path(__file__).parents[1] / "docs/images/barbara.png"
    sheet = side_by_side({"bicubic": protocol.bicubic(low, 3), **pictures, "original": high})
    sheet.save(path, optimize=True)


def dnsr(root):
    named = dnsr_and_branches()
    models = [None, *named.values()]
    for name in ("Set5", "Set14"):
        heading(f"{name} ×3", "bicubic", *named, "its SSIM")
        examples = pairs(root / name, 3)
        columns = [scores(model, examples) for model in models]
        figures = [[*(s.psnr for s in each), each[-1].ssim] for each in zip(*columns, strict=True)]
        figures.append([fmean(column) for column in zip(*figures, strict=True)])
        names = [*(path.stem for path in pictures_in(root / name)), "mean"]
        for image, (*decibels, ssim) in zip(names, figures, strict=True):
            row(image, *(f"{each:.2f}" for each in decibels), f"{ssim:.4f}")
    heading("Set14 ×3, gain on bicubic", *named)
    for degradation in ("jpeg75", "jpeg40", "noise"):
        examples = pairs(root / "Set14", 3, degradation)
        base, *rest = (fmean(psnrs(model, examples)) for model in models)
        row(degradation, *(f"{each - base:+.2f}" for each in rest))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (clean, degraded, precision, dln, dnsr, barbara)}
    for chosen in sys.argv[2:] or tables:
        tables[chosen](Path(sys.argv[1], "test"))
