"""The one training loop."""

import copy
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import torch
from pytorch_optimizer import SOAP
from torch import Tensor, distributed, nn

from acutance.errors import AcutanceError
from acutance.networks.base import Network, true_float32
from acutance.training.checkpoint import State, save_checkpoint
from acutance.training.patches import Patches, training_device
from acutance.training.recipe import Optimiser, Recipe, checked_recipe
from acutance.training.validation import Validation

_CHECKPOINT_SECONDS = 30
_STEPS_PER_CHECK = 100
_WARM_UP = 0.02
# What must match for a checkpoint to be this run's. A budget may be extended.
_SAME_RUN = ("scales", "seed", "start_from", "carried", "network", "data", "optimiser")


class Point(msgspec.Struct):
    """One point of the validation curve."""

    step: int
    seconds: float
    gain: float


class Progress(msgspec.Struct):
    step: int = 0
    seconds: float = 0
    spent: float = 0
    """The fraction of the budget used."""
    curve: list[Point] = []

    @property
    def best(self) -> Point:
        return max(self.curve, key=lambda point: point.gain)


class _Objective(nn.Module):
    """DistributedDataParallel and torch.compile hook into `forward`, so the loss goes there."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, low: Tensor, high: Tensor, scale: int) -> Tensor:
        return self.network.loss(low, high, scale)


def _optimiser(network: Network, settings: Optimiser) -> torch.optim.Optimizer:
    parameters, rate, decay = network.parameters(), settings.learning_rate, settings.weight_decay
    if settings.kind == "sgd":
        return torch.optim.SGD(parameters, rate, settings.momentum, weight_decay=decay)
    if settings.kind == "adam":
        return torch.optim.AdamW(parameters, rate, (settings.momentum, 0.99), weight_decay=decay)
    soap: torch.optim.Optimizer = SOAP(
        parameters,
        rate,
        (settings.momentum, 0.99),
        weight_decay=decay,
        eps=1e-12,
        precondition_frequency=settings.refresh,
    )
    return soap


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class Trainer:
    """Trains `network` by a recipe, from where `begun` stopped, and saves to `checkpoint`.

    In a process group each process takes its share of the same batch, so the result does not
    depend on how many there are.
    """

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        patches: Patches,
        validation: Validation,
        checkpoint: Path,
        begun: State | None,
    ) -> None:
        self._device = training_device()
        self._network = network.to(self._device).train()
        self._recipe = recipe
        self._patches = patches
        self._validation = validation
        self._checkpoint = checkpoint
        self._optimiser = _optimiser(network, recipe.optimiser)
        self._bfloat16 = _has_bfloat16(self._device)
        self._rank, self._processes = 0, 1
        self._objective: Callable[..., Tensor] = _Objective(network)
        self.progress = Progress()
        self.best_network = copy.deepcopy(network).cpu().eval()
        if distributed.is_initialized():
            self._rank, self._processes = distributed.get_rank(), distributed.get_world_size()
            self._objective = nn.parallel.DistributedDataParallel(
                _Objective(network), find_unused_parameters=True
            )
            if recipe.data.batch < self._processes:
                raise AcutanceError(f"a batch of {recipe.data.batch} cannot feed every process")
        if recipe.compile:
            self._objective = torch.compile(self._objective, dynamic=False)
        if begun:
            self._resume(begun)
        else:
            self._validate()
            self._save()

    def run(self, report: Callable[[Progress], None], stop: threading.Event) -> None:
        """Train until the budget ends or `stop` is set, calling `report` after every step."""
        progress, budget = self.progress, self._recipe.budget
        saved_at = progress.seconds
        progress.spent = budget.spent(progress.step, progress.seconds)
        stopping = False
        while progress.spent < 1 and not stopping:
            started = time.perf_counter()
            loss = self._step()
            progress.step += 1
            seconds, stopping = self._agreed(time.perf_counter() - started, stop.is_set())
            progress.seconds += seconds
            before, progress.spent = progress.spent, budget.spent(progress.step, progress.seconds)
            due = int(progress.spent * budget.validations) > int(before * budget.validations)
            saving = due or stopping or progress.seconds > saved_at + _CHECKPOINT_SECONDS
            # Reading the loss makes a GPU finish its queue, so it is not read at every step.
            if (saving or progress.step % _STEPS_PER_CHECK == 1) and not self._finite(loss):
                raise AcutanceError("training diverged: lower the recipe's learning rate")
            if due or stopping:
                self._validate()
            if saving:
                self._save()
                saved_at = progress.seconds
            report(progress)

    def _step(self) -> Tensor:
        settings, spent = self._recipe.optimiser, self.progress.spent
        factor = min(0.05 + spent / _WARM_UP, 1 - spent) if settings.schedule == "linear" else 1
        for group in self._optimiser.param_groups:
            group["lr"] = settings.learning_rate * factor
        *pair, scale = self._patches.batch(self.progress.step)
        share = slice(self._rank, None, self._processes)
        low, high = (side[share].to(self._device) for side in pair)
        self._optimiser.zero_grad()
        with true_float32(tuned=True):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                loss = self._objective(low, high, scale)
            loss.backward()
        self._optimiser.step()
        return loss.detach()

    def _finite(self, loss: Tensor) -> bool:
        return all(each.isfinite().all() for each in (loss, *self._network.parameters()))

    def _agreed(self, seconds: float, stopping: bool) -> tuple[float, bool]:
        """The slowest process's clock, so that all share one schedule and stop together."""
        if self._processes == 1:
            return seconds, stopping
        shared = torch.tensor([seconds, stopping], device=self._device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return float(shared[0]), bool(shared[1])

    def _validate(self) -> None:
        """Score the present weights, and keep them if they are the best so far."""
        progress = self.progress
        gain = self._validation.network_gain(self._network)
        point = Point(progress.step, progress.seconds, gain)
        progress.curve.append(point)
        if progress.best is point or self._recipe.keep == "last":
            self.best_network.load_state_dict(self._network.state_dict())

    def _save(self) -> None:
        if self._rank == 0:
            state = {
                "recipe": msgspec.to_builtins(self._recipe),
                "progress": msgspec.to_builtins(self.progress),
                "network": self._network.state_dict(),
                "best_network": self.best_network.state_dict(),
                "optimiser": self._optimiser.state_dict(),
            }
            save_checkpoint(self._checkpoint, state)

    def _resume(self, state: State) -> None:
        # Read as a recipe, so that settings added since it was written take their defaults.
        stored = checked_recipe(state["recipe"])
        if any(getattr(stored, name) != getattr(self._recipe, name) for name in _SAME_RUN):
            raise AcutanceError(
                f"{self._checkpoint}: it belongs to a run with other settings; "
                "choose another output, or pass --overwrite to start again"
            )
        self.progress = msgspec.convert(state["progress"], Progress)
        self._network.load_state_dict(state["network"])
        self.best_network.load_state_dict(state["best_network"])
        self._optimiser.load_state_dict(state["optimiser"])
        if self._recipe.keep == "best":  # an upgrade may degrade the held-back pictures otherwise
            drift = self._validation.network_gain(self.best_network) - self.progress.best.gain
            for point in self.progress.curve:
                point.gain += drift
