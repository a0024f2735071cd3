"""acutance export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from acutance.atomic import write_atomically
from acutance.cli.terminal import printable
from acutance.errors import AcutanceError
from acutance.runtime.card import read_card
from acutance.runtime.catalog import DEFAULT_MODEL, find_model


def export(
    model: Annotated[
        str, Argument(metavar="[NAME_OR_PATH]", description="See 'acutance models'.")
    ] = DEFAULT_MODEL,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", description="Default: NAME_x2.onnx.")
    ] = None,
    scale: Annotated[
        int | None,
        Option("--scale", "-s", description="One of the model's own. Default: its smallest."),
    ] = None,
    grey: Annotated[bool, Option("--grey", description="One channel in and out, not RGB.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", description="Replace a file that exists.")
    ] = False,
) -> None:
    """Write a model as a plain ONNX file: float pictures from 0 to 1, NCHW, of any size."""
    folder = find_model(model)
    scales = read_card(folder).scales
    scale = min(scales) if scale is None else scale
    if scale not in scales:
        raise AcutanceError(f"{model}: its scales are {', '.join(map(str, scales))}, not {scale}")
    output = output or Path(f"{folder.name}_x{scale}.onnx")
    if output.exists() and not overwrite:
        raise AcutanceError(f"{output} already exists: pass --overwrite to replace it")
    from acutance.runtime.torch_network import load_network
    from acutance.training.export import export_standalone

    write_atomically(output, export_standalone(load_network(folder), scale, 1 if grey else 3))
    print(printable(output))
