import numpy as np
import pytest
import torch
from support import gap, load, mean_gap, photo, save

from acutance import load_model, upscale
from acutance.evaluation import protocol
from acutance.imaging.metrics import psnr
from acutance.imaging.resize import resize
from acutance.networks.base import shrink, trim
from acutance.networks.dnsr import DNSR, DNSRSettings, split_patches
from acutance.runtime.model import Model


def planes(*arrays):
    return torch.tensor(np.stack(arrays), dtype=torch.float32)[:, None]


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_back_projection_shrinks_as_the_protocol_does(scale):
    high = photo(48, 48)[..., 0] / 255
    expected = resize(high, 48 // scale, 48 // scale)[2:-2, 2:-2]
    assert gap(shrink(planes(high), scale)[0, 0].numpy(), expected) < 1e-5


@torch.no_grad()
def test_each_back_projection_brings_the_result_closer_to_its_input():
    low, errors = planes(photo(60, 60)[..., 0] / 255), []
    for count in range(3):
        network = DNSR(DNSRSettings(4, 2, 2, back_projections=count), 3).eval()
        errors.append((shrink(network(low, 3), 3) - trim(low, network.radius + 2)).std())
    assert errors[0] > 1.5 * errors[1] > 2.25 * errors[2]


@pytest.mark.parametrize("degradation", ["jpeg75", "noise"])
def test_back_projection_costs_little_on_imperfect_input(degradation):
    low, high = protocol.make_pair(photo(180, 240), 3, degradation)
    whole = load_model("dnsr")
    projected, unprojected = (
        psnr(high, upscale(low, 3, model), 255) for model in (whole, Model(whole.folder, "deep"))
    )
    assert projected > unprojected - 0.05


def test_edges_go_to_the_deep_network_noise_to_the_shallow_and_flat_to_neither():
    rows, columns = np.mgrid[-10:11, -10:11]
    edges = [np.tanh(rows * slope + columns) for slope in range(4)]
    noise = np.random.default_rng(0).random((4, 21, 21))
    lower, upper = split_patches(planes(*edges, np.ones((21, 21)), *noise), "coherence")
    assert (sorted(lower), sorted(upper)) == ([5, 6, 7, 8], [0, 1, 2, 3])


def test_cross_entropy_trains_the_shallow_network_alone():
    high = planes(*(photo(30, 30, left=left)[..., 0] / 255 for left in (0, 50, 100, 150)))
    gradients = []
    for weight in (0, 1):
        network = DNSR(DNSRSettings(4, 4, 4, cross_entropy=weight), 3)
        torch.manual_seed(0)
        for parameter in network.parameters():
            parameter.data.normal_(std=0.1)
        network.loss(high[..., 1::3, 1::3], high, 3).backward()
        gradients.append((network.deep.last.grad, network.shallow.last.grad))
    assert [torch.equal(*pair) for pair in zip(*gradients, strict=True)] == [True, False]


def test_branches_are_saved_with_the_coherence_map(cli, pixels):
    assert cli("branches", save("a.png", pixels)).status == 0
    deep, shallow = load("a_deep.png"), load("a_shallow.png")
    assert 0 < mean_gap(deep, shallow) < 1.5
    assert mean_gap(deep, upscale(pixels, 3, "dnsr")) < 1
    assert load("a_coherence.png").shape == pixels.shape[:2]
    assert cli("branches", "a.png").refused("--overwrite")
    assert cli("branches", "a.png", "--model", "photo").refused("no branches")
