"""acutance branches"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from acutance.cli.terminal import printable


def branches(
    picture: Annotated[Path, Argument(metavar="PICTURE")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", description="Default: beside the input."),
    ] = None,
    model: Annotated[str, Option(metavar="NAME_OR_PATH", description="A DNSR model.")] = "dnsr",
    overwrite: Annotated[
        bool, Option("--overwrite", description="Replace outputs that exist.")
    ] = False,
) -> None:
    """Save what each of DNSR's two networks makes of a picture, and its coherence map."""
    from acutance.jobs.branches import save_branches

    for path in save_branches(picture, output or picture.parent, model, overwrite):
        print(printable(path))
