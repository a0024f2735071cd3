"""The HTTP API beside the library, and the server's memory under twenty clients."""

import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from measure import heading, in_turn, photograph, row, serving
from PIL import Image

import acutance


def run(client, folder, server):
    def post(path):
        return client.post("/api/upscale", files={"file": (path.name, path.read_bytes())})

    heading("1 MP, ×2", "library ms", "API ms", "added")
    for suffix in ("jpg", "png"):
        Image.fromarray(photograph(850, 1177)).save(path := folder / f"a.{suffix}")
        library, api = in_turn(
            lambda path=path: acutance.upscale_file(path, overwrite=True),
            lambda path=path: post(path).raise_for_status(),
            rounds=25,
        )
        row(suffix, f"{library:.0f}", f"{api:.0f}", f"{api / library - 1:.1%}")
    Image.fromarray(photograph(2000, 3000)).save(path := folder / "large.jpg")
    with ThreadPoolExecutor(20) as pool:
        statuses = Counter(pool.map(lambda _: post(path).status_code, range(20)))
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())
    heading("20 clients", "served", "busy", "server's peak MB")
    row("6 MP each", statuses[200], statuses[503], int(peak[1]) // 1024)


if __name__ == "__main__":
    with serving() as (url, process), tempfile.TemporaryDirectory() as scratch:
        run(httpx.Client(base_url=url, timeout=120, trust_env=False), Path(scratch), process)
