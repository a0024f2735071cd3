import re
import shlex
import subprocess
import sys

from support import ROOT


def test_the_tutorials_commands_work(cli):
    """As written, but for a few steps in place of minutes."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    lines = re.sub(r"--minutes \d+", "--steps 80", "".join(blocks)).splitlines()
    assert sum("acutance train" in line for line in lines) == 2
    for program, *arguments in map(shlex.split, lines):
        if program == "python":
            subprocess.run([sys.executable, ROOT / arguments[0], *arguments[1:]], check=True)
        else:
            result = cli(*arguments)
            assert (program, result.status) == ("acutance", 0), result.err
