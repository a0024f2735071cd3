"""What GPU recipes add, here on the CPU: held examples, and carrying a scale over."""

import re
from pathlib import Path

import torch
from support import gap, photo, save

from acutance import load_model, upscale
from acutance.networks.base import shrink, trim
from acutance.training.examples import Examples
from acutance.training.held import HeldPatches
from acutance.training.recipe import read_recipe
from acutance.training.sources import usable_sources

RECIPE = """
name = "tiny"
quantise = true
network = { kind = "blocks", channels = 8, linear = 2, spans = [1, 1] }
data = { train = ["in"], validation = ["in"], patch = 12, batch = 4, held = 20 }
budget = { steps = 6, validations = 1, validation_regions = 2 }
"""


def test_held_patches_line_up_and_depend_on_the_step_alone():
    Path("r.toml").write_text("scales = [2, 3]" + RECIPE)
    save("in/a.png", photo(150, 301))
    recipe = read_recipe(Path("r.toml"))
    examples = Examples(usable_sources(Path("in"), print), recipe.data)
    first, second = (HeldPatches(examples, recipe, 2) for _ in range(2))
    for step in range(12):
        low, high, scale = first.batch(step)
        assert (scale, low.shape) == (2 + step % 2, (4, 1, 16, 16))
        assert (shrink(high, scale) - trim(low, 2)).abs().max() < 1.5 / 255
    assert torch.equal(second.batch(11)[1], high)
    assert not torch.equal(second.batch(9)[1], high)


def test_a_stack_cannot_carry_a_scale(cli):
    save("in/a.png", photo(99, 99))
    stack = re.sub("network = .*", 'network = { kind = "stack", channels = 4 }', RECIPE)
    Path("first.toml").write_text(stack.replace(", held = 20", ""))
    Path("second.toml").write_text('scales = [3]\nstart_from = "first"\ncarried = [2]' + stack)
    assert cli("train", "first.toml", "-o", "first").status == 0
    assert "need a start_from, and a blocks" in cli("train", "second.toml", "-o", "second").err


def test_a_carried_scale_is_kept_as_it_was(cli, pixels):
    save("in/a.png", photo(99, 99))
    Path("first.toml").write_text('keep = "last"' + RECIPE.replace(", held = 20", ""))
    Path("second.toml").write_text('scales = [3]\nstart_from = "first"\ncarried = [2]' + RECIPE)
    for name in ("first", "second"):
        assert cli("train", f"{name}.toml", "-o", name).status == 0
    assert load_model("second").card.scales == (2, 3)
    assert gap(*(upscale(pixels / 255, 2, name) for name in ("first", "second"))) == 0
