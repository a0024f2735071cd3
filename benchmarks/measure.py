"""What the benchmarks share: pictures, clocks, and tables."""

import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

COMMAND = [sys.executable, "-m", "acutance"]
SAMPLE = Path(__file__).parents[1] / "samples" / "cat.png"


def photograph(height, width):
    """The sample photograph, mirrored to any size."""
    pixels = np.asarray(Image.open(SAMPLE).convert("RGB"))
    return np.pad(pixels, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


def in_turn(*calls, rounds=9):
    """Median milliseconds of each call. Taking turns spreads the machine's drift over all."""
    times = [[] for _ in calls]
    for _ in range(rounds + 1):  # the first warms up, unless it is the only one
        for call, taken in zip(calls, times, strict=True):
            started = time.perf_counter()
            call()
            taken.append(1000 * (time.perf_counter() - started))
    return [statistics.median(taken[1:] or taken) for taken in times]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURING = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def command(*arguments):
    return process(*COMMAND, *arguments)


def process(*arguments):
    line = [sys.executable, "-c", _MEASURING, *map(os.fspath, arguments)]
    done = subprocess.run(line, check=True, capture_output=True, text=True)
    return Cost(*map(float, done.stdout.split()))


@contextmanager
def serving():
    """The address and the process of a real server."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stderr.readline().decode())[0], server
        finally:
            server.terminate()


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
