import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support import gap, load, photo, save

from acutance import load_model, upscale
from acutance.evaluation import protocol
from acutance.imaging.metrics import psnr
from acutance.imaging.pixels import luma
from acutance.runtime.torch_network import load_network
from experiments.__main__ import EXPERIMENTS, main
from experiments.a_plus import APlus
from experiments.scoring import enlargements
from experiments.theory.orientation import edges, measured_orientation


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    sets = "train/T91", "train/BSD200", "validation/GB82", "test/Set5", "test/Set14"
    for index, name in enumerate(sets):
        save(root / name / "a.png", photo(60, 60, left=60 * index))

    def run(name):
        main([name, "--data", str(root), "-o", str(root / "out"), "--quick", "--seeds", "0"])
        assert load(root / "out" / f"{name}.png").std() > 0
        return json.loads((root / "out" / f"{name}.json").read_bytes())

    return run


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_experiment_gives_what_its_published_results_hold(findings, name):
    published = Path(__file__).parents[1] / "experiments" / "results" / f"{name}.json"
    assert set(findings(name)) <= set(json.loads(published.read_bytes()))


def test_the_neuron_nears_both_solutions(findings):
    paths = findings("theory-neuron")
    assert all(paths[name]["last"] < 0.8 * paths[name]["first"] for name in ("IST", "ridge"))


def test_the_bound_holds_wherever_its_condition_does(findings):
    promised = [trial for trial in findings("theory-bound").values() if trial["condition met"]]
    assert promised
    assert all(t["support found"] == 1 and t["largest error"] <= t["bound"] for t in promised)


@pytest.mark.parametrize("degrees", [-30, 10, 50])
def test_orientation_is_measured_as_edges_are_drawn(degrees):
    stripes = np.stack([edges(degrees, 33, np.random.default_rng(seed)) for seed in range(8)])
    window = np.outer(np.hanning(33), np.hanning(33))
    laplacians = np.diff(stripes, 2, 1)[:, :, 1:-1] + np.diff(stripes, 2, 2)[:, 1:-1]
    angle, strength = measured_orientation(torch.from_numpy(laplacians * window[1:-1, 1:-1]))
    assert angle == pytest.approx(degrees, abs=5)
    assert strength > 0.6


def test_experiments_score_the_picture_that_the_product_makes():
    pixels, network = photo(21, 30), load_network(load_model("dln").folder)
    assert gap(enlargements(network, pixels, 2)["whole"], upscale(pixels, 2, "dln")) <= 1


def test_a_plus_beats_bicubic_on_another_part_of_the_picture():
    pair = protocol.make_pair(photo(160, 200, top=0, left=0), 2)
    fitted = APlus(*(torch.from_numpy(luma(p))[None, None] for p in pair), seed=0, atoms=4)
    low, high = protocol.make_pair(photo(100, 100, top=170, left=220), 2)
    ours = enlargements(fitted, low, 2)["whole"]
    assert psnr(high, ours, 255) > psnr(high, protocol.bicubic(low, 2), 255) + 0.3
