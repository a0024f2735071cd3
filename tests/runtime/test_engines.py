"""The OpenVINO engine against plain bicubic, and the torch one, here on the CPU, against it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import SHIPPED, gap, load, mean_gap, photo, save, wait_until

from acutance import AcutanceError, load_model, upscale
from acutance.imaging.resize import resize
from acutance.imaging.strips import Strips
from acutance.networks.stack import Stack, StackSettings
from acutance.runtime import torch_engine
from acutance.runtime.openvino_engine import OpenVINOEngine
from acutance.runtime.tile import TileEnlarger
from acutance.runtime.tile_graph import Source
from acutance.runtime.tiling import enlarged
from acutance.runtime.torch_engine import TorchEngine, gpus
from acutance.training.export import export_graph


def through(engine, pixels, scale, radius):
    enlarge = TileEnlarger(engine, scale, radius, 255 if pixels.dtype == np.uint8 else 1)
    return enlarged(Strips.of(pixels), enlarge, 32).gather()


@pytest.mark.parametrize("scale", [2, 3, 5, 8])
def test_a_blank_network_gives_bicubic(scale):
    blank = Stack(StackSettings(4, (1,), 1), (scale,))
    engine = OpenVINOEngine(Source(export_graph(blank, scale), "detail", scale, blank.radius, 255))
    for pixels in (photo(13, 70), photo(40, 9)[..., :1]):
        exact = resize(pixels.astype(np.float32), *np.multiply(pixels.shape[:2], scale))
        assert gap(through(engine, pixels, scale, blank.radius), exact.clip(0, 255)) < 0.501


class OnTorch:
    def __init__(self, name="photo-fast", eight_bit=True):
        model = load_model(name)
        self.scale, self.radius = model.card.scales[0], model.card.radius
        white, half = 255 if eight_bit else 1, eight_bit and model.card.int8
        self.engine = TorchEngine(model.folder, "detail", self.scale, white, "cpu", half)

    def __call__(self, pixels):
        return through(self.engine, pixels, self.scale, self.radius)


@pytest.mark.parametrize("name", SHIPPED)
def test_torch_makes_the_picture_that_openvino_makes(name):
    pixels, half, exact = photo(16, 32), OnTorch(name), OnTorch(name, eight_bit=False)
    expected = upscale(pixels / 255, exact.scale, name)
    assert gap(exact(pixels / 255), expected) < 1e-4
    assert gap(half(pixels), np.clip(255 * expected, 0, 255)) < 0.75
    assert mean_gap(half(pixels), upscale(pixels, half.scale, name)) < 0.4


def spied(engine, before):
    run = engine._enlarged

    def enlarge(tiles, as_bytes):
        before(tiles)
        return run(tiles, as_bytes)

    engine._enlarged = enlarge


def test_waiting_tiles_go_as_one_batch():
    on_torch, sizes = OnTorch(), []
    spied(on_torch.engine, lambda tiles: sizes.append(len(tiles)))
    side = 8 + 2 * on_torch.radius
    tiles, outs = [photo(side, side, 10 * n) for n in range(3)], np.zeros((4, 16, 16, 3), np.uint8)
    with ThreadPoolExecutor(3) as pool, torch_engine._running:
        pool.map(on_torch.engine, tiles, outs)
        wait_until(lambda: len(on_torch.engine._waiting) == 3)
    on_torch.engine(tiles[1], outs[3])
    assert sizes == [3, 1]
    assert gap(outs[1], outs[3]) <= 1 < gap(outs[0], outs[1])


def short_of_memory(most_pixels):
    def check(tiles):
        if tiles.shape[:3].numel() > most_pixels:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    on_torch = OnTorch()
    spied(on_torch.engine, check)
    return on_torch


def test_running_out_of_memory_shrinks_the_tiles():
    pixels, roomy = photo(64, 64), OnTorch()
    assert gap(short_of_memory((16 + 2 * roomy.radius) ** 2)(pixels), roomy(pixels)) <= 1
    with pytest.raises(AcutanceError, match="no free memory"):
        short_of_memory(0)(pixels)


def test_an_overflow_in_half_precision_is_not_written():
    pixels, on_torch = photo(16, 32), OnTorch()
    expected = on_torch(pixels)
    for name, weights in on_torch.engine._network.named_parameters():
        weights.data *= 2.0 ** (20 * (("analysis" in name) - ("head" in name)))
    assert gap(on_torch(pixels), expected) <= 1


@pytest.mark.parametrize("device", ["auto", "cuda", "mps"])
def test_the_command_uses_a_device_or_says_that_it_is_missing(cli, pixels, device):
    result = cli("upscale", save("a.png", pixels), "--device", device)
    if device in ("auto", *gpus()):
        assert mean_gap(load("a_x2.png"), upscale(pixels)) < 0.4
    else:
        assert result.refused(f"no {device} device")


def test_an_unknown_device_is_refused(cli, pixels):
    assert cli("upscale", save("a.png", pixels), "--device", "gpu").refused("choose from auto")


# Both threads reach their first inference together, and switch as often as Python allows.
TOGETHER = """
import sys, threading, numpy, acutance
from acutance.runtime import openvino_engine
compile, both = openvino_engine._compile, threading.Barrier(2)
openvino_engine._compile = lambda *arguments: (compile(*arguments), both.wait())[0]
sys.setswitchinterval(1e-6)
acutance.upscale(numpy.zeros((160, 320, 3), "u1"), 2, "photo-fast")
"""


def test_two_threads_can_start_openvino_at_once(monkeypatch):
    monkeypatch.setenv("ACUTANCE_THREADS", "2")
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", TOGETHER], timeout=60).returncode == 0


SIGNALLED = """
import signal, acutance
from acutance.runtime.openvino_core import plane_runner
graph = (acutance.load_model("dln").folder / "x2.onnx").read_bytes()
first, second = plane_runner(graph), plane_runner(graph)
del first, second
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""


def test_a_signal_is_handled_after_graphs_are_freed():
    done = subprocess.run([sys.executable, "-c", SIGNALLED], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "handled\n")


FORKED = """
import os, sys, numpy, acutance
acutance.upscale(numpy.zeros((9, 9), "u1"))
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
acutance.upscale(numpy.zeros((9, 9), "u1"))
"""


def test_a_forked_child_ends_cleanly():
    assert subprocess.run([sys.executable, "-c", FORKED], timeout=60).returncode == 0
