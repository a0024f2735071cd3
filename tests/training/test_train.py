import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from pytorch_optimizer import SOAP
from safetensors.numpy import load_file
from support import COMMAND, ROOT, SHIPPED, gap, photo, save, wait_until

import acutance
from acutance import AcutanceError
from acutance.imaging.degradations import Degradation
from acutance.training.checkpoint import load_checkpoint, save_checkpoint
from acutance.training.pairs import match_pairs
from acutance.training.recipe import checked_recipe, read_recipe

RECIPE = """
name = "tiny"
network = { kind = "stack", channels = 8, dilations = [1] }
data = { train = ["in"], validation = ["in"], patch = 12, batch = 4 }
optimiser = { kind = "%s", learning_rate = %s }
budget = { steps = %d, validations = 6 }
"""


@pytest.fixture
def pictures():
    return [save(f"in/{index}.png", photo(96, 96, 30 * index, 70 * index)) for index in range(5)]


def weights_gap(first, second):
    ours, theirs = (load_file(f"{folder}/weights.safetensors") for folder in (first, second))
    return max(gap(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("path", sorted((ROOT / "recipes").glob("*.toml")), ids=lambda p: p.stem)
def test_recipes_never_name_a_test_set(path):
    recipe = read_recipe(path)
    assert recipe.name == path.stem
    assert all(name.startswith("train/") for name in recipe.data.train)
    assert all(name.startswith("validation/") for name in recipe.data.validation)


@pytest.mark.parametrize("model", SHIPPED)
def test_every_stage_of_a_shipped_model_has_its_recipe(model):
    recipe = read_recipe(ROOT / f"recipes/{model}.toml")
    assert recipe == checked_recipe(acutance.load_model(model).card.training.recipe)
    while recipe.start_from:
        earlier = read_recipe(ROOT / f"recipes/{recipe.start_from.removeprefix('runs/')}.toml")
        assert set(earlier.data.train) <= set(recipe.data.train)  # or the card hides a set
        recipe = earlier


def test_the_papers_recipe_runs(cli, pictures):
    text = (ROOT / "recipes/dln-paper-sgd.toml").read_text()
    Path("r.toml").write_text(text.replace("train/T91", "in").replace("validation/GB82", "in"))
    assert cli("train", "r.toml", "--steps", "1").status == 0
    assert acutance.upscale(photo(9, 9), 3, "runs/dln-paper-sgd").shape == (27, 27, 3)


def test_a_killed_run_resumes_to_the_same_weights(cli, pictures):
    Path("r.toml").write_text(RECIPE % ("adam", 0.003, 240))
    with subprocess.Popen(
        [*COMMAND, "train", "r.toml", "-o", "cut"], stderr=subprocess.PIPE
    ) as process:
        process.stderr.readline()
        process.kill()
    assert 0 < load_checkpoint(Path("cut/checkpoint.safetensors"))["progress"]["step"] < 240
    assert (
        cli("train", "r.toml", "-o", "cut").status
        == cli("train", "r.toml", "-o", "whole").status
        == 0
    )
    assert weights_gap("cut", "whole") == 0
    curve = json.loads(Path("cut/curve.json").read_text())
    assert [point["step"] for point in curve] == list(range(0, 241, 40))
    assert curve[-1]["gain"] > 0.3
    assert cli("train", "r.toml", "-o", "cut", "--seed", "1").refused("other settings")


def test_soaps_state_survives_a_checkpoint():
    """Only to rounding, because its matrices come back in another memory order."""
    gradients = torch.randn(40, 8, 8, 3, 3, generator=torch.Generator().manual_seed(0))

    def after(steps, weights, state=None):
        weights = torch.nn.Parameter(weights.detach().clone())
        optimiser = SOAP([weights])
        optimiser.load_state_dict(state or optimiser.state_dict())
        for weights.grad in steps.clone():
            optimiser.step()
        return weights, optimiser.state_dict()

    halfway, state = after(gradients[:15], gradients[0])
    save_checkpoint(Path("state"), state)
    resumed, _ = after(gradients[15:], halfway, load_checkpoint(Path("state")))
    assert torch.allclose(resumed, after(gradients, gradients[0])[0], atol=1e-5)


def test_two_processes_learn_what_one_does(cli, pictures):
    Path("r.toml").write_text(RECIPE % ("sgd", 0.02, 12))
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    subprocess.run([*launcher, "-m", "acutance", "train", "r.toml", "-o", "two"], check=True)
    cli("train", "r.toml", "-o", "one")
    learned = np.abs(load_file("one/weights.safetensors")["heads.x2"]).max()
    assert weights_gap("one", "two") < 0.02 * learned


def test_five_pictures_make_a_better_model_and_a_report(cli, pictures):
    Path("in/<b>.png").write_text("broken")
    result = cli(
        "train",
        "--data",
        "in",
        "--from",
        "photo-fast",
        "--degradation",
        "blur=1.2",
        "--steps",
        "60",
        "-o",
        "mine",
    )
    assert result.status == 0
    assert "passed over in/<b>.png" in result.err
    report = Path("mine/report.html").read_text()
    assert "The new model is better" in report
    assert "&lt;b&gt;.png" in report
    assert acutance.load_model("mine").card.int8
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in Path("mine").iterdir())

    def psnr(model):
        scores = cli(
            "evaluate", "in/0.png", "--degradation", "blur=1.2", "--model", model, "--json"
        )
        return json.loads(scores.out)["means"][0]["psnr"]

    assert psnr("mine") > psnr("photo-fast") + 0.3


def test_a_run_resumes_after_an_upgrade_replaces_its_starting_model(pictures):
    shutil.copytree(ROOT / "tests/stored/format-1", "start")
    acutance.train("in", "mine", start_from="start", steps=2)
    shutil.copytree(ROOT / "tests/stored/format-2", "start", dirs_exist_ok=True)
    acutance.train("in", "mine", start_from="start", steps=3)
    training = acutance.load_model("mine").card.training
    assert (training.steps, training.recipe["network"]["kind"]) == (3, "stack")
    with pytest.raises(acutance.AcutanceError, match="other settings"):
        acutance.train("in", "mine", start_from="start", steps=4, degradation="box")


def test_scores_from_before_an_upgrade_do_not_outrank_better_weights(pictures, cli):
    Path("r.toml").write_text(RECIPE % ("adam", 0.003, 6))
    cli("train", "r.toml", "-o", "m")
    early = acutance.load_model("m").card.training.validation_gain
    state = load_checkpoint(path := Path("m/checkpoint.safetensors"))
    for point in state["progress"]["curve"]:
        point["gain"] += 5  # as if the held-back pictures had been degraded more gently
    save_checkpoint(path, state)
    cli("train", "r.toml", "-o", "m", "--steps", 120)
    assert acutance.load_model("m").card.training.validation_gain > early + 0.1


@pytest.mark.parametrize("share", ["clean_share", "jpeg_share", "lattice_share"])
def test_a_named_degradation_replaces_the_whole_of_the_starts_mix(pictures, share):
    card = Path(shutil.copytree(ROOT / "tests/stored/format-2", "start"), "card.json")
    fields = json.loads(card.read_text())
    fields["training"]["recipe"]["data"][share] = 1
    card.write_text(json.dumps(fields))
    shutil.copytree(ROOT / "tests/stored/format-2", "plain")
    for start in ("start", "plain"):
        acutance.train("in", f"from-{start}", start_from=start, steps=4, degradation="box")
    assert Path("from-start/x2.onnx").read_bytes() == Path("from-plain/x2.onnx").read_bytes()


def test_a_model_that_is_no_better_is_called_so(cli):
    for index in range(3):
        save(f"in/{index}.png", np.full((64, 64), 40 * index, np.uint8))
    result = cli(
        "train",
        "--data",
        "in",
        "--from",
        "photo-fast",
        "--steps",
        "2",
        "--degradation",
        "box",
        "-o",
        "m",
    )
    assert result.status == 1
    assert "no better" in result.err


def test_a_dim_deep_stack_is_learned_at_full_depth_and_a_new_scale(monkeypatch):
    monkeypatch.setattr("acutance.training.examples.CACHE_BYTES", 1)  # as if larger than memory
    Path("in").mkdir()
    pages = [
        photo(100, 100, 30 * index, 60 * index)[..., 0] + np.uint16(30000) for index in range(5)
    ]
    tifffile.imwrite("in/stack.tif", np.stack(pages), photometric="minisblack")
    learned = acutance.train(
        "in", "mine", start_from="photo-fast", scale=5, degradation="bicubic", steps=100
    )
    assert learned.psnr > learned.bicubic_psnr + 0.2


def test_ctrl_c_keeps_the_best_so_far(pictures):
    command = [*COMMAND, "train", "--data", "in", "--from", "photo-fast", "-o", "mine"]
    with subprocess.Popen(command) as process:
        wait_until(Path("mine/checkpoint.safetensors").exists)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert load_checkpoint(Path("mine/checkpoint.safetensors"))["progress"]["step"] > 0
    assert acutance.upscale(photo(9, 9), model="mine").shape == (18, 18, 3)


def real_partner(pixels, scale=3):
    return Degradation(blur=0.8, noise=6, codec="jpeg").apply(
        pixels, scale, np.random.default_rng(0)
    )


def test_real_pairs_are_matched_by_name(pictures):
    for index in range(4):
        save(f"low/{index}x3.bmp", real_partner(photo(96, 96, 30 * index, 70 * index)))
    learned = acutance.train("in", "mine", start_from="photo-fast", low_res="low", steps=60)
    assert acutance.load_model("mine").card.scales == (3,)
    assert learned.improved
    assert learned.unusable == ["in/4.png: it has no partner in low"]


@pytest.mark.parametrize(
    ("partner", "fault"),
    [
        (photo(96, 96, 0, 3), "shifted"),
        (photo(96, 96, 150, 200), "another scene"),
        (photo(96, 90, 0, 0), "is not 1/3"),
        (photo(96, 96, 0, 0) // 2, "brightness"),
    ],
    ids=["shift", "scene", "size", "exposure"],
)
def test_pairs_that_do_not_line_up_are_named(pictures, partner, fault):
    save("low/0.png", real_partner(partner))
    save("low/1.png", real_partner(photo(96, 96, 30, 70)))
    with pytest.raises(AcutanceError, match=rf"partners: low/0.png \([^;]*{fault}[^;]*$"):
        match_pairs(Path("in"), Path("low"), 3, print)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("--data in", "-o"),
        ("--data nowhere -o m", "nowhere"),
        ("--data in -o in", "not empty"),
        ("--data in -o m -s 9", "scale"),
        ("--data in -o m --minutes 0", "minutes"),
        ("--data in -o m --degradation fog", "fog"),
        ("--data in/0.png -o m", "two usable"),
        ("in/0.png", "recipe"),
    ],
)
def test_bad_settings_get_one_line(cli, pictures, arguments, word):
    assert cli("train", *arguments.split()).refused(word)
    assert not Path("m").exists()
