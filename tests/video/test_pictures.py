from fractions import Fraction

import av
import numpy as np
import pytest
from clips import frames_of, lumas_of, pan, write_clip
from support import gap, mean_gap, photo

from acutance import upscale, upscale_file
from acutance.imaging.resize import resize
from acutance.media.video.planes import plane

LOSSLESS = {"output": "b.mkv", "codec": "ffv1"}


@pytest.mark.parametrize("layout", ["yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv444p10le"])
@pytest.mark.parametrize(("height", "width"), [(48, 64), (37, 51)])
def test_luma_is_the_models_own_answer(layout, height, width):
    write_clip("a.mkv", pan(2, height, width), "ffv1", layout)
    upscale_file("a.mkv", **LOSSLESS)
    for old, new in zip(frames_of("a.mkv"), frames_of("b.mkv"), strict=True):
        assert new.format.name == layout
        assert gap(plane(new), upscale(plane(old), model="photo-fast")) <= ("10" in layout)
        assert (
            mean_gap(
                new.to_ndarray(format="rgb24"),
                resize(old.to_ndarray(format="rgb24"), 2 * height, 2 * width),
            )
            < 4
        )


@pytest.mark.parametrize("width", [64, 63])
def test_chroma_stays_sited_on_the_left(width):
    def ramp(columns, scale):  # a chroma sample sits on every second luma column
        return 64 + 2 * ((2 * np.arange(columns) + 0.5) / scale - 0.5)

    with av.open("a.mkv", "w") as out:
        video = out.add_stream("ffv1", 25, width=width, height=32, pix_fmt="yuv420p10le")
        frame = av.VideoFrame(width, 32, "yuv420p10le")
        for index in range(3):
            plane(frame, index)[..., 0] = 4 * ramp(32, 1) if index else 500
        out.mux([*video.encode(frame), *video.encode(None)])
    upscale_file("a.mkv", scale=4, **LOSSLESS)
    row = plane(frames_of("b.mkv")[0], 1)[8, :, 0]
    assert gap(row[8:-12] / 4, ramp(len(row), 4)[8:-12]) < 0.3


def test_odd_results_are_cropped_to_even_and_it_says_so():
    outcome = upscale_file(write_clip("a.mkv", pan(2, 37, 51), "ffv1"), scale=3)
    assert lumas_of(outcome.output)[0].shape == (110, 152)
    assert "152×110" in outcome.notes[0]


@pytest.mark.parametrize(
    ("codec", "layout", "settings"),
    [("libx264", "yuv420p", {"color_range": 2}), ("mjpeg", "yuvj422p", {}), ("png", "rgb24", {})],
)
def test_full_range_and_rgb_clips_look_the_same(codec, layout, settings):
    pictures = [np.tile(np.uint8([[250, 20, 10]]), (48, 64, 1))] * 2
    output = upscale_file(write_clip("a.mov", pictures, codec, layout, **settings)).output
    assert gap(frames_of(output)[0].to_ndarray(format="rgb24")[40, 40], pictures[0][0, 0]) <= 4


def test_a_still_scene_gives_identical_frames():
    upscale_file(write_clip("a.mkv", [photo(48, 64)] * 6, "ffv1"), **LOSSLESS)
    first, *rest = lumas_of("b.mkv")
    assert [gap(first, luma) for luma in rest] == [0] * 5


def test_interlaced_input_loses_its_combing():
    fields = pan(12)
    woven = [
        np.where(np.arange(48)[:, None, None] % 2, fields[at + 3], fields[at]) for at in range(6)
    ]
    write_clip("a.mkv", woven, options={"flags": "+ildct+ilme", "crf": "10"})
    assert frames_of("a.mkv")[0].interlaced_frame
    upscale_file("a.mkv", **LOSSLESS)

    def combing(luma):
        return np.abs(np.diff(luma.astype(float), 2, axis=0)).mean()

    assert len(lumas_of("b.mkv")) == 6
    assert combing(resize(lumas_of("b.mkv")[3], 48, 64)) < 0.4 * combing(lumas_of("a.mkv")[3])


@pytest.mark.parametrize("output", ["b.mp4", "b.mkv", "b.mov", "b.webm"])
def test_hdr_tags_and_pixel_shape_are_kept(output):
    hdr = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1)"
    tags = {
        "colorspace": 9,
        "color_primaries": 9,
        "color_trc": 16,
        "sample_aspect_ratio": Fraction(4, 3),
    }
    write_clip(
        "a.mp4",
        pan(3),
        layout="yuv420p10le",
        options={"x264-params": f"mastering-display={hdr}:cll=1000,400"},
        **tags,
    )
    upscale_file("a.mp4", output)
    frame = frames_of(output)[0]
    assert (frame.format.name, frame.colorspace, frame.color_primaries, frame.color_trc) == (
        "yuv420p10le",
        9,
        9,
        16,
    )
    assert np.frombuffer(frame.side_data["CONTENT_LIGHT_LEVEL"], "u4").tolist() == [1000, 400]
    fields = np.frombuffer(frame.side_data["MASTERING_DISPLAY_METADATA"], "i4")[:20]
    expected = [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.0001, 1000]
    assert fields[::2] / fields[1::2] == pytest.approx(expected, abs=1e-4)
    with av.open(output) as container:
        assert container.streams.video[
            0
        ].sample_aspect_ratio * frame.width / frame.height == pytest.approx(16 / 9, 0.01)


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_matroska_keeps_the_pixel_shape_in_the_stream(codec):
    upscale_file(write_clip("a.mp4", pan(2), sample_aspect_ratio=Fraction(2)), "b.mkv", codec=codec)
    with av.open("b.mkv") as container:
        assert container.streams.video[0].sample_aspect_ratio == 2


@pytest.mark.parametrize("output", ["b.mp4", "b.mkv"])
def test_rotation_is_kept_and_a_width_means_the_width_on_screen(output):
    write_clip("a.mp4", pan(2), extras=[lambda out: out.streams.video[0].set_display_rotation(90)])
    upscale_file("a.mp4", output, width=144)
    frame = frames_of(output)[0]
    assert (frame.rotation, frame.width, frame.height) == (90, 192, 144)
