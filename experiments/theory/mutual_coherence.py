"""How far trained layers are from the incoherent dictionaries that Theorem 1 assumes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

import acutance
from acutance.evaluation import protocol
from acutance.imaging.pixels import luma
from acutance.media.reading import read_opaque
from acutance.networks.dnsr import Branch
from acutance.runtime.torch_network import load_network
from experiments.dnsr import shallow_recipe
from experiments.figures import panels
from experiments.lab import Findings, Lab


def _cosines(atoms: Tensor) -> Tensor:
    """Between each two of the atoms along the first axis. Their largest is the mutual coherence."""
    units = functional.normalize(atoms.flatten(1))
    return (units @ units.T).abs()[~torch.eye(len(units), dtype=torch.bool)]


class _Convolutions(TorchFunctionMode):
    """Notes the features and filters of each convolution that runs inside it."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[tuple[Tensor, Tensor]] = []

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is functional.conv2d:
            self.seen.append(args[:2])
        return function(*args, **kwargs or {})


@torch.no_grad()
def _layers(branch: Branch, pictures: Tensor) -> dict[str, list[float]]:
    with _Convolutions() as convolutions:
        branch(pictures)
    features, filters = zip(*convolutions.seen, strict=True)
    return {
        "filters": [round(_cosines(each).max().item(), 3) for each in filters[:-1]],
        "outputs": [round(_cosines(f.transpose(0, 1)).mean().item(), 3) for f in features[1:]],
    }


def mutual_coherence(lab: Lab) -> Findings:
    """Of each layer's filters; and the mean cosine of its outputs, which the skips should raise."""
    crops = [read_opaque(s.high)[:96, :96] for s in lab.sources(("validation/GB82",))]
    bases = [luma(protocol.bicubic(protocol.make_pair(crop, 3)[0], 3)) for crop in crops]
    pictures = torch.stack([torch.from_numpy(base)[None] for base in bases])
    shipped = load_network(acutance.load_model("dnsr").folder)
    branches = {"dnsr, deep": shipped.deep, "dnsr, shallow": shipped.shallow}
    for seed in lab.seeds:
        for label, skips in (("skips", True), ("no skips", False)):
            network, _ = lab.trained(shallow_recipe(lab, seed, skips=skips))
            branches[f"{label}, seed {seed}"] = network.shallow
    findings = {label: _layers(branch, pictures) for label, branch in branches.items()}
    figure, (of_filters, of_outputs) = panels(2)
    for label, layers in findings.items():
        numbers = range(1, len(layers["filters"]) + 1)
        of_filters.plot(numbers, layers["filters"], ".-", label=label)
        of_outputs.plot(numbers, layers["outputs"], ".-")
    of_filters.set(xlabel="layer", ylabel="mutual coherence of the filters")
    of_outputs.set(xlabel="layer", ylabel="mean cosine between outputs")
    figure.legend(loc="outside right upper")
    return findings, figure
