"""acutance evaluate"""

import csv
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

from acutance.cli.options import DEGRADATION_HELP, DEVICE_HELP
from acutance.cli.terminal import printable, progress_bar
from acutance.errors import AcutanceError
from acutance.runtime.catalog import DEFAULT_MODEL
from acutance.runtime.devices import CPU

if TYPE_CHECKING:
    from acutance.evaluation.sets import Row


class Layout(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def evaluate(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", description="Folders of sharp originals.")
    ],
    model: Annotated[
        str, Option(metavar="NAME_OR_PATH", description="See 'acutance models'.")
    ] = DEFAULT_MODEL,
    scales: Annotated[
        list[int] | None,
        Option("--scale", "-s", description="A whole number; repeat for several. Default: 2."),
    ] = None,
    degradation: Annotated[
        str,
        Option(description=DEGRADATION_HELP),
    ] = "bicubic",
    ensemble: Annotated[
        bool, Option("--ensemble", description="Average eight flips and turns.")
    ] = False,
    device: Annotated[str, Option(description=DEVICE_HELP)] = CPU,
    format: Annotated[Layout, Option(description="How to print the scores.")] = Layout.TABLE,
    as_json: Annotated[bool, Option("--json", description="Short for --format json.")] = False,
    crops: Annotated[
        Path | None, Option(metavar="FOLDER", description="Save side-by-side crops here.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", description="Replace crops that exist.")
    ] = False,
) -> None:
    """Shrink pictures, enlarge them again, and score the model beside bicubic."""
    from acutance.evaluation import protocol, sets
    from acutance.imaging import degradations
    from acutance.media.folders import pictures_in
    from acutance.runtime.model import load_model

    scales = scales or [2]
    if min(scales) < 2:
        raise AcutanceError(f"the scale must be a whole number above 1, not {min(scales)}")
    degradations.parse(degradation)
    loaded = load_model(model)
    total = len(scales) * sum(len(pictures_in(folder)) for folder in folders)
    groups: list[list[Row]] = []
    with progress_bar("Scoring") as set_progress:
        for folder in folders:
            for scale in scales:
                groups.append([])
                for row in sets.evaluate(
                    folder, loaded, scale, degradation, ensemble, crops, overwrite, device
                ):
                    groups[-1].append(row)
                    set_progress(sum(map(len, groups)) / total, "")
    means = [sets.mean_of(rows) for rows in groups]
    stated = protocol.DESCRIPTION.format(degradation=degradation)
    if as_json or format is Layout.JSON:
        images = [row for rows in groups for row in rows]
        report = {"model": loaded.card.name, "protocol": stated, "images": images, "means": means}
        print(msgspec.json.format(msgspec.json.encode(report)).decode())
        return
    groups = [[*rows, mean] for rows, mean in zip(groups, means, strict=True)]
    if format is Layout.CSV:
        _print_csv([row for rows in groups for row in rows], stated)
    else:
        for rows in groups:
            _print_table(rows, loaded.card.name)
        print(f"Protocol: {stated}")


def _print_csv(rows: list["Row"], protocol: str) -> None:
    def cell(value: object) -> object:
        if isinstance(value, str):  # a spreadsheet would run such a name as a formula
            return "'" * value.startswith(("=", "+", "-", "@")) + printable(value)
        return round(value, 4) if isinstance(value, float) else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(rows[0].__struct_fields__)
    writer.writerows(map(cell, msgspec.structs.astuple(row)) for row in rows)
    print(f"Protocol: {protocol}", file=sys.stderr)


def _print_table(rows: list["Row"], model: str) -> None:
    title = printable(f"{rows[0].set} x{rows[0].scale}")
    width = max(len(title), *(len(printable(row.image)) for row in rows))
    print(f"{title:{width}}  {printable(model):>23}   {'bicubic':>23}")
    print(f"{'':{width}}  {'PSNR':>7}{'SSIM':>8}{'ms':>8}   {'PSNR':>7}{'SSIM':>8}{'ms':>8}")
    for row in rows:
        ours = f"{row.psnr:7.2f}{row.ssim:8.4f}{row.milliseconds:8.1f}"
        base = f"{row.bicubic_psnr:7.2f}{row.bicubic_ssim:8.4f}{row.bicubic_milliseconds:8.1f}"
        print(f"{printable(row.image):{width}}  {ours}   {base}")
    print()
