import os

import numpy as np
import pytest
import torch
from support import SHIPPED, gap, photo

from acutance import load_model, upscale
from acutance.runtime.torch_network import load_network

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


@pytest.mark.parametrize("name", SHIPPED)
@torch.no_grad()
def test_the_graphs_agree_with_torch(name):
    model = load_model(name)
    network, grey = load_network(model.folder), photo(32, 64)[..., 1]
    padded = torch.from_numpy(np.pad(grey, network.radius, "symmetric") / np.float32(255))
    for scale in model.card.scales:
        expected = network(padded[None, None], scale)[0, 0].numpy()
        assert gap(upscale(grey / 255, scale, name), expected) < 1e-4
        assert np.std(upscale(grey, scale, name) - 255 * expected) < 0.6


@pytest.mark.parametrize(("name", "scale", "channels"), [("photo-fast", 3, 3), ("dln", 2, 1)])
def test_onnx_runtime_makes_the_same_picture(cli, name, scale, channels):
    assert (
        cli("export", name, "-s", scale, "-o", "m.onnx", *["--grey"] * (channels == 1)).status == 0
    )
    session = onnxruntime.InferenceSession("m.onnx")
    for size in ((37, 50), (1, 3)):
        unit = photo(*size)[..., :channels] / np.float32(255)
        (output,) = session.run(None, {"input": unit.transpose(2, 0, 1)[None]})
        assert gap(output[0].transpose(1, 2, 0), upscale(unit, scale, name)) < 1e-4
    assert cli("export", name, "-o", "m.onnx").refused("--overwrite")
    assert cli("export", name, "-s", "7").refused("its scales are")
