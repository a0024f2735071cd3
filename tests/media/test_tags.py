import io
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import pyvips
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base
from support import gap, load, mean_gap, save

from acutance import upscale, upscale_file

pillow_heif.register_heif_opener()

TAGGED = ["jpg", "png", "tif", "webp", "avif", "heic"]
P3 = bytes(pyvips.Image.profile_load("p3"))
PRESS = bytes(pyvips.Image.profile_load("cmyk"))


def camera_tags(orientation=1):
    exif = Image.Exif()
    exif[Base.Orientation], exif[Base.Make] = orientation, "Pinhole"
    exif[IFD.Exif] = {Base.ExifImageWidth: 56, Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()


def to_srgb(image, profile):
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    return ImageCms.profileToProfile(
        image, source, ImageCms.createProfile("sRGB"), outputMode="RGB"
    )


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", TAGGED)
def test_orientation_is_applied_exactly_once(pixels, suffix, orientation):
    path = save(f"a.{suffix}", pixels, exif=camera_tags(orientation))
    expected = upscale(np.asarray(ImageOps.exif_transpose(Image.open(path))))
    result = Image.open(upscale_file(path).output)
    assert result.getexif().get(Base.Orientation, 1) == 1
    assert mean_gap(np.asarray(result), expected) < 2.2


@pytest.mark.parametrize("output", TAGGED)
@pytest.mark.parametrize("source", TAGGED)
def test_profile_and_exif_are_kept(pixels, source, output):
    path = save(f"a.{source}", pixels, exif=camera_tags(), icc_profile=P3)
    result = Image.open(upscale_file(path, f"b.{output}").output)
    exif = result.getexif()
    assert result.info["icc_profile"] == P3
    assert exif[Base.Make] == "Pinhole"
    assert exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:01:02 03:04:05"
    assert exif.get_ifd(IFD.Exif)[Base.ExifImageWidth] == 112
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitudeRef] == "N"


@pytest.mark.parametrize("suffix", TAGGED)
def test_strip_drops_the_camera_but_not_the_colours(pixels, suffix):
    path = save(f"a.{suffix}", pixels, exif=camera_tags(6), icc_profile=P3, xmp=b"<a>Pinhole</a>")
    output = upscale_file(path, strip=True).output
    assert b"Pinhole" not in output.read_bytes()
    assert (Image.open(output).info["icc_profile"], Image.open(output).size) == (P3, (80, 112))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
def test_the_print_size_stays(pixels, suffix):
    path = save(f"a.{suffix}", pixels, dpi=(300, 300))
    for options, dpi in (({"scale": 3}, 900), ({"dpi": 150}, 150)):
        assert Image.open(upscale_file(path, **options).output).info["dpi"] == pytest.approx(
            (dpi, dpi), abs=0.1
        )


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_goes_through_its_profile(pixels, suffix):
    Image.fromarray(pixels).convert("CMYK").save(f"a.{suffix}", icc_profile=PRESS)
    expected = upscale(np.asarray(to_srgb(Image.open(f"a.{suffix}"), PRESS)))
    result = load(upscale_file(f"a.{suffix}", "b.png").output)
    # LittleCMS 2.18 and 2.20 differ by two levels on this profile.
    assert mean_gap(result, expected) < 3 < mean_gap(result, upscale(pixels)) / 3


def test_lab(pixels):
    Image.fromarray(pixels).convert("LAB").save("a.tif")
    assert mean_gap(load(upscale_file("a.tif").output), upscale(pixels)) < 1


def test_a_format_without_profiles_gets_srgb(pixels):
    upscale_file(save("a.png", pixels, icc_profile=P3), "b.bmp")
    assert gap(load("b.bmp"), np.asarray(to_srgb(Image.fromarray(upscale(pixels)), P3))) <= 2


def test_png_colour_tags_and_text_are_kept(pixels):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100000).to_bytes(4))
    chunks.add(b"cICP", bytes([9, 16, 0, 1]))
    chunks.add_text("Title", "Cat")
    output = upscale_file(save("a.png", pixels, pnginfo=chunks)).output
    assert (Image.open(output).info["gamma"], Image.open(output).info["Title"]) == (1, "Cat")
    assert b"cICP\x09\x10" in output.read_bytes()
    assert b"nclx\0\x09\0\x10" in upscale_file("a.png", "b.avif").output.read_bytes()


def test_damaged_exif_does_not_stop_a_good_picture(pixels):
    save("a.jpg", pixels, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fnonsense")
    assert load(upscale_file(Path("a.jpg")).output).shape == (80, 112, 3)
