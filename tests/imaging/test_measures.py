import numpy as np
import pytest
from skimage import filters, metrics
from support import photo

from acutance import AcutanceError
from acutance.imaging.coherence import structure
from acutance.imaging.degradations import PRESETS, Degradation, parse
from acutance.imaging.metrics import psnr, ssim


def test_psnr_and_ssim_agree_with_scikit_image():
    truth = photo(60, 80)[..., 1].astype(float)
    noisy = truth + np.random.default_rng(0).normal(0, 9, truth.shape)
    settings = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    expected = metrics.structural_similarity(truth, noisy, data_range=255, **settings)
    assert ssim(truth, noisy, 255) == pytest.approx(expected, abs=1e-9)
    expected = metrics.peak_signal_noise_ratio(truth, noisy, data_range=255)
    assert psnr(truth, noisy, 255) == pytest.approx(expected)


@pytest.mark.parametrize("degrees", [10, 45, 90, 150])
def test_an_edge_is_coherent_and_has_its_angle(degrees):
    rows, columns = np.mgrid[-20:21, -20:21]
    angle = np.radians(degrees)
    found = structure(np.tanh((columns * np.cos(angle) + rows * np.sin(angle)) / 3))
    assert found.coherence[20, 20] > 0.95
    assert np.degrees(found.angle[20, 20]) == pytest.approx(degrees, abs=1)


def test_noise_is_incoherent_and_a_ramp_has_its_slope_for_strength():
    assert structure(np.random.default_rng(0).random((64, 64))).coherence.mean() < 0.25
    assert structure(np.tile(np.arange(30) * 0.5, (30, 1))).strength[15, 15] == pytest.approx(0.5)
    assert not structure(np.ones((9, 9))).coherence.any()


def test_noise_has_the_stated_strength():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert PRESETS["noise"].apply(grey, 2, np.random.default_rng(0)).std() == pytest.approx(5, 0.03)


def test_degradations_can_be_spelt_out():
    expected = Degradation(blur=0.6, noise=3, codec="jpeg", quality=70)
    assert parse("blur=0.6, noise=3,jpeg=70") == expected
    for wrong in ("sharp", "blur=-1", "blurr=1", "jpeg=400", "noise=nan"):
        with pytest.raises(AcutanceError, match="unknown degradation"):
            parse(wrong)


def test_in_linear_light_black_and_white_average_to_half_the_light():
    stripes = np.tile(np.uint8([0, 255]), (8, 4))[..., None]
    small = parse("kernel=box,linear_light=true").apply(stripes, 2, np.random.default_rng(0))
    assert (small == 186).all()  # sRGB's own curve gives 188, and plain averaging 128


@pytest.mark.parametrize("radius", [0.7, 2])
def test_sharpening_agrees_with_scikit_image(radius):
    picture, rng = photo(60, 80) / np.float32(255), np.random.default_rng(0)
    settings = {"preserve_range": True, "channel_axis": 2}
    expected = filters.unsharp_mask(Degradation().apply(picture, 2, rng), radius, 1.2, **settings)
    ours = parse(f"sharpen=1.2,sharpen_radius={radius}").apply(picture, 2, rng)
    assert np.abs(ours - expected).max() < 0.001


def test_a_gif_has_few_colours_and_dithers_between_them():
    ramp = np.tile(np.arange(256, dtype=np.uint8)[:, None], (128, 1, 3))
    small = parse("gif=29").apply(ramp, 2, np.random.default_rng(0))
    assert len(np.unique(small)) == 8
    assert (np.ptp(small, axis=0) > 0).mean() > 0.5  # undithered, each column has one colour
    assert small[:, 16:-16].mean() == pytest.approx(ramp.mean(), abs=1)  # the ends clip
