"""Short training runs that experiments share, and where their results go."""

import hashlib
import io
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from matplotlib.figure import Figure

from acutance.atomic import write_atomically
from acutance.networks.base import Network
from acutance.training.checkpoint import load_checkpoint
from acutance.training.loop import Progress, Trainer
from acutance.training.recipe import Recipe, checked_recipe, read_recipe
from acutance.training.run import prepare, sources_in
from acutance.training.sources import Source
from experiments.scoring import Scores, score

Findings = tuple[dict[str, Any], Figure]
Runs = list[dict[str, Any]]
"""One record for each seed."""

_RECIPES = Path(__file__).parents[1] / "recipes"
_QUICK = {"steps": 2, "validations": 1, "validation_regions": 1}


@dataclass(frozen=True)
class Lab:
    data: Path
    output: Path
    seeds: tuple[int, ...]
    effort: float
    quick: bool

    def recipe(self, name: str, budget: dict[str, int], seed: int, **tables: Any) -> Recipe:
        """A recipe of the repository, on a short budget, with some of its tables' keys changed."""
        fields = msgspec.to_builtins(read_recipe(_RECIPES / f"{name}.toml"))
        fields |= {table: fields[table] | changes for table, changes in tables.items()}
        budget = _QUICK if self.quick else budget | {"steps": round(budget["steps"] * self.effort)}
        if self.quick:
            fields["data"] |= {"batch": 2, "patch": 6}
        fixed = {"seed": seed, "budget": budget, "keep": "last", "compile": False}
        return checked_recipe(fields | fixed)

    def sources(self, folders: tuple[str, ...]) -> list[Source]:
        return _sources(folders, self.data)

    def trained(
        self, recipe: Recipe, build: Callable[[], Network] | None = None
    ) -> tuple[Network, Progress]:
        """Runs are kept by recipe, so experiments share them and a stopped one resumes.

        `build` makes a network that no recipe can name. It must have the recipe's margin.
        """
        checkpoint = self._kept(recipe, "safetensors")
        begun = load_checkpoint(checkpoint) if checkpoint.exists() else None
        network, patches, validation = prepare(
            recipe, self.sources(recipe.data.train), self.sources(recipe.data.validation), begun
        )
        network = build() if build else network
        trainer = Trainer(network, recipe, patches, validation, checkpoint, begun)
        trainer.run(lambda progress: None, threading.Event())
        network = trainer.best_network
        network.calibrate(lambda: validation.network_gain(network))
        return network, trainer.progress

    def measured(self, recipe: Recipe) -> dict[str, Any]:
        """A run's cost, its validation curve, and the PSNR of each of its outputs."""
        if not (path := self._kept(recipe, "json")).exists():
            network, progress = self.trained(recipe)
            record = {
                "seed": recipe.seed,
                "network": recipe.network,
                "parameters": sum(parameter.numel() for parameter in network.parameters()),
                "steps": progress.step,
                "curve": [(p.step, round(p.seconds), round(p.gain, 3)) for p in progress.curve],
                "psnr": self.scored(network, recipe.scales[0]),
            }
            write_atomically(path, msgspec.json.encode(record))
        return json.loads(path.read_bytes())

    def runs(self, name: str, budget: dict[str, int], **network: Any) -> Runs:
        return [self.measured(self.recipe(name, budget, s, network=network)) for s in self.seeds]

    def scored(self, network: Any, scale: int) -> Scores:
        return score(network, self.data / "test", scale, self.quick)

    def record(self, name: str, findings: dict[str, Any], figure: Figure) -> Path:
        image, path = io.BytesIO(), self.output / f"{name}.json"
        figure.savefig(image, format="png", dpi=80, metadata={"Software": None})
        write_atomically(path.with_suffix(".png"), image.getvalue())
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in findings.items())
        write_atomically(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
        return path

    def _kept(self, recipe: Recipe, suffix: str) -> Path:
        digest = hashlib.sha256(msgspec.json.encode(recipe)).hexdigest()[:8]
        return self.output / "checkpoints" / f"{recipe.name}-{digest}.{suffix}"


@cache
def _sources(folders: tuple[str, ...], root: Path) -> list[Source]:
    return sources_in(folders, root, print)
