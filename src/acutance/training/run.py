"""One training run, from a recipe and picture files to a model folder."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from torch import distributed

from acutance.atomic import write_atomically
from acutance.errors import AcutanceError
from acutance.networks.base import Network
from acutance.networks.kinds import build_network
from acutance.runtime.card import Card
from acutance.runtime.catalog import find_model
from acutance.runtime.torch_network import load_weights
from acutance.training.checkpoint import State, load_checkpoint
from acutance.training.examples import Examples
from acutance.training.held import HeldPatches
from acutance.training.loop import Progress, Trainer
from acutance.training.patches import Patches
from acutance.training.publish import publish
from acutance.training.recipe import Recipe
from acutance.training.sources import OnUnusable, Source, usable_sources
from acutance.training.validation import Validation

CHECKPOINT_FILE = "checkpoint.safetensors"
CURVE_FILE = "curve.json"

OnTraining = Callable[[Progress], None]


class Trained(NamedTuple):
    card: Card
    progress: Progress
    interrupted: bool


def sources_in(folders: Sequence[str], root: Path, on_unusable: OnUnusable) -> list[Source]:
    return [source for name in folders for source in usable_sources(root / name, on_unusable)]


def begun_in(folder: Path, overwrite: bool) -> State | None:
    """The checkpoint that a run in this folder resumes from. Without one, it must be empty."""
    if folder.is_file():
        raise AcutanceError(f"{folder}: a model is a folder, and this is a file")
    if overwrite:
        return None
    if (folder / CHECKPOINT_FILE).exists():
        return load_checkpoint(folder / CHECKPOINT_FILE)
    if is_first_process() and any(not path.name.startswith(".") for path in folder.glob("*")):
        raise AcutanceError(f"{folder} is not empty: choose another, or pass --overwrite")
    return None


def prepare(
    recipe: Recipe, train: Sequence[Source], held_back: Sequence[Source], begun: State | None
) -> tuple[Network, Patches, Validation]:
    """The network at its start, and what it trains and is validated on."""
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.network, recipe.distinct_scales)
    if recipe.start_from and not begun:  # an upgrade may have replaced that model since
        load_weights(network, find_model(recipe.start_from))
    if recipe.carried and not (recipe.start_from and network.separate_scales):
        raise AcutanceError("carried scales need a start_from, and a blocks network")
    if recipe.data.patch % network.block:
        raise AcutanceError(f"this network needs a patch that is a multiple of {network.block}")
    source = HeldPatches if recipe.data.held else Patches
    patches = source(Examples(train, recipe.data), recipe, network.training_margin)
    as_they_are = msgspec.structs.replace(recipe.data, shrink_to=1, lattice_share=0)
    validation = Validation(
        Examples(held_back, as_they_are), recipe.distinct_scales, recipe.budget.validation_regions
    )
    return network, patches, validation


def run_recipe(
    recipe: Recipe,
    train: Sequence[Source],
    held_back: Sequence[Source],
    folder: Path,
    begun: State | None,
    on_progress: OnTraining | None = None,
) -> Trained | None:
    """Train, from where `begun` stopped, and write the best weights to the folder as a model.

    Ctrl-C ends training early, and the model is still written. Under torchrun only the first
    process writes; the others return None.
    """
    network, patches, validation = prepare(recipe, train, held_back, begun)
    with _process_group(), _stop_on_signal() as stop:
        trainer = Trainer(network, recipe, patches, validation, folder / CHECKPOINT_FILE, begun)
        trainer.run(on_progress or (lambda progress: None), stop)
    if not is_first_process():
        return None
    progress = trainer.progress
    card = publish(trainer.best_network, recipe, progress, patches, validation, folder)
    write_atomically(folder / CURVE_FILE, msgspec.json.encode(progress.curve))
    return Trained(card, progress, interrupted=progress.spent < 1)


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """An exception in the middle of a step would leave the optimiser half updated."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in signals}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _process_group() -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group()
    try:
        yield
    finally:
        distributed.destroy_process_group()
