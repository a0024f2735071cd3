"""The dictionary learning layer of Liu, Chen and Wassell."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional


def soft_threshold(values: Tensor, threshold: Tensor) -> Tensor:
    """sign(z)·max(|z| − t, 0), the proximal map of t‖·‖₁. Unlike eq. 4 it is defined at zero."""
    return values.sign() * (values.abs() - threshold).relu()


class FoldedUnits(NamedTuple):
    """The layer's linear steps multiplied out, on codes divided by their thresholds.

    With b = f·analysis, the first unit gives shrink(b) and each further one
    shrink(b + a·feedback), where shrink thresholds at 1. The true codes are a·thresholds.
    """

    analysis: Tensor
    feedback: Tensor
    thresholds: Tensor
    steps: int

    @classmethod
    def of(cls, analysis: Tensor, feedback: Tensor, thresholds: Tensor, steps: int) -> Self:
        """From the matrices that act on the true codes."""
        scaled_feedback = thresholds[:, None] * feedback / thresholds
        return cls(analysis / thresholds, scaled_feedback, thresholds, steps)


class DictionaryLayer(nn.Module):
    """Sparse codes from `units` ISTA steps that share one dictionary D, step γ and thresholds t.

        z = α + γDᵀ(f − Dα),  α ← sign(z)·max(|z| − t, 0),  starting from α = 0

    Maps (..., features) to (..., atoms). The paper's eq. 3 has the step's sign reversed, which
    diverges. Autograd through the units replaces its eqs. 5 to 7. Atoms are kept at unit norm,
    and γ and t positive, by how they are parametrised.
    """

    def __init__(self, features: int, atoms: int, units: int = 2, threshold: float = 0.1) -> None:
        super().__init__()
        self.units = units
        self.directions = nn.Parameter(torch.randn(features, atoms) / features**0.5)
        safe_step = torch.linalg.matrix_norm(self.dictionary.detach(), 2) ** -2
        self.log_step = nn.Parameter(safe_step.log().reshape(1))
        self.log_thresholds = nn.Parameter(torch.full((atoms,), threshold).log())

    @property
    def dictionary(self) -> Tensor:
        """D, (features, atoms), with unit columns."""
        return functional.normalize(self.directions, dim=0)

    def forward(self, features: Tensor) -> Tensor:
        dictionary = self.dictionary
        step, thresholds = self.log_step.exp(), self.log_thresholds.exp()
        codes = soft_threshold(step * (features @ dictionary), thresholds)
        for _ in range(self.units - 1):
            residual = features - codes @ dictionary.T
            codes = soft_threshold(codes + step * (residual @ dictionary), thresholds)
        return codes

    def fold(self) -> FoldedUnits:
        """The same function with one matrix product a unit. Gradients flow through it."""
        dictionary = self.dictionary
        step, thresholds = self.log_step.exp(), self.log_thresholds.exp()
        identity = torch.eye(len(thresholds), dtype=dictionary.dtype, device=dictionary.device)
        feedback = identity - step * dictionary.T @ dictionary
        return FoldedUnits.of(step * dictionary, feedback, thresholds, self.units)
