"""A model is a folder: a card that describes it, its weights, and ONNX graphs for each scale."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from acutance.errors import AcutanceError, first_line
from acutance.imaging.resize import BICUBIC_RADIUS

FORMAT_VERSION = 2
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"

Scale = Annotated[int, msgspec.Meta(ge=2, le=8)]
Scales = Annotated[tuple[Scale, ...], msgspec.Meta(min_length=1)]


class Training(msgspec.Struct):
    data: tuple[str, ...]
    terms: str
    steps: int
    minutes: float
    validation_gain: float
    """Mean luma PSNR above bicubic on held-back pictures, in dB."""
    int8_loss: float | None
    """How much of that gain the integer graphs lose."""
    recipe: dict[str, Any]


class Card(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    description: str
    scales: Scales
    channels: Literal["luma"] = "luma"
    radius: Annotated[int, msgspec.Meta(ge=BICUBIC_RADIUS, le=128)]
    """How many input pixels on each side affect an output pixel."""
    tile: Annotated[int, msgspec.Meta(ge=32, le=1024, multiple_of=32)]
    """The height of the tiles that keep this network's features in the CPU's cache."""
    parameters: int
    int8: bool
    """Whether 8-bit pictures run through integer graphs."""
    branches: tuple[str, ...] = ()
    """Further outputs of the graphs: the detail from one part of the network alone."""
    training: Training
    sha256: dict[str, str]


class _Versioned(msgspec.Struct):
    format_version: int


def graph_file(scale: int, int8: bool) -> str:
    return f"x{scale}.int8.onnx" if int8 else f"x{scale}.onnx"


def read_card(folder: Path) -> Card:
    try:
        text = (folder / CARD_FILE).read_bytes()
        if msgspec.json.decode(text, type=_Versioned).format_version > FORMAT_VERSION:
            raise ValueError("a newer Acutance made it")
        return msgspec.json.decode(text, type=Card)
    except (OSError, ValueError, msgspec.MsgspecError) as error:
        raise AcutanceError(
            f"{folder}: not a usable model: {CARD_FILE}: {first_line(error)}"
        ) from error


def read_part(folder: Path, card: Card, name: str) -> bytes:
    """One of a model's files. Damaged weights often still load, so the checksum decides."""
    try:
        content = (folder / name).read_bytes()
    except OSError as error:
        raise AcutanceError(f"{folder}: damaged model: {name}: {first_line(error)}") from error
    if hashlib.sha256(content).hexdigest() != card.sha256.get(name):
        raise AcutanceError(f"{folder}: damaged model: {name} does not match its checksum")
    return content
