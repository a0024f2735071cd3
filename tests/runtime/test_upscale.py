import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import SHIPPED, gap, mean_gap, photo

from acutance import AcutanceError, load_model, upscale
from acutance.imaging.degradations import Degradation
from acutance.imaging.metrics import psnr
from acutance.imaging.resize import resize
from acutance.imaging.strips import Size, Strips
from acutance.runtime.sizing import cascade
from acutance.runtime.tile import TileEnlarger
from acutance.runtime.tiling import enlarged

every_model = pytest.mark.parametrize("model", SHIPPED)


@every_model
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_beats_bicubic(model, scale):
    high = photo(216, 312)
    low = resize(high, 216 // scale, 312 // scale)
    assert (
        psnr(high, upscale(low, scale, model), 255) > psnr(high, resize(low, 216, 312), 255) + 0.2
    )


@pytest.mark.parametrize("model", ["photo", "photo-fast"])
@pytest.mark.parametrize("scale", [2, 3, 4])
@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_fine_grid_is_not_taken_for_moire(model, scale, degrees):
    rows, columns = np.mgrid[: 60 * scale, : 60 * scale] * 2 * np.pi / (3 * scale)
    turned = (columns + 1j * rows) * np.exp(1j * np.radians(degrees))
    grid = np.cos(turned.real) + np.cos(turned.imag)
    low = resize(np.round(128 + 25 * grid).astype(np.uint8), 60, 60)

    def contrast(plane):
        return np.vdot(plane - 128.0, grid)

    assert contrast(upscale(low, scale, model)) > 0.9 * contrast(resize(low, *grid.shape))


def test_dither_is_not_sharpened():
    high = photo(216, 312)
    low = Degradation(codec="gif", quality=35).apply(high, 2, np.random.default_rng(0))
    assert psnr(high, upscale(low), 255) > psnr(high, resize(low, 216, 312), 255)


@every_model
def test_tiled_equals_untiled(model):
    loaded, pixels = load_model(model), photo(100, 150)
    scale = loaded.card.scales[0]
    enlarge = TileEnlarger(loaded.engine(scale, eight_bit=True), scale, loaded.card.radius, 255)
    small, whole = (enlarged(Strips.of(pixels), enlarge, tile).gather() for tile in (32, 256))
    assert gap(small, whole) <= 1


@every_model
@given(st.tuples(*[st.integers(0, 255)] * 3), st.sampled_from([2, 3, 4, 2.5]))
def test_flat_colour_stays_exactly_flat(model, colour, scale):
    assert (upscale(np.full((9, 12, 3), colour, np.uint8), scale, model) == colour).all()


@every_model
def test_colours_do_not_shift(model):
    pixels = photo(150, 200)
    assert gap(upscale(pixels, 2, model).mean((0, 1)), pixels.mean((0, 1))) < 0.3


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([(), (1,), (2,), (3,), (4,)]),
    st.sampled_from(["uint8", "uint16", ">u2", "float16", "float32", "float64"]),
    st.sampled_from([2, 3, 5]),
)
def test_the_same_kind_comes_out(height, width, channels, dtype, scale):
    pixels = (np.random.default_rng(0).random((height, width, *channels)) * 200).astype(dtype)
    before = pixels.copy()
    result = upscale(pixels, scale)
    assert (result.shape, result.dtype) == (
        (height * scale, width * scale, *channels),
        pixels.dtype,
    )
    assert np.isfinite(result).all()
    assert gap(pixels, before) == 0


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "I;16", "I", "F", "YCbCr"])
def test_pillow_modes_are_kept(pixels, mode):
    image = Image.fromarray(pixels).convert("L" if mode == "I;16" else "RGB").convert(mode)
    result = upscale(image)
    assert (result.mode, result.size) == (mode, (112, 80))
    assert np.asarray(result).mean() == pytest.approx(np.asarray(image).mean(), abs=1)


