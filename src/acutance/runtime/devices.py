"""Where models run."""

import importlib.util
from functools import cache

from acutance.errors import AcutanceError, require_extra

DEVICES = ("auto", "cpu", "cuda", "mps")
CPU = "cpu"

_NEEDED = ("torch", "safetensors")


def check_device(choice: str) -> None:
    if choice not in DEVICES:
        raise AcutanceError(f"unknown device {choice!r}: choose from {', '.join(DEVICES)}")


@cache
def find_device(choice: str) -> str:
    """For "auto", a GPU if torch is installed and finds one, and otherwise the CPU."""
    check_device(choice)
    if choice == CPU or (choice == "auto" and not all(map(importlib.util.find_spec, _NEEDED))):
        return CPU
    require_extra("gpu", *_NEEDED)
    from acutance.runtime.torch_engine import gpus

    if choice == "auto":
        return next(iter(gpus()), CPU)
    if choice not in gpus():
        raise AcutanceError(f"torch finds no {choice} device here: pass --device cpu")
    return choice
