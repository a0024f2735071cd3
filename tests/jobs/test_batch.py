import json
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from distributed import LocalCluster
from support import COMMAND, files_in, gap, load, photo, save, wait_until

from acutance import upscale, upscale_files


def test_folders_are_mirrored_and_one_bad_file_stops_nothing(cli, pixels):
    save("in/a.png", pixels)
    save("in/deep/er/b.jpg", pixels)
    Path("in/bad.png").write_text("no")
    Path("in/notes.txt").write_text("no")
    result = cli("upscale", "in", "-o", "out", "--json")
    lines = map(json.loads, result.out.splitlines())
    statuses = {Path(line["input"]).name: line["status"] for line in lines}
    assert statuses == {
        "a.png": "done",
        "b.jpg": "done",
        "bad.png": "failed",
        "notes.txt": "ignored",
    }
    assert files_in("out") == ["a.png", "deep/er/b.jpg"]
    assert result.status == 1
    assert "1 failed" in result.err
    assert "bad.png" in result.err


def test_two_inputs_never_share_an_output(pixels):
    sources = [
        save(name, pixels + index) for index, name in enumerate(["x/a.png", "y/a.png", "x/a.bmp"])
    ]
    outcomes = upscale_files(sources, "out", format="tiff")
    assert len(files_in("out")) == 3
    assert all(gap(load(each.output), upscale(load(each.input))) == 0 for each in outcomes)


def test_an_output_folder_inside_the_input_is_not_read_again(cli, pixels):
    save("in/a.png", pixels)
    cli("upscale", "in", "-o", "in/big")
    assert "1 skipped" in cli("upscale", "in", "-o", "in/big").err
    assert files_in("in") == ["a.png", "big/a.png"]
    assert cli("upscale", "in", "-o", "in", "--overwrite").refused("input folder itself")


def test_an_output_of_another_size_is_not_taken_for_done(pixels):
    save("in/a.png", pixels)
    upscale_files("in", "out")
    assert [outcome.status for outcome in upscale_files("in", "out", 3)] == ["failed"]


def many_pictures(count):
    for index in range(count):
        save(f"in/{index:02}.bmp", photo(500 + index, 600))
    return files_in("in")


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_resumes(cli, blow):
    names = many_pictures(24)
    with subprocess.Popen(
        [*COMMAND, "upscale", "in", "-o", "out"], stderr=subprocess.PIPE
    ) as process:
        wait_until(lambda: any(Path("out").glob("*.bmp")))
        process.send_signal(blow)
        assert b"Traceback" not in process.stderr.read()
    finished = list(Path("out").glob("*.bmp"))
    assert process.returncode != 0
    assert len(finished) < len(names)
    assert all(load(path).shape[1] == 1200 for path in finished)
    assert f"{len(finished)} skipped" in cli("upscale", "in", "-o", "out").err
    assert files_in("out") == names


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "avif", "heic", "gif", "bmp"])
def test_a_full_disk_leaves_nothing(suffix):
    save("a.png", photo(200, 200))
    done = subprocess.run(
        [*COMMAND, "upscale", "a.png", "-o", f"b.{suffix}"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "cannot write" in done.stderr
    assert files_in() == ["a.png"]


def test_a_cluster_loses_nothing_when_a_worker_is_killed():
    names = many_pictures(12)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        doomed = [cluster.workers[0].process.process]

        def kill_once(outcome):
            while doomed:
                doomed.pop().kill()

        outcomes = upscale_files(
            "in", "out", cluster=cluster.scheduler_address, on_outcome=kill_once
        )
    assert not any(outcome.error for outcome in outcomes)
    assert files_in("out") == names
    assert all(gap(load(f"out/{name}"), upscale(load(f"in/{name}"))) == 0 for name in names)
