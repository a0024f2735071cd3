import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from clips import chapters, frames_of, lumas_of, pan, sound, subtitles, times_of, write_clip
from distributed import LocalCluster
from support import COMMAND, files_in, gap, mean_gap, wait_until

from acutance import AcutanceError, upscale, upscale_file, upscale_files
from acutance.atomic import replacing

UNEVEN = [0, 40, 50, 133, 170, 400, 410, 420, 555, 600, 640, 700, 800, 960]


@pytest.fixture
def short_segments(monkeypatch):
    monkeypatch.setattr("acutance.jobs.video._SEGMENT_FRAMES", (4, 4))


def rich_clip():
    extras = [sound("aac"), sound("pcm_s16le", "spa", rate=44100), subtitles, chapters]
    return write_clip("a.mkv", pan(len(UNEVEN)), times=UNEVEN, extras=extras)


def in_order(output, source):
    """Whether each frame is the enlargement of the source's frame at that place."""
    pairs = zip(lumas_of(output), lumas_of(source), strict=True)
    return all(mean_gap(new, upscale(old, model="photo-fast")) < 2.5 for new, old in pairs)


@pytest.mark.parametrize("output", ["b.mp4", "b.mkv", "b.mov", "b.webm"])
def test_times_sound_subtitles_and_chapters_are_kept(output, short_segments):
    upscale_file(rich_clip(), output)
    assert times_of(output) == times_of("a.mkv")
    assert in_order(output, "a.mkv")
    with av.open(output) as container:
        assert [track.language for track in container.streams.audio] == ["eng", "spa"]
        assert [each["metadata"]["title"] for each in container.chapters()] == ["One", "Two"]
        packets = container.demux(container.streams.subtitles[0])
        lines = [
            (p.pts * p.time_base, line.dialogue) for p in packets if p.size for line in p.decode()
        ]
        assert [(float(time), text.decode()) for time, text in lines if text] == [(0.2, "Grüße")]
    for track in range(2):
        with av.open(output) as container:
            parts = list(container.decode(audio=track))
        samples = np.concatenate([part.to_ndarray()[0] for part in parts])
        seconds = len(samples) / parts[0].sample_rate
        assert seconds == pytest.approx(1, abs=0.06)
        assert np.abs(np.fft.rfft(samples)).argmax() / seconds == pytest.approx(440, abs=2)


def test_sound_is_copied_where_it_fits():
    def packets(path):
        with av.open(path) as container:
            return [bytes(packet) for packet in container.demux(audio=0)]

    outcome = upscale_file(rich_clip(), "b.mp4")
    assert packets("b.mp4") == packets("a.mkv")
    assert "track 2 is converted from pcm_s16le to aac" in outcome.notes


@pytest.mark.parametrize(
    ("name", "codec", "output"),
    [
        ("a.mp4", "libx264", "a_x2.mp4"),
        ("a.mov", "libx265", "a_x2.mov"),
        ("a.webm", "libvpx-vp9", "a_x2.webm"),
        ("a.avi", "libx264", "a_x2.mp4"),
        ("rtmp:a.avi", "mpeg4", "rtmp:a_x2.mp4"),
    ],
)
def test_every_container_is_read(name, codec, output, short_segments):
    write_clip(name, pan(14), codec, gop_size=5)
    assert upscale_file(name).output == Path(output)
    assert times_of(output) == [round(index / 25, 3) for index in range(14)]
    assert in_order(output, name)


@pytest.mark.parametrize("codec", ["h264", "hevc", "av1", "vp9"])
def test_codecs_join_cleanly_and_obey_crf(codec, short_segments):
    write_clip("a.mp4", pan(10))
    good, poor = (
        upscale_file("a.mp4", f"{crf}.mp4", codec=codec, crf=crf).output for crf in (10, 45)
    )
    assert in_order(good, "a.mp4")
    assert poor.stat().st_size < good.stat().st_size / 2
    with av.open(good) as container:
        assert container.streams.video[0].codec_context.codec.canonical_name == codec


