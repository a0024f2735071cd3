"""acutance serve"""

import os
import socket
from pathlib import Path
from typing import Annotated

from typer import Option

from acutance.cli.options import DEVICE_HELP
from acutance.cli.terminal import say
from acutance.errors import AcutanceError, naming
from acutance.runtime.devices import CPU, find_device


def serve(
    port: Annotated[int, Option(ge=0, le=65535, description="0 takes any free one.")] = 8765,
    host: Annotated[
        str, Option(description="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(envvar="ACUTANCE_TOKEN", description="A secret that requests must bring."),
    ] = None,
    models: Annotated[
        Path,
        Option(
            exists=True, file_okay=False, metavar="FOLDER", description="Where your own models are."
        ),
    ] = Path(),
    max_upload: Annotated[
        int, Option(ge=1, metavar="BYTES", description="For a request.")
    ] = 200_000_000,
    max_output: Annotated[
        int, Option(ge=1, metavar="PIXELS", description="For a result.")
    ] = 400_000_000,
    queue: Annotated[int, Option(ge=1, description="Requests at once; more are told 'busy'.")] = 8,
    device: Annotated[str, Option(description=DEVICE_HELP)] = CPU,
) -> None:
    """Serve a local page for enlarging and comparing, and an HTTP API."""
    from acutance.web.app import create_app
    from acutance.web.guard import is_loopback
    from acutance.web.settings import Rules

    if not token and not is_loopback(host):
        raise AcutanceError(f"others could reach {host or 'this'}: set --token or ACUTANCE_TOKEN")
    device = find_device(device)
    folders = os.environ.get("ACUTANCE_MODELS", ""), str(models.resolve())
    os.environ["ACUTANCE_MODELS"] = os.pathsep.join(folders)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with naming(f"cannot listen on {host} port {port}"):
        listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    address = f"http://{shown}:{listener.getsockname()[1]}/{'?token=YOUR_TOKEN' if token else ''}"
    say(f"Open {address} in a browser. Ctrl-C stops the server.")
    import uvicorn

    app = create_app(Rules(token, max_upload, max_output, queue, device))
    config = uvicorn.Config(
        app, log_level="warning", timeout_graceful_shutdown=2, proxy_headers=False
    )
    uvicorn.Server(config).run([listener])
