"""Theorem 1 on a planted model of two layers: y = D₁f₁ and f₁ = D₂f₂.

D₁ joins the identity and a Hadamard basis, so its mutual coherence μ is 1/√n. D₂ is Hadamard
blocks of four, with μ = 0. With k nonzeros, layered thresholding is sure to find the support when
(2k − 1)·μ·|f|max + 2ε < |f|min. That is the condition of Papyan, Romano and Elad, whose |f|min
the paper leaves out.
"""

from typing import Any

import numpy as np
import torch
from scipy.linalg import hadamard
from torch import Tensor
from torch.nn import functional

from acutance.networks.dictionary import soft_threshold
from experiments.figures import panels
from experiments.lab import Findings, Lab

_NOISE = 0.005
_TRIALS = 50
_BLOCK = torch.tensor(hadamard(4) / 2, dtype=torch.float32)


def _through_blocks(codes: Tensor) -> Tensor:
    """D₂, which is its own transpose."""
    return (codes.reshape(-1, 4) @ _BLOCK).reshape(codes.shape)


def _trial(dictionary: Tensor, nonzeros: int) -> dict[str, Any]:
    length, atoms = dictionary.shape
    second = torch.zeros(_TRIALS, atoms)
    blocks = torch.rand(_TRIALS, atoms // 4).topk(nonzeros)[1]
    second.scatter_(1, 4 * blocks + torch.randint_like(blocks, 4), torch.randn(blocks.shape).sign())
    first = _through_blocks(second)
    estimate = first @ dictionary.T + _NOISE * functional.normalize(torch.randn(_TRIALS, length))
    error, promised, found = _NOISE, True, torch.ones(_TRIALS, dtype=torch.bool)
    for planted, analyse, coherence in (
        (first, lambda signal: signal @ dictionary, length**-0.5),
        (second, _through_blocks, 0),
    ):
        count, size = int(planted[0].count_nonzero()), float(planted.abs().max())
        promised &= (2 * count - 1) * coherence * size + 2 * error < size
        threshold = 1.001 * (count * coherence * size + error)
        estimate = soft_threshold(analyse(estimate), torch.tensor(threshold))
        error = count**0.5 * (error + coherence * (count - 1) * size + threshold)
        found &= ((estimate != 0) == (planted != 0)).all(dim=1)
    return {
        "condition met": promised,
        "support found": round(found.double().mean().item(), 2),
        "largest error": round((estimate - second).norm(dim=1).max().item(), 3),
        "bound": round(error, 3),
    }


def bound(lab: Lab) -> Findings:
    torch.manual_seed(lab.seeds[0])
    length, counts = 1024 if lab.quick else 4096, range(1, 7)
    basis = torch.from_numpy(hadamard(length, np.float32)) / length**0.5
    dictionary = torch.cat([torch.eye(length), basis], dim=1)
    trials = [_trial(dictionary, count) for count in counts]
    figure, (errors, supports) = panels(2)
    for label in ("bound", "largest error"):
        errors.semilogy(counts, [trial[label] for trial in trials], ".-", label=label)
    supports.plot(counts, [trial["support found"] for trial in trials], ".-")
    for axes, label in ((errors, "error in f₂"), (supports, "share with the right support")):
        met = sum(trial["condition met"] for trial in trials)
        axes.axvspan(0.5, met + 0.5, alpha=0.15, label="condition met")
        axes.set(xlabel="nonzeros in f₂", ylabel=label)
    errors.legend()
    return {f"{count} nonzeros": trial for count, trial in zip(counts, trials, strict=True)}, figure
