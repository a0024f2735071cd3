"""A+ (Timofte, De Smet and Van Gool): a ridge regressor anchored at each atom of a dictionary."""

import torch
from sklearn.decomposition import PCA, MiniBatchDictionaryLearning
from torch import Tensor
from torch.nn import functional

from acutance.imaging.resize import BICUBIC_RADIUS
from acutance.networks.base import bicubic, trim

_PATCH = 3  # in input pixels
_RIDGE = 0.1
_KEPT_VARIANCE = 0.999
_FLAT = 0.02
_DICTIONARY_SAMPLES = 20_000


class APlus:
    """Fitted as it is made, on low and high patches that have `training_margin` around them."""

    training_margin = BICUBIC_RADIUS + 1
    radius = training_margin + _PATCH - 1
    branches = ()
    block = 1

    def __init__(
        self, low: Tensor, high: Tensor, seed: int, atoms: int = 1024, neighbours: int = 2048
    ) -> None:
        scale = high.shape[-1] // low.shape[-1]
        sample = _features(low[:: max(1, len(low) // 1000)], scale)
        self.projection = torch.from_numpy(PCA(_KEPT_VARIANCE).fit(sample.numpy()).components_).T
        features = torch.cat([_features(part, scale) @ self.projection for part in low.split(1000)])
        margin = self.training_margin
        targets = _patches(trim(high, scale * margin) - bicubic(low, scale, margin), scale)
        norms = features.norm(dim=1, keepdim=True)
        features, targets = ((each / norms)[norms[:, 0] > _FLAT] for each in (features, targets))
        learner = MiniBatchDictionaryLearning(
            atoms, alpha=0.3, max_iter=1, max_no_improvement=None, tol=0, random_state=seed
        )
        learner.fit(features[:: max(1, len(features) // _DICTIONARY_SAMPLES)].numpy())
        self.anchors = functional.normalize(torch.from_numpy(learner.components_))
        count = min(neighbours, len(features))
        nearest = [(some @ features.T).abs().topk(count)[1] for some in self.anchors.split(32)]
        self.regressors = torch.stack(
            [_ridge(features[indices], targets[indices]) for indices in torch.cat(nearest)]
        )

    def details(self, low: Tensor, scale: int) -> list[Tensor]:
        """Each patch goes through its nearest anchor's regressor, and overlaps are averaged."""
        patches = [
            part[:, None] @ self.regressors[(part @ self.anchors.T).abs().argmax(dim=1)]
            for part in (_features(low, scale) @ self.projection).split(1024)
        ]
        size = [scale * (side - 2 * self.training_margin) for side in low.shape[-2:]]
        columns = torch.cat(patches).permute(1, 2, 0)
        total = functional.fold(columns, size, _PATCH * scale, stride=scale)
        return [functional.pixel_unshuffle(trim(total, (_PATCH - 1) * scale) / _PATCH**2, scale)]


def _features(low: Tensor, scale: int) -> Tensor:
    """Patches of the first and second differences of the bicubic picture, across and down."""
    filters = torch.zeros(4, 1, 2 * scale + 1, 2 * scale + 1)
    start = (scale + 1) // 2
    filters[0, 0, scale, [start, start + scale]] = torch.tensor([1.0, -1])
    filters[1, 0, scale, ::scale] = torch.tensor([0.5, -1, 0.5])
    filters[2:] = filters[:2].mT
    return _patches(functional.conv2d(bicubic(low, scale), filters), scale)


def _patches(planes: Tensor, scale: int) -> Tensor:
    return functional.unfold(planes, _PATCH * scale, stride=scale).mT.flatten(0, 1)


def _ridge(features: Tensor, targets: Tensor) -> Tensor:
    gram = features.T @ features + _RIDGE * torch.eye(features.shape[1])
    return torch.linalg.solve(gram, features.T @ targets)
