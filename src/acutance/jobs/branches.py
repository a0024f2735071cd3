"""Looking inside a model that blends several networks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from acutance.errors import AcutanceError
from acutance.imaging.coherence import structure
from acutance.imaging.pixels import from_unit, luma
from acutance.imaging.strips import Strips
from acutance.jobs.batch import upscale_file
from acutance.media.formats import PNG
from acutance.media.picture import Frame, Picture
from acutance.media.reading import read_opaque
from acutance.media.writing import save_picture
from acutance.runtime.model import Model, ModelChoice, load_model


def save_branches(
    source: Path, folder: Path, model: ModelChoice, overwrite: bool
) -> Iterator[Path]:
    """Write each branch's enlargement, then the input's coherence from black (0) to white (1)."""
    whole = load_model(model)
    if not whole.card.branches:
        raise AcutanceError(f"{whole.card.name} is a single network: it has no branches")
    paths = {
        name: folder / f"{source.stem}_{name}.png" for name in (*whole.card.branches, "coherence")
    }
    for path in paths.values():
        if path.exists() and not overwrite:
            raise AcutanceError(f"{path} already exists: pass --overwrite to replace it")
    for name in whole.card.branches:
        upscale_file(
            source, paths[name], whole.card.scales[0], Model(whole.folder, name), overwrite=True
        )
        yield paths[name]
    shades = from_unit(structure(luma(read_opaque(source))).coherence, np.uint8)
    save_picture(Picture(PNG, [Frame(Strips.of(shades[..., None]))]), paths["coherence"], PNG)
    yield paths["coherence"]
