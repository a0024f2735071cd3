"""A linear neuron, trained by proximal gradient, against the IST and ridge solutions."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.linear_model import Lasso, Ridge
from torch import Tensor
from torch.nn import functional

from acutance.evaluation import protocol
from acutance.imaging.pixels import luma
from acutance.media.reading import read_opaque
from acutance.networks.base import trim
from acutance.networks.dictionary import soft_threshold
from experiments.figures import panels
from experiments.lab import Findings, Lab

_SIDE = 5
_PENALTY = 0.01


def neuron(lab: Lab) -> Findings:
    """The neuron predicts a picture's ×3 residual from 5×5 patches of its bicubic enlargement."""
    low, high = protocol.make_pair(read_opaque(lab.sources(("train/T91",))[0].high)[:96, :96], 3)
    base, truth = (
        torch.from_numpy(luma(p))[None].double() for p in (protocol.bicubic(low, 3), high)
    )
    patches = functional.unfold(base, _SIDE).T
    dictionary = patches - patches.mean(dim=1, keepdim=True)
    target = trim(truth - base, _SIDE // 2).flatten()
    dictionary, target = dictionary / dictionary.std(), target / target.std()
    count, steps = len(target), 300 if lab.quick else 30_000
    rate = count / float(torch.linalg.matrix_norm(dictionary, 2)) ** 2

    def distances(proximal: Callable[[Tensor], Tensor], solution: np.ndarray) -> np.ndarray:
        weights, path = torch.zeros(_SIDE**2).double().requires_grad_(), []
        for _ in range(steps):
            loss = functional.mse_loss(dictionary @ weights, target) / 2
            (gradient,) = torch.autograd.grad(loss, weights)
            weights.data = proximal(weights.data - rate * gradient)
            path.append(weights.detach().numpy())
        return np.linalg.norm(np.array(path) - solution, axis=1) / np.linalg.norm(solution)

    problem = dictionary.numpy(), target.numpy()
    lasso = Lasso(_PENALTY, fit_intercept=False, precompute=True, tol=1e-13, max_iter=10**6)
    ridge = Ridge(count * _PENALTY, fit_intercept=False)
    shrinkage = rate * _PENALTY
    paths = {
        "IST": distances(lambda w: soft_threshold(w, shrinkage), lasso.fit(*problem).coef_),
        "ridge": distances(lambda w: w / (1 + shrinkage), ridge.fit(*problem).coef_),
    }
    figure, axes = panels(1)
    for label, path in paths.items():
        axes.semilogy(path, label=label)
    axes.set(xlabel="steps", ylabel="relative distance from the solution")
    axes.legend()
    ends = {label: {"first": path[0], "last": path[-1]} for label, path in paths.items()}
    return {"steps": steps, **ends}, figure
