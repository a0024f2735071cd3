"""What users stored must open in every later release. Never regenerate the files in stored/."""

import json
import shutil
from pathlib import Path

import pytest
from support import ROOT, gap, load, save

from acutance import upscale

STORED = sorted((ROOT / "tests/stored").iterdir())
every_format = pytest.mark.parametrize("folder", STORED, ids=lambda path: path.name)


@every_format
def test_an_old_model_makes_the_picture_that_it_made(folder, pixels):
    assert gap(upscale(pixels, model=folder), load(folder / "result.png")) <= 1


@every_format
def test_an_old_checkpoint_resumes(cli, folder):
    shutil.copytree(folder, "old")
    assert (
        cli("train", "old/recipe.toml", "--data-root", ROOT, "-o", "old", "--steps", 201).status
        == 0
    )
    assert [point["step"] for point in json.loads(Path("old/curve.json").read_text())] == [
        0,
        200,
        201,
    ]


def test_a_newer_model_is_refused(cli, pixels):
    card = Path(shutil.copytree(STORED[0], "new"), "card.json")
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 99}))
    assert cli("upscale", save("a.png", pixels), "--model", "new").refused("newer Acutance")
