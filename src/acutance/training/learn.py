"""Learning a user's own kind of picture, with no recipe to write."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from acutance.errors import AcutanceError
from acutance.runtime.catalog import DEFAULT_MODEL, portable_name
from acutance.runtime.model import Model, ModelChoice, load_model
from acutance.training import report
from acutance.training.examples import Examples
from acutance.training.pairs import match_pairs
from acutance.training.recipe import Recipe, checked_recipe
from acutance.training.run import OnTraining, begun_in, run_recipe
from acutance.training.sources import OnUnusable, Source, usable_sources

StrPath = str | os.PathLike[str]

DEFAULT_MINUTES = 10
_LEARNING_RATE = 0.002
_SMALL_BATCHES = {"held": None, "patch": 48, "batch": 12}  # in place of a GPU's
_HELD_BACK_SHARE = 0.15
_MOST_HELD_BACK = 24
_LEAST_GAIN = 0.01  # dB; quantising the same weights again moves a score by nearly this much


@dataclass(frozen=True)
class Learned:
    """The result of `train`. Scores are mean PSNR in dB on the held-back pictures."""

    folder: Path
    report: Path
    bicubic_psnr: float
    start_psnr: float
    psnr: float
    interrupted: bool
    unusable: list[str]

    @property
    def improved(self) -> bool:
        return self.psnr > max(self.start_psnr, self.bicubic_psnr) + _LEAST_GAIN


def train(
    data: StrPath,
    output: StrPath,
    *,
    start_from: ModelChoice = DEFAULT_MODEL,
    scale: int | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    degradation: str | None = None,
    low_res: StrPath | None = None,
    seed: int = 0,
    overwrite: bool = False,
    on_progress: OnTraining | None = None,
    on_unusable: OnUnusable | None = None,
) -> Learned | None:
    """Fit a model to the sharp pictures in the folder `data`, and write it to `output`.

    The arguments are those of `acutance train`. Calling again with the same ones resumes.
    Under torchrun, processes other than the first return None.

    Raises:
        AcutanceError: The pictures, the settings or the output folder cannot be used.
    """
    data, folder, start = Path(data), Path(output), load_model(start_from)
    if low_res and degradation:
        raise AcutanceError("real pairs bring their own degradation: drop --degradation")
    if folder.resolve() == start.folder.resolve():
        raise AcutanceError(f"{folder}: this is the starting model: choose another output")
    begun = begun_in(folder, overwrite)
    budget = {"steps": steps, "minutes": DEFAULT_MINUTES if minutes is steps is None else minutes}
    recipe = _recipe(start, folder.resolve().name, scale, degradation, seed, budget)
    if begun:
        recipe = _as_begun(recipe, checked_recipe(begun["recipe"]))
    unusable: list[str] = []

    def pass_over(message: str) -> None:
        unusable.append(message)
        if on_unusable:
            on_unusable(message)

    if low_res:
        sources, scale = match_pairs(data, Path(low_res), scale, pass_over)
        recipe.scales = (scale,)
    else:
        sources = usable_sources(data, pass_over)
    if len(sources) < 2:
        raise AcutanceError(f"{data}: at least two usable pictures are needed, to hold one back")
    kept, held_back = _split(sources, seed)
    recipe.data.train, recipe.data.validation = _label(data, kept), _label(data, held_back)
    trained = run_recipe(recipe, kept, held_back, folder, begun, on_progress)
    if trained is None:
        return None
    examples = Examples(held_back, msgspec.structs.replace(recipe.data, shrink_to=1))
    comparison = report.compare(examples, recipe.scales[0], start, load_model(folder))
    bicubic, before, after = comparison.mean_psnr()
    path = folder / report.REPORT_FILE
    learned = Learned(folder, path, bicubic, before, after, trained.interrupted, unusable)
    report.write_report(path, trained, comparison, learned.improved, unusable)
    return learned


def _recipe(
    start: Model,
    name: str,
    scale: int | None,
    degradation: str | None,
    seed: int,
    budget: dict[str, float | None],
) -> Recipe:
    """The starting model's own recipe, gentler, and for pictures at the size they come in."""
    old, card = start.card.training.recipe, start.card
    data = {
        "shrink_to": 0.8,
        "lattice_share": 0,
        **(_SMALL_BATCHES if old["data"].get("held") else {}),
        **({"degradation": degradation, "clean_share": 0, "jpeg_share": 0} if degradation else {}),
        "terms": f"the user's own pictures, starting from {card.name}: {card.training.terms}",
    }
    changes = {
        "name": name,
        "description": f"Learned from your pictures, starting from {card.name}",
        "scales": [2 if scale is None else scale],
        "seed": seed,
        "start_from": portable_name(start.folder) or os.path.relpath(start.folder),
        "carried": [],
        "keep": "best",
        "compile": False,
        "data": old["data"] | data,
        "optimiser": {"learning_rate": _LEARNING_RATE},
        "budget": budget,
    }
    return checked_recipe(old | changes)


def _as_begun(recipe: Recipe, begun: Recipe) -> Recipe:
    """What a run took from its starting model stays, though an upgrade has replaced that model."""
    data = msgspec.structs.replace(begun.data, degradation=recipe.data.degradation)
    return msgspec.structs.replace(recipe, network=begun.network, data=data)


def _split(sources: Sequence[Source], seed: int) -> tuple[list[Source], list[Source]]:
    count = min(max(1, round(_HELD_BACK_SHARE * len(sources))), _MOST_HELD_BACK)
    order = np.random.default_rng(seed).permutation(len(sources))
    return [sources[i] for i in sorted(order[count:])], [sources[i] for i in sorted(order[:count])]


def _label(folder: Path, sources: Sequence[Source]) -> tuple[str]:
    """Tells one set of pictures from another on resuming, yet puts no file name in the card."""
    files = [(source.high.name, source.high.stat().st_size) for source in sources]
    kind, mark = "pairs" if sources[0].low else "pictures", zlib.crc32(ascii(files).encode())
    return (f"{folder.resolve().name} ({len(sources)} {kind}, {mark:08x})",)
