"""A recipe: everything that decides what a training run produces."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from acutance.errors import AcutanceError, first_line
from acutance.imaging.degradations import Degradation, parse
from acutance.networks.kinds import NetworkSettings
from acutance.runtime.card import Scale, Scales

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Table(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt key is an error, not a silently ignored setting."""


class Data(Table):
    train: tuple[str, ...]
    validation: tuple[str, ...]
    terms: str = "not stated"
    degradation: str | Degradation = "bicubic"
    clean_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    """The share of pictures that are shrunk by plain bicubic instead."""
    jpeg_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    """The share of small pictures that are then saved as coarse JPEG."""
    lattice_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    """The share of pictures over which a fine regular pattern is laid."""
    shrink_to: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1
    """Pictures are first rescaled by a random factor between this and 1."""
    turn: bool = True
    """Whether patches are flipped and turned at random."""
    patch: Count = 32
    """The side of a patch in low-resolution pixels, without the network's margin."""
    batch: Count = 16
    held: Count | None = None
    """Make this many examples at ×2, and as large an area at each other scale, for the GPU."""

    def __post_init__(self) -> None:
        parse(self.degradation)


class Optimiser(Table):
    kind: Literal["soap", "adam", "sgd"] = "soap"
    learning_rate: Positive = 0.003
    momentum: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.95
    weight_decay: Annotated[float, msgspec.Meta(ge=0)] = 0
    schedule: Literal["linear", "constant"] = "linear"
    """Linear is a short warm-up, then a straight fall to zero at the end of the budget."""
    refresh: Count = 10
    """Steps between SOAP's updates of its bases. A prime one reaches every scale in turn."""


class Budget(Table):
    """Training ends at whichever limit comes first."""

    steps: Count | None = None
    minutes: Positive | None = None
    validations: Count = 20
    validation_regions: Count = 96

    def __post_init__(self) -> None:
        if self.steps is None and self.minutes is None:
            raise ValueError("a budget needs steps or minutes")

    def spent(self, steps: int, seconds: float) -> float:
        """The fraction of the budget that this much training uses."""
        return max(
            steps / self.steps if self.steps else 0,
            seconds / 60 / self.minutes if self.minutes else 0,
        )


class Recipe(Table, kw_only=True):
    name: str
    description: str = ""
    scales: Scales = (2,)
    """Steps take these in turn, so a scale listed twice gets twice the training."""
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    start_from: str | None = None
    """A model, by name or path, whose weights start the run."""
    carried: tuple[Scale, ...] = ()
    """Further scales, which keep the layers that `start_from` has for them."""
    keep: Literal["best", "last"] = "best"
    """Which weights become the model: the best on the validation pictures, or the final ones."""
    quantise: bool = False
    compile: bool = False
    """Use torch.compile, which needs a C++ compiler."""
    network: NetworkSettings
    data: Data
    optimiser: Optimiser = msgspec.field(default_factory=Optimiser)
    budget: Budget

    @property
    def distinct_scales(self) -> tuple[int, ...]:
        return tuple(sorted({*self.scales, *self.carried}))


def checked_recipe(fields: dict[str, Any]) -> Recipe:
    try:
        return msgspec.convert(fields, Recipe)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        setting = place.rstrip("`").rpartition(".")[2].replace("scales[0]", "scale")
        named = setting not in ("", "data", "budget")  # whole tables word their own errors
        raise AcutanceError(f"bad {setting}: {cause}" if named else cause) from error


def read_recipe(path: Path) -> Recipe:
    try:
        return msgspec.toml.decode(path.read_bytes(), type=Recipe)
    except (OSError, msgspec.MsgspecError, UnicodeError) as error:
        raise AcutanceError(f"{path}: not a usable recipe: {first_line(error)}") from error
