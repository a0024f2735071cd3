"""Finding models by name or path."""

import os
from functools import cache
from pathlib import Path

from acutance.errors import AcutanceError
from acutance.runtime.card import CARD_FILE

DEFAULT_MODEL = "photo"
DEFAULT_VIDEO_MODEL = "photo-fast"


def _models_in(root: Path) -> dict[str, Path]:
    return {card.parent.name: card.parent for card in sorted(root.glob(f"*/{CARD_FILE}"))}


@cache
def shipped_models() -> dict[str, Path]:
    """Kept, because listing folders takes as long as enlarging an icon."""
    return _models_in(Path(__file__).parents[1] / "weights")


def model_folders() -> dict[str, Path]:
    """Shipped models, then those in the folders that ACUTANCE_MODELS lists, by name."""
    found = shipped_models().copy()
    for entry in filter(None, os.environ.get("ACUTANCE_MODELS", "").split(os.pathsep)):
        for name, folder in _models_in(Path(entry)).items():
            found.setdefault(name, folder)
    return found


def portable_name(folder: Path) -> str | None:
    """The name by which any installation finds this model, if it is a shipped one."""
    return folder.name if shipped_models().get(folder.name) == folder else None


def find_model(name_or_path: str | os.PathLike[str]) -> Path:
    """A listed name wins over a folder of that name; write ./name for the folder."""
    listed = shipped_models() if name_or_path in shipped_models() else model_folders()
    if isinstance(name_or_path, str) and name_or_path in listed:
        return listed[name_or_path]
    if Path(name_or_path).exists():
        return Path(name_or_path).resolve()
    raise AcutanceError(
        f"{name_or_path}: unknown model: give a model's folder or one of {', '.join(listed)}"
    )
