import numpy as np
import pytest
from support import save

from acutance.training.examples import Examples
from acutance.training.lattices import with_lattice
from acutance.training.recipe import Data
from acutance.training.sources import usable_sources


@pytest.mark.parametrize("scale", [2, 4])
@pytest.mark.parametrize("seed", range(10))
def test_a_lattice_is_fine_yet_coarse_enough_to_survive_shrinking(scale, seed):
    flat = np.full((96 * scale, 96 * scale, 1), 0.5, np.float32)
    plane = with_lattice(flat, scale, np.random.default_rng(seed))[..., 0]
    frequencies = np.hypot(*np.meshgrid(*[np.fft.fftfreq(len(plane), 1 / scale)] * 2))
    spectrum = np.abs(np.fft.fft2(plane)) * (frequencies > 0.1)  # the edge is coarser
    assert 1.9 < 1 / frequencies.flat[spectrum.argmax()] < 5.7


def test_the_share_says_how_many_examples_get_one():
    sources = usable_sources(save("in/a.png", np.full((40, 40, 3), 99, np.uint8)).parent, print)
    examples, rng = Examples(sources, Data((), (), lattice_share=0.25)), np.random.default_rng(0)
    drawn = [examples.draw(sources[0], 2, 16, rng) for _ in range(200)]
    assert 35 < sum(np.ptp(example.high) > 0 for example in drawn) < 65
    assert all(np.ptp(each.low) > 0 for each in drawn if np.ptp(each.high) > 9)
