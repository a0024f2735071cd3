import os
import signal
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import settings
from support import photo

from acutance.cli.app import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Out of the environment, or the tests' own recipes would look for their pictures there.
# Parallel workers inherit it under another name.
_SETS = os.environ.setdefault("SETS_FOR_TESTS", os.environ.pop("ACUTANCE_DATA", ""))
DATA = Path(_SETS).resolve() if _SETS else None


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether it failed with one line that holds all of `words`."""
        lines = self.err.splitlines()
        return self.status != 0 and len(lines) == 1 and all(word in lines[0] for word in words)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def own_environment():
    """Dask leaves its thread limits behind, and BLAS rounds differently under them."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture
def pixels():
    return photo(40, 56)


@pytest.fixture
def data():
    if not DATA:
        pytest.skip("set ACUTANCE_DATA to the folder of image sets")
    return DATA
