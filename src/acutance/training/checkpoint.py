"""Checkpoints: nested state in one safetensors file, so that loading runs no code."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from acutance.atomic import write_atomically
from acutance.errors import AcutanceError, first_line

FORMAT_VERSION = 1

State = dict[str, Any]


def save_checkpoint(path: Path, state: State) -> None:
    """Write dicts, lists, numbers, strings and tensors, nested in any way."""
    tensors: dict[str, Tensor] = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Tensor):
            name = str(len(tensors))
            tensors[name] = value.detach().cpu().contiguous().clone()
            return {"tensor": name}
        if isinstance(value, dict):  # as pairs, because optimisers use integer keys
            return {"items": [[key, outline(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [outline(item) for item in value]
        return value

    metadata = {"format_version": str(FORMAT_VERSION), "state": json.dumps(outline(state))}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_checkpoint(path: Path) -> State:
    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "tensor" in value:
            return file.get_tensor(value["tensor"]).clone()
        return {key: restore(item) for key, item in value["items"]}

    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if int(metadata["format_version"]) > FORMAT_VERSION:
                raise ValueError("a newer Acutance wrote it")
            state: State = restore(json.loads(metadata["state"]))
    except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
        raise AcutanceError(f"{path}: not a usable checkpoint: {first_line(error)}") from error
    return state
