"""Messages and progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SetProgress = Callable[[float, str], None]


def printable(text: object) -> str:
    """File names may hold line breaks and escape codes. They stay text, on one line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def say(message: object) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator[SetProgress]:
    """Yield a function that takes the fraction done and a remark. Only a terminal shows a bar."""
    if not sys.stderr.isatty():
        yield lambda done, remark: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[remark]}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(printable(label), total=1, remark="")
        yield lambda done, remark: bar.update(task, completed=done, remark=remark)
