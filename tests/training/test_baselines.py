import pytest
import torch
from support import ROOT, gap, photo, save

from acutance import load_model, upscale
from acutance.imaging.pixels import luma, region
from acutance.networks.baselines import SCN, SRCNN, VDSR, SCNSettings, SRCNNSettings, VDSRSettings
from acutance.networks.dictionary import soft_threshold
from acutance.networks.sparse_coding import convolve
from acutance.runtime.torch_network import load_network


def weights_in(network):
    return sum(parameter.numel() for parameter in network.parameters() if parameter.ndim > 1)


def test_the_networks_have_their_published_sizes():
    assert weights_in(SRCNN(SRCNNSettings(1), 3)) == 8032
    assert weights_in(SRCNN(SRCNNSettings(5), 3)) == 57184
    assert weights_in(VDSR(VDSRSettings(), 3)) == 664704


@torch.no_grad()
def test_scn_codes_by_lista():
    torch.manual_seed(0)
    network, picture = SCN(SCNSettings()).eval(), torch.rand(1, 1, 9, 9)
    network.feedback.normal_(std=0.1)
    network.log_thresholds.normal_(-2, 0.3)
    codes, spread = network.encode(picture, network.coder())
    thresholds = network.log_thresholds.exp()
    drive = (convolve(picture, network.filters.T) / spread).flatten() @ network.analysis
    expected = soft_threshold(
        drive + soft_threshold(drive, thresholds) @ network.feedback, thresholds
    )
    assert torch.allclose(codes.flatten() * thresholds, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["srcnn-955", "scn"])
def test_a_baseline_trains_by_its_recipe_and_runs_as_any_model(cli, name):
    save("train/T91/a.png", photo(64, 64))
    save("validation/GB82/a.png", photo(32, 32))
    recipe = ROOT / "recipes" / "baselines" / f"{name}.toml"
    assert cli("train", recipe, "--data-root", ".", "--steps", 1, "-o", "m").status == 0
    network, plane = load_network(load_model("m").folder), luma(photo(20, 24))
    radius = network.radius
    padded = region(plane, -radius, -radius, 20 + 2 * radius, 24 + 2 * radius)
    expected = network(torch.from_numpy(padded)[None, None], 2)[0, 0].detach().numpy()
    assert gap(upscale(plane, 2, "m"), expected) < 1e-4
