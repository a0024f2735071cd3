import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from support import COMMAND, ROOT


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    @contextmanager
    def start(*options):
        """The address of a real server, and the folder of its temporary files."""
        home, temporary = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("temporary")
        shutil.copytree(ROOT / "src/acutance/weights/dln", home / "my-own")
        environment = os.environ | {"TMPDIR": str(temporary)}
        command = [*COMMAND, "serve", "--port", "0", *options]
        with subprocess.Popen(
            command, cwd=home, env=environment, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                yield re.search(r"http://[\d.:]+", process.stderr.readline())[0], temporary
            finally:
                process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.stderr.read()
        assert not list(temporary.iterdir())

    return start


@pytest.fixture(scope="session")
def server(serving):
    with serving("--max-upload", "2000000", "--max-output", "40000000", "--queue", "4") as started:
        yield started
