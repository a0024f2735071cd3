"""acutance train"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from acutance.cli.options import DEGRADATION_HELP
from acutance.cli.terminal import printable, progress_bar, say
from acutance.errors import AcutanceError
from acutance.runtime.catalog import DEFAULT_MODEL

if TYPE_CHECKING:
    from acutance.training.learn import Learned
    from acutance.training.loop import Progress
    from acutance.training.run import OnTraining

_INTERRUPTED = 130


def train(
    recipe: Annotated[
        Path | None, Argument(metavar="[RECIPE]", description="A TOML recipe, in place of --data.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FOLDER", description="Sharp pictures of the kind to learn.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="MY_MODEL", description="The folder for the new model."),
    ] = None,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="MODEL", description="Weights to start from. Default: photo."),
    ] = None,
    scale: Annotated[int | None, Option("--scale", "-s", description="2 to 8. Default: 2.")] = None,
    minutes: Annotated[float | None, Option(description="How long to train. Default: 10.")] = None,
    steps: Annotated[
        int | None, Option(description="A budget in steps, which is repeatable.")
    ] = None,
    degradation: Annotated[
        str | None, Option(description=f"{DEGRADATION_HELP} Default: the starting model's.")
    ] = None,
    low_res: Annotated[
        Path | None, Option(metavar="FOLDER", description="Real small partners, matched by name.")
    ] = None,
    seed: Annotated[int | None, Option(description="For the random choices. Default: 0.")] = None,
    data_root: Annotated[
        Path,
        Option(metavar="FOLDER", envvar="ACUTANCE_DATA", description="Where a recipe's sets are."),
    ] = Path(),
    overwrite: Annotated[
        bool, Option("--overwrite", description="Start again, not resume.")
    ] = False,
) -> None:
    """Learn your own kind of picture, or train by a recipe. Running again resumes."""
    if recipe and (data or low_res):
        raise AcutanceError("a recipe names its own pictures: say where they are with --data-root")
    if recipe:
        changes: dict[str, Any] = {
            "start_from": start_from,
            "scales": scale and [scale],
            "seed": seed,
        }
        if minutes is not None or steps is not None:
            changes["budget"] = {"minutes": minutes, "steps": steps}
        _by_recipe(recipe, changes, degradation, data_root, output, overwrite)
        return
    if not (data and output):
        raise AcutanceError("give --data FOLDER and -o MY_MODEL, or a recipe")
    from acutance.training import learn

    with _watching() as on_progress:
        learned = learn.train(
            data,
            output,
            start_from=start_from or DEFAULT_MODEL,
            scale=scale,
            minutes=minutes,
            steps=steps,
            degradation=degradation,
            low_res=low_res,
            seed=seed or 0,
            overwrite=overwrite,
            on_progress=on_progress,
            on_unusable=_pass_over,
        )
    if learned:
        _conclude(learned)


def _by_recipe(
    path: Path,
    changes: dict[str, Any],
    degradation: str | None,
    root: Path,
    output: Path | None,
    overwrite: bool,
) -> None:
    from acutance.training.recipe import checked_recipe, read_recipe
    from acutance.training.run import begun_in, run_recipe, sources_in

    fields = msgspec.to_builtins(read_recipe(path))
    fields |= {name: value for name, value in changes.items() if value is not None}
    fields["data"]["degradation"] = degradation or fields["data"]["degradation"]
    recipe = checked_recipe(fields)
    folder = output or Path("runs", recipe.name)
    begun = begun_in(folder, overwrite)
    kept = sources_in(recipe.data.train, root, _pass_over)
    held_back = sources_in(recipe.data.validation, root, _pass_over)
    with _watching() as on_progress:
        trained = run_recipe(recipe, kept, held_back, folder, begun, on_progress)
    if trained:
        print(printable(f"{folder}: {trained.card.training.validation_gain:+.2f} dB above bicubic"))
        _exit_if(trained.interrupted)


def _conclude(learned: "Learned") -> None:
    print(
        f"PSNR on held-back pictures: bicubic {learned.bicubic_psnr:.2f}, "
        f"starting model {learned.start_psnr:.2f}, new model {learned.psnr:.2f} dB"
    )
    print(printable(f"Report: {learned.report}"))
    _exit_if(learned.interrupted)
    if not learned.improved:
        raise AcutanceError(
            f"{learned.folder}: the new model is no better: train for longer, or on more pictures"
        )
    print(printable(f"Use it with --model {learned.folder.resolve()}"))


def _exit_if(interrupted: bool) -> None:
    if interrupted:
        say("Stopped early, with the best weights so far saved. The same command resumes.")
        raise typer.Exit(_INTERRUPTED)


def _pass_over(message: str) -> None:
    from acutance.training.run import is_first_process

    if is_first_process():
        say(f"passed over {message}")


@contextmanager
def _watching() -> Iterator["OnTraining | None"]:
    """A bar on a terminal, and a line at each validation, which is what a log file gets."""
    from acutance.training.run import is_first_process

    if not is_first_process():
        yield None
        return
    with progress_bar("Training") as set_progress:

        def show(progress: "Progress") -> None:
            latest = progress.curve[-1]
            set_progress(progress.spent, f"best {progress.best.gain:+.2f} dB")
            if latest.step == progress.step:
                left = progress.seconds * max(1 / progress.spent - 1, 0) / 60
                say(f"step {latest.step:,}: {latest.gain:+.3f} dB on bicubic, {left:.1f} min left")

        yield show
