"""Finding models by name or path."""

import os
from functools import cache
from pathlib import Path

from acutance.errors import AcutanceError
from acutance.runtime.card import CARD_FILE

DEFAULT_MODEL = "photo"
DEFAULT_VIDEO_MODEL = "photo-fast"

_SHIPPED = Path(__file__).parents[1] / "weights"


def model_folders(shipped_only: bool = False) -> dict[str, Path]:
    """Shipped models, then those in the folders that ACUTANCE_MODELS lists, by name."""
    own = [
        Path(entry) for entry in os.environ.get("ACUTANCE_MODELS", "").split(os.pathsep) if entry
    ]
    found: dict[str, Path] = {}
    for root in [_SHIPPED] if shipped_only else [_SHIPPED, *own]:
        for card in sorted(root.glob(f"*/{CARD_FILE}")):
            found.setdefault(card.parent.name, card.parent)
    return found


@cache
def _shipped() -> dict[str, Path]:
    """Listing folders takes as long as enlarging an icon."""
    return model_folders(shipped_only=True)


def find_model(name_or_path: str | os.PathLike[str]) -> Path:
    """A listed name wins over a folder of that name; write ./name for the folder."""
    listed = _shipped() if name_or_path in _shipped() else model_folders()
    if isinstance(name_or_path, str) and name_or_path in listed:
        return listed[name_or_path]
    if Path(name_or_path).exists():
        return Path(name_or_path).resolve()
    raise AcutanceError(
        f"{name_or_path}: unknown model: give a model's folder or one of {', '.join(listed)}"
    )
