"""What the product must not do: reach the network, or need torch to enlarge."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import files_in, photo, save

# The hook sees Python's sockets and forks, and stops the process before they do anything.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event.startswith(("socket.connect", "socket.getaddr", "socket.send", "urllib", "os.fork")):
        os.write(2, f"attempted {event}".encode())
        os._exit(9)
sys.addaudithook(watch)
from acutance.cli.app import run
status = run(sys.argv[2:])
assert not [name for name in sys.modules if name.startswith(tuple(sys.argv[1].split()))]
sys.exit(status)
"""


@pytest.mark.parametrize(
    ("unloaded", "command"),
    [
        ("openvino_telemetry onnxruntime torch av fastapi", "upscale pictures"),
        ("openvino_telemetry onnxruntime torch", "evaluate pictures"),
        ("openvino_telemetry onnxruntime", "export"),
    ],
)
def test_no_network_and_no_telemetry(unloaded, command):
    save("pictures/a.jpg", photo(40, 40))
    home = Path("home").resolve()
    home.mkdir()
    # OpenVINO's telemetry stays quiet when it sees CI, which would hide it from this test.
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    arguments = [sys.executable, "-c", WATCHED, unloaded, *command.split()]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert files_in(home) == []
