"""The command's entry point: it gathers the subcommands and turns errors into one line."""

import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from acutance.cli.branches import branches
from acutance.cli.evaluate import evaluate
from acutance.cli.export import export
from acutance.cli.models import models
from acutance.cli.serve import serve
from acutance.cli.terminal import say
from acutance.cli.train import train
from acutance.cli.upscale import upscale
from acutance.errors import AcutanceError, first_line

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
for command in (upscale, serve, evaluate, train, export, branches, models):
    app.command()(command)


@app.callback(invoke_without_command=True)
def acutance(
    context: typer.Context,
    show_version: Annotated[
        bool, typer.Option("--version", description="Print the version.")
    ] = False,
) -> None:
    """Enlarge photos, scans and video faithfully, on an ordinary CPU."""
    if show_version:
        print(f"acutance {version('acutance')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        return int(app(arguments, prog_name="acutance", standalone_mode=False) or 0)
    except typer.TyperException as error:
        say(f"acutance: {error.format_message()}")
        return 2
    except (AcutanceError, OSError) as error:
        subject = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        say(f"acutance: {subject}{first_line(error)}")
        return 1


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    sys.exit(run())