def test_a_preview_starts_at_zero_with_its_tracks():
    upscale_file(rich_clip(), "b.mkv", start=0.4, duration=0.3)
    assert times_of("b.mkv") == [0, 0.01, 0.02, 0.155, 0.2, 0.24]
    assert mean_gap(lumas_of("b.mkv")[0], upscale(lumas_of("a.mkv")[5])) < 2.5
    with av.open("b.mkv") as container:
        assert container.duration / av.time_base == pytest.approx(0.3, abs=0.06)
        assert [(each["start"], each["metadata"]["title"]) for each in container.chapters()] == [
            (0, "Two")
        ]


def test_a_killed_job_resumes_with_no_gap_or_repeat(monkeypatch):
    write_clip("a.mp4", pan(900, 64, 96), gop_size=40, options={"x264-params": "open-gop=1"})
    with subprocess.Popen(
        [*COMMAND, "upscale", "a.mp4", "-o", "b.mkv", "--codec", "ffv1"]
    ) as process:
        wait_until(lambda: any(Path().glob(".*/000000.mp4")))
        process.kill()
    assert not Path("b.mkv").exists()
    (first,) = Path().glob(".*/000000.mp4")
    made = []
    monkeypatch.setattr("acutance.jobs.video.replacing", _recording(made))
    upscale_file("a.mp4", "b.mkv", codec="ffv1")
    assert first.name not in made
    assert times_of("b.mkv") == times_of("a.mp4")
    pairs = list(zip(lumas_of("b.mkv"), lumas_of("a.mp4"), strict=True))[::25]
    assert all(gap(new, upscale(old, model="photo-fast")) == 0 for new, old in pairs)
    assert files_in() == ["a.mp4", "b.mkv"]


def _recording(names):
    def replacing_and_recording(path):
        names.append(path.name)
        return replacing(path)

    return replacing_and_recording


def test_segments_go_to_a_cluster(short_segments):
    write_clip("a.avi", pan(30), gop_size=7)
    write_clip("b.mkv", pan(30), "libx265", gop_size=7)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        outcomes = upscale_files(["a.avi", "b.mkv"], "out", cluster=cluster.scheduler_address)
    for outcome in outcomes:
        assert times_of(outcome.output) == [round(index / 25, 3) for index in range(30)]
        assert in_order(outcome.output, outcome.input)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("damage", ["cut", "scrambled"])
def test_a_damaged_clip_leaves_nothing(cli, name, damage, short_segments):
    content = Path(write_clip(name, pan(40, 96, 128), options={"crf": "5"})).read_bytes()
    middle = len(content) // 2
    rest = np.random.default_rng(0).bytes(2000) + content[middle + 2000 :]
    Path(name).write_bytes(content[:middle] + (rest if damage == "scrambled" else b""))
    assert cli("upscale", name).refused(name, "truncated or damaged")
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"codec": "divx"}, "unknown codec"),
        ({"output": "b.webm", "codec": "h264"}, "cannot hold"),
        ({"output": "b.png"}, "cannot write video"),
        ({"start": 60}, "no frames"),
        ({"scale": 500}, "16,384"),
    ],
)
def test_bad_settings(options, cause):
    with pytest.raises(AcutanceError, match=cause):
        upscale_file(write_clip("a.mp4", pan(2)), **options)
    assert len(frames_of("a.mp4")) == 2
    assert files_in() == ["a.mp4"]


@pytest.mark.parametrize("output", ["b.mp4", "b.mkv"])
def test_a_title_in_an_old_encoding_does_not_spoil_the_file(output):
    def title(out):
        out.metadata["title"] = "Gr??e"

    path = Path(write_clip("a.avi", pan(3), "mpeg4", extras=[title]))
    path.write_bytes(path.read_bytes().replace(b"Gr??e", "Grüße".encode("cp1252")))
    upscale_file(path, output)
    with av.open(output) as result:
        assert result.metadata["title"] == "Grüße"
