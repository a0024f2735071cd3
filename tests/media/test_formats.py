"""Files are made and read back by other libraries than the ones that Acutance uses for them."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image
from support import files_in, gap, load, mean_gap, photo, save

from acutance import AcutanceError, upscale, upscale_file

pillow_heif.register_heif_opener()

FORMATS = ["png", "jpg", "tif", "webp", "avif", "heic", "bmp", "gif"]


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_any_format_to_any(pixels, source, output):
    path = save(f"a.{source}", pixels)
    upscale_file(path, f"b.{output}")
    assert mean_gap(load(f"b.{output}", "RGB"), upscale(load(path, "RGB"))) < 2.2


@pytest.mark.parametrize("output", ["png", "tif", "webp", "avif", "heic", "bmp"])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_lossless_stays_lossless(pixels, mode, output):
    image = Image.fromarray(np.dstack([pixels, pixels[::-1, :, 0] | 1])).convert(mode)
    image.save("a.png")
    upscale_file("a.png", f"b.{output}")
    assert gap(load(f"b.{output}", mode), np.asarray(upscale(image))) == 0


def test_webp_keeps_its_kind(pixels):
    for lossless, chunk in ((True, b"VP8L"), (False, b"VP8 ")):
        path = save(f"{lossless}.webp", pixels, lossless=lossless)
        assert chunk in upscale_file(path).output.read_bytes()[:64]


def test_jpeg_keeps_the_new_detail_unless_told(pixels):
    path = save("a.jpg", pixels, quality=60, progressive=True)
    expected = upscale(load(path))
    assert mean_gap(load(upscale_file(path).output), expected) < 1.3
    assert mean_gap(load(upscale_file(path, "b.jpg", quality=20).output), expected) > 3


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_grey_stays_grey(pixels, suffix):
    assert load(upscale_file(save(f"a.{suffix}", pixels[..., 0])).output).shape == (80, 112)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_sixteen_bits_are_kept(pixels, channels):
    deep = np.dstack([pixels, pixels])[..., :channels].squeeze() * np.uint16(251) + np.uint16(7)
    Path("a.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(deep)))
    assert (
        gap(imagecodecs.png_decode(upscale_file("a.png").output.read_bytes()), upscale(deep)) == 0
    )
    assert (
        gap(
            imagecodecs.tiff_decode(upscale_file("a.png", "b.tif").output.read_bytes()),
            upscale(deep),
        )
        == 0
    )


@pytest.mark.parametrize(
    "layout",
    [
        {"tile": (16, 16)},
        {"bigtiff": True, "rowsperstrip": 7},
        {"byteorder": ">", "compression": "lzw"},
        {"planarconfig": "separate"},
    ],
)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_tiff_layouts(pixels, layout, dtype):
    values = pixels.astype(dtype) - (100 if dtype == "float32" else 0)
    stored = np.moveaxis(values, 2, 0) if "planarconfig" in layout else values
    tifffile.imwrite("a.tif", stored, photometric="rgb", **layout)
    result = tifffile.imread(upscale_file("a.tif").output)
    assert result.dtype == dtype
    assert gap(result, upscale(values)) < 1e-3


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
@pytest.mark.parametrize("mode", ["1", "P"])
def test_palettes_and_single_bits_gain_tones(pixels, mode, suffix):
    image = Image.fromarray(pixels).convert(mode)
    image.save(f"a.{suffix}")
    plain = "L" if mode == "1" else "RGB"
    result = load(upscale_file(f"a.{suffix}").output, plain)
    assert gap(result, upscale(np.asarray(image.convert(plain)))) <= 2


def test_flattening_is_on_white_and_says_so(pixels):
    outcome = upscale_file(save("a.png", np.dstack([pixels, pixels[..., 0] * 0])), "b.jpg")
    assert load("b.jpg").min() == 255
    assert "flattened on white" in outcome.notes[0]


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("A.PNG", "A_x2.PNG"),
        ("really png.jpg", "really png_x2.png"),
        ("猫 é [Q=1] %s.png", "猫 é [Q=1] %s_x2.png"),
        ("bare", "bare_x2.png"),
    ],
)
def test_odd_names(pixels, name, output):
    assert upscale_file(save(name, pixels, format="png")).output == Path(output)
    assert gap(load(output), upscale(pixels)) == 0


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("share", [0.1, 0.6, 0.95])
def test_truncated_files_are_refused(suffix, share):
    path = save(f"a.{suffix}", photo(200, 200))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(AcutanceError, match=rf"a\.{suffix}: .*truncated"):
        upscale_file(path, "b.png")
    assert files_in() == [path.name]


def test_a_huge_declared_size_is_refused_unread(pixels):
    content = bytearray(save("a.png", pixels).read_bytes())
    content[16:24] = struct.pack(">II", 60000, 60000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("a.png").write_bytes(content)
    with pytest.raises(AcutanceError, match="3,600,000,000 pixels"):
        upscale_file("a.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_result_that_waits_on_disk_is_the_same(pixels, suffix, channels, dtype, monkeypatch):
    samples = np.dstack([pixels, pixels[::-1]])[..., :channels].astype(dtype)
    Path("a.png").write_bytes(imagecodecs.png_encode(samples * (np.iinfo(dtype).max // 255)))
    in_memory = upscale_file("a.png", f"b.{suffix}").output
    monkeypatch.setattr("acutance.media.vips._IN_MEMORY_BYTES", 0)
    assert upscale_file("a.png", f"c.{suffix}").output.read_bytes() == in_memory.read_bytes()
    assert len(files_in()) == 3
