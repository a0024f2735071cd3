"""Scoring a model on folders of pictures, beside bicubic."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import msgspec
import numpy as np

from acutance.atomic import write_atomically
from acutance.errors import AcutanceError, naming
from acutance.evaluation import protocol
from acutance.evaluation.crops import side_by_side
from acutance.media.folders import pictures_in
from acutance.media.reading import read_opaque
from acutance.runtime.devices import CPU
from acutance.runtime.in_memory import upscale
from acutance.runtime.model import Model

MEAN = "mean"


class Row(msgspec.Struct):
    set: str
    scale: int
    image: str
    psnr: float
    ssim: float
    milliseconds: float
    bicubic_psnr: float
    bicubic_ssim: float
    bicubic_milliseconds: float


def evaluate(
    folder: Path,
    model: Model,
    scale: int,
    degradation: str = "bicubic",
    ensemble: bool = False,
    crops: Path | None = None,
    overwrite: bool = False,
    device: str = CPU,
) -> Iterator[Row]:
    """A row for each picture in `folder`."""
    enlarge = partial(upscale, model=model, ensemble=ensemble, device=device)
    enlarge(np.zeros((8, 8, 3), np.uint8), scale)  # so that no picture's time includes loading
    name = folder.resolve().name
    for path in pictures_in(folder):
        pixels = read_opaque(path)
        with naming(path):
            low, high = protocol.make_pair(pixels, scale, degradation)
            ours, estimate = protocol.score(enlarge, low, high)
        base, plain = protocol.score(protocol.bicubic, low, high)
        image = path.name if path == folder else path.relative_to(folder).as_posix()
        if crops:
            sheet, encoded = crops / name / f"{image}_x{scale}.png", io.BytesIO()
            if sheet.exists() and not overwrite:
                raise AcutanceError(f"{sheet} already exists: pass --overwrite to replace it")
            side_by_side({"bicubic": plain, model.card.name: estimate, "original": high}).save(
                encoded, "PNG"
            )
            write_atomically(sheet, encoded.getvalue())
        yield Row(name, scale, image, *ours, *base)


def mean_of(rows: Sequence[Row]) -> Row:
    figures = zip(*(msgspec.structs.astuple(row)[3:] for row in rows), strict=True)
    return Row(rows[0].set, rows[0].scale, MEAN, *map(fmean, figures))
