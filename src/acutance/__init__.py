"""Acutance: faithful super-resolution, fast on an ordinary CPU."""

import importlib
from typing import TYPE_CHECKING, Any

from acutance.errors import AcutanceError

if TYPE_CHECKING:
    from acutance.jobs.batch import upscale_file, upscale_files
    from acutance.jobs.job import Outcome
    from acutance.runtime.in_memory import upscale
    from acutance.runtime.model import Model, load_model
    from acutance.training.learn import train

__all__ = [
    "AcutanceError",
    "Model",
    "Outcome",
    "load_model",
    "train",
    "upscale",
    "upscale_file",
    "upscale_files",
]

# Loaded on first use, so that each program pays only for the libraries that it needs.
_HOMES = {
    "Model": "runtime.model",
    "Outcome": "jobs.job",
    "load_model": "runtime.model",
    "train": "training.learn",
    "upscale": "runtime.in_memory",
    "upscale_file": "jobs.batch",
    "upscale_files": "jobs.batch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'acutance' has no attribute {name!r}")
    return getattr(importlib.import_module(f"acutance.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
