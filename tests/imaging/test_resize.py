import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import gap, load, photo

from acutance.imaging.pixels import region
from acutance.imaging.resize import resize
from acutance.imaging.strips import Size, Strips, resized

sides = st.integers(1, 70)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_shrinking_equals_matlab_bit_for_bit(data, scale):
    references = sorted((data / "reference/Set5-matlab-bicubic" / f"x{scale}").iterdir())
    originals = sorted((data / "test/Set5").iterdir())
    assert len(references) == 5
    for reference, original in zip(references, originals, strict=True):
        expected, high = load(reference), load(original, "RGB")
        height, width = expected.shape[:2]
        assert gap(resize(high[: height * scale, : width * scale], height, width), expected) == 0


@pytest.mark.parametrize("kernel", ["bicubic", "lanczos", "bilinear"])
@pytest.mark.parametrize("size", [(31, 45), (200, 170)])
def test_agrees_with_pillow_away_from_the_border(kernel, size):
    plane = photo(90, 100)[..., 1].astype(np.float32)
    expected = Image.fromarray(plane).resize(size[::-1], Image.Resampling[kernel.upper()])
    assert gap(resize(plane, *size, kernel)[8:-8, 8:-8], np.asarray(expected)[8:-8, 8:-8]) < 1e-3


@given(sides, sides, sides, sides, st.integers(1, 9))
def test_a_stream_is_resized_as_an_array_is(height, width, new_height, new_width, rows):
    pixels = photo(height, width).astype(np.float32)
    strips = Strips.of(pixels)._replace(rows=(pixels[t : t + rows] for t in range(0, height, rows)))
    streamed = resized(strips, Size(new_height, new_width), 1).gather()
    assert gap(streamed, resize(pixels, new_height, new_width)) < 1e-3


@given(st.integers(1, 9), st.integers(-30, 30), st.integers(1, 30))
def test_regions_mirror_as_numpy_pads(side, start, length):
    pixels = np.arange(side * side).reshape(side, side)
    expected = np.pad(pixels, 60, "symmetric")[60 + start :, 60 + start :][:length, :length]
    assert gap(region(pixels, start, start, length, length), expected) == 0
