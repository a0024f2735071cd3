import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, ROOT, SHIPPED, files_in, gap, load, photo, save

from acutance import upscale


def test_the_default_output_is_beside_the_input(cli, pixels):
    save("in/photo.png", pixels)
    assert cli("upscale", "in/photo.png").status == 0
    assert gap(load("in/photo_x2.png"), upscale(pixels)) == 0


def test_nothing_is_overwritten_unasked(cli, pixels):
    save("a.png", pixels)
    Path("a_x2.png").write_text("mine")
    assert cli("upscale", "a.png").refused("a_x2.png", "--overwrite")
    assert cli("upscale", "a.png", "-o", "a.png", "--overwrite").refused("input itself")
    assert Path("a_x2.png").read_text() == "mine"
    assert cli("upscale", "a.png", "--overwrite").status == 0
    assert load("a_x2.png").shape == (80, 112, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing.png", ["missing.png", "no such file"]),
        ("empty.png", ["empty.png", "empty"]),
        ("text.png", ["text.png", "not a picture"]),
        ("a.png -s 1", ["scale"]),
        ("a.png -s two", ["--scale"]),
        ("a.png --model nothing", ["nothing", "unknown model"]),
        ("a.png -o text.png/b.png", ["cannot write", "b.png"]),
        ("a.png -o b.xyz", ["xyz"]),
        ("a.png --quality 0", ["--quality"]),
        ("a.png --max-pixels 100", ["a.png", "--max-pixels"]),
        ("a.png -s 400 -o b.webp", ["16,383"]),
    ],
)
def test_bad_input_gets_one_line(cli, pixels, arguments, words):
    save("a.png", pixels)
    Path("empty.png").touch()
    Path("text.png").write_text("hello")
    assert cli("upscale", *arguments.split()).refused(*words)
    assert files_in() == ["a.png", "empty.png", "text.png"]


@pytest.mark.parametrize("part", ["card.json", "x2.int8.onnx"])
def test_a_damaged_model_is_named(cli, pixels, part):
    shutil.copytree(ROOT / "src/acutance/weights/photo", "mine")
    Path("mine", part).write_bytes(Path("mine", part).read_bytes()[:-9])
    assert cli("upscale", save("a.png", pixels), "--model", "mine").refused("mine", part)


def test_standard_input_and_output(pixels):
    content = save("a.png", pixels).read_bytes()
    done = subprocess.run(
        [*COMMAND, "upscale", "-"], input=content, capture_output=True, check=True
    )
    assert gap(load(io.BytesIO(done.stdout)), upscale(pixels)) == 0


@pytest.mark.parametrize("command", ["upscale", "evaluate", "train", "export", "models", "serve"])
def test_help(cli, command):
    result = cli(command, "--help")
    assert result.status == 0
    assert "Usage" in result.out


def test_models_lists_every_card(cli):
    assert [card["name"] for card in json.loads(cli("models", "--json").out)] == SHIPPED
    assert "photo (default)" in cli("models").out


def test_evaluate_gives_the_same_figures_in_every_layout(cli):
    save("set/=cat.png", photo(90, 120))
    report = json.loads(cli("evaluate", "set", "-s", "3", "--json", "--crops", "crops").out)
    (mean,) = report["means"]
    assert mean["psnr"] > mean["bicubic_psnr"]
    assert "BT.601" in report["protocol"]
    assert files_in("crops") == ["set/=cat.png_x3.png"]
    assert f"{mean['psnr']:.2f}" in cli("evaluate", "set", "-s", "3").out
    row, _ = csv.DictReader(cli("evaluate", "set", "-s", "3", "--format", "csv").out.splitlines())
    assert (row["image"], float(row["ssim"])) == ("'=cat.png", round(mean["ssim"], 4))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Set5", [33.68, 30.40, 28.43]),
        ("Set14", [30.33, 27.63, 26.09]),
        ("BSD100", [29.56, 27.21, 25.96]),
    ],
)
def test_bicubic_scores_what_the_literature_reports(cli, data, name, expected):
    result = cli(
        "evaluate", data / "test" / name, "--model=photo-fast", "-s2", "-s3", "-s4", "--json"
    )
    scores = [mean["bicubic_psnr"] for mean in json.loads(result.out)["means"]]
    assert scores == pytest.approx(expected, abs=0.01)
