import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence
from support import files_in, gap, mean_gap, photo

from acutance import AcutanceError, upscale, upscale_file

ANIMATED = ["gif", "png", "webp", "avif"]
DELAYS = [50, 120, 300]


def animate(path, **options):
    first, *rest = (Image.fromarray(photo(32, 40, left=40 * index)) for index in range(3))
    first.save(path, save_all=True, append_images=rest, **{"duration": DELAYS} | options)
    return path


def frames_of(path):
    frames = [
        (np.asarray(f.convert("RGB")), f.info.get("duration"))
        for f in ImageSequence.Iterator(Image.open(path))
    ]
    return zip(*frames, strict=True)


@pytest.mark.parametrize("output", ANIMATED)
@pytest.mark.parametrize("source", ANIMATED)
def test_every_frame_and_delay_is_kept(source, output):
    before, _ = frames_of(animate(f"a.{source}"))
    after, delays = frames_of(upscale_file(f"a.{source}", f"b.{output}").output)
    assert list(delays) == DELAYS
    assert all(mean_gap(new, upscale(old)) < 2.2 for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
@pytest.mark.parametrize("loop", [0, 1, 3])
def test_the_loop_count_is_kept(suffix, loop):
    assert Image.open(upscale_file(animate(f"a.{suffix}", loop=loop)).output).info["loop"] == loop


def test_gif_counts_repeats_where_others_count_plays():
    assert Image.open(upscale_file(animate("a.gif", loop=2), "b.png").output).info["loop"] == 3
    assert "loop" not in Image.open(upscale_file(animate("once.gif")).output).info


def test_pictures_that_are_not_frames_are_not_counted():
    assert upscale_file(animate("a.png", default_image=True, duration=50)).frames == 2
    assert upscale_file(animate("phone.jpg", format="MPO")).frames == 1


def test_pages_of_different_sizes_and_depths():
    pages = [photo(30, 40), photo(50, 20)[..., 0] * np.uint16(200)]
    for page in pages:
        tifffile.imwrite("a.tif", page, append=True, metadata=None)
    with tifffile.TiffFile(upscale_file("a.tif").output) as file:
        assert [
            gap(new.asarray(), upscale(old)) for new, old in zip(file.pages, pages, strict=True)
        ] == [0, 0]


@pytest.mark.parametrize(("source", "output"), [("a.gif", "b.jpg"), ("a.tif", "b.png")])
def test_a_format_that_cannot_hold_them_is_refused(source, output):
    with pytest.raises(AcutanceError, match="cannot hold its 3"):
        upscale_file(animate(source), output)
    assert files_in() == [source]


@pytest.mark.parametrize("suffix", [*ANIMATED, "tif"])
def test_the_frame_limit(suffix):
    with pytest.raises(AcutanceError, match="--max-frames"):
        upscale_file(animate(f"a.{suffix}"), max_frames=2)
