"""Networks on a GPU, through torch."""

import math
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from acutance.errors import AcutanceError
from acutance.imaging.pixels import Pixels
from acutance.networks.base import in_colour, luma_of, true_float32
from acutance.runtime.torch_network import load_network

_SMALLEST_SIDE = 16

_running = threading.Lock()


@dataclass(eq=False)
class _Request:
    padded: Pixels
    kind: tuple[object, ...]
    result: Pixels | None = None


class TorchEngine:
    """Tiles that arrive while the device is busy go together as its next batch."""

    def __init__(
        self, folder: Path, output: str, scale: int, white: float, device: str, half: bool
    ) -> None:
        self._network = load_network(folder).to(device)
        self._output = ("detail", *self._network.branches).index(output)
        self._scale, self._white, self._device, self._half = scale, white, device, half
        self._waiting: list[_Request] = []
        self._too_many_pixels = math.inf

    def __call__(self, padded: Pixels, out: Pixels) -> None:
        request = _Request(padded, (padded.shape, padded.dtype, out.dtype))
        self._waiting.append(request)
        with _running, torch.inference_mode(), true_float32():
            try:
                if request.result is None:
                    batch = [each for each in self._waiting.copy() if each.kind == request.kind]
                    tiles = torch.from_numpy(np.stack([each.padded for each in batch]))
                    results = self._within_memory(tiles, out.dtype == np.uint8).numpy()
                    for each, result in zip(batch, results, strict=True):
                        each.result = result
                        self._waiting.remove(each)
            finally:
                if request.result is None:
                    self._waiting.remove(request)
        assert request.result is not None
        out[:] = request.result[: out.shape[0], : out.shape[1]]

    def _within_memory(self, tiles: Tensor, as_bytes: bool) -> Tensor:
        """Work that does not fit is halved: first the batch, then the tile's longer side."""
        if (pixels := tiles.shape[:3].numel()) < self._too_many_pixels:
            try:
                return self._enlarged(tiles, as_bytes)
            except RuntimeError as error:  # MPS has no class of its own for this
                if "out of memory" not in str(error):
                    raise
                self._too_many_pixels = pixels
        if len(tiles) > 1:
            return torch.cat([self._within_memory(part, as_bytes) for part in tiles.chunk(2)])
        axis, margins = 1 + (tiles.shape[2] > tiles.shape[1]), 2 * self._network.radius
        if (side := tiles.shape[axis] - margins) <= _SMALLEST_SIDE:
            self._too_many_pixels = math.inf
            raise AcutanceError("the GPU has no free memory: free some, or pass --device cpu")
        first = side // 4 * 2  # even, to keep the network's blocks in place
        parts = (
            tiles.narrow(axis, 0, first + margins),
            tiles.narrow(axis, first, side - first + margins),
        )
        return torch.cat([self._within_memory(part, as_bytes) for part in parts], axis)

    def _enlarged(self, tiles: Tensor, as_bytes: bool) -> Tensor:
        planes = tiles.to(self._device).permute(0, 3, 1, 2).float() / self._white
        luma = luma_of(planes)
        detail = self._detail(luma, self._half)
        if self._half and not detail.isfinite().all():  # it would come out black
            detail = self._detail(luma, half=False)
        enlarged = in_colour(detail, planes, self._scale, self._network.radius) * self._white
        if as_bytes:
            enlarged = (enlarged + 0.5).clamp(0, 255).byte()
        return enlarged.permute(0, 2, 3, 1).contiguous().cpu()

    def _detail(self, luma: Tensor, half: bool) -> Tensor:
        with torch.autocast(self._device, torch.float16, enabled=half):
            return self._network.details(luma, self._scale)[self._output]


def gpus() -> list[str]:
    """The kinds of GPU that torch can use here."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, usable in found.items() if usable]