def test_dim_and_offset_pictures_keep_their_fine_levels(pixels):
    grey = pixels[..., 1]
    bright = upscale(grey / 255) * 255
    assert gap(upscale(grey.astype(np.uint16) + 30000) - 30000.0, bright) < 0.6
    assert gap((upscale(grey * 1e-4 - 273.15) + 273.15) * 1e4, bright) < 0.01


def test_hidden_colours_do_not_bleed():
    pixels = np.zeros((40, 40, 4), np.uint8)
    pixels[...] = (0, 255, 0, 0)
    pixels[10:30, 10:30] = (200, 30, 30, 255)
    result = upscale(pixels, 3)
    assert np.abs(result[result[..., 3] > 0][:, :3] - np.array([200, 30, 30])).max() <= 1
    assert (result[36:84, 36:84, 3] == 255).all()
    assert not result[:24, :, 3].any()


def test_alpha_is_as_sharp_as_colour():
    rows, columns = np.mgrid[:120, :120]
    disc = ((np.hypot(rows - 60, columns - 60) < 40) * 255).astype(np.uint8)
    small = resize(disc, 60, 60)
    alpha = upscale(np.dstack([small * 0, small]))[..., 1]
    assert (
        mean_gap(alpha, disc)
        <= mean_gap(upscale(small), disc)
        < mean_gap(resize(small, 120, 120), disc)
    )


def test_the_ensemble_is_the_mean_of_flips_and_turns(pixels):
    unit = pixels / np.float32(255)
    answers = [
        np.rot90(upscale(np.rot90(unit[::flip], turns), 3), -turns)[::flip]
        for flip in (1, -1)
        for turns in range(4)
    ]
    assert gap(upscale(unit, 3, ensemble=True), np.mean(answers, axis=0)) < 1e-5


@pytest.mark.parametrize(
    ("size", "shape"),
    [
        ({"scale": 1.5}, (60, 84)),
        ({"width": 140}, (100, 140)),
        ({"height": 50}, (50, 70)),
        ({"width": 60, "height": 200}, (200, 60)),
    ],
)
def test_any_size(pixels, size, shape):
    assert mean_gap(upscale(pixels, **size), resize(pixels, *shape)) < 3


def test_the_cascade_uses_the_fewest_passes():
    def passes(scale, factors):
        return cascade(Size(10, 10), Size(round(10 * scale), round(10 * scale)), factors)

    assert passes(3, (2,)) == passes(4, (2,)) == (2, 2)
    assert [passes(scale, (2, 3, 4)) for scale in (1.1, 2.5, 4, 5, 8)] == [
        (2,),
        (3,),
        (4,),
        (2, 3),
        (2, 4),
    ]


def test_threads_share_a_model():
    pictures = [photo(150 + index, 280, left=10 * index) for index in range(8)]
    expected = [upscale(pixels) for pixels in pictures]
    with ThreadPoolExecutor(8) as pool:
        assert all(
            gap(*pair) == 0 for pair in zip(pool.map(upscale, pictures), expected, strict=True)
        )
    assert load_model("photo") is load_model("photo")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_child_processes_can_enlarge_too(pixels, method):
    expected = upscale(pixels)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert gap(pool.apply_async(upscale, [pixels]).get(60), expected) == 0


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((4, 4), np.int64), {}, "int64"),
        (np.zeros((3, 8, 8)), {}, "shape"),
        (np.zeros((0, 4)), {}, "shape"),
        (np.full((4, 4), np.nan), {}, "NaN"),
        ("photo.jpg", {}, "upscale_file"),
        (np.zeros((4, 4)), {"scale": 1}, "above 1"),
        (np.zeros((4, 4)), {"scale": float("nan")}, "above 1"),
        (np.zeros((4, 4)), {"scale": 1e9}, "limit"),
        (np.zeros((4, 4)), {"width": 2}, "no enlargement"),
        (np.zeros((4, 4)), {"scale": 2, "width": 9}, "not both"),
        (np.zeros((4, 4)), {"model": "nothing"}, "unknown model"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(AcutanceError, match=cause):
        upscale(image, **options)
