"""The one exception that Acutance raises for problems a user can fix."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager


class AcutanceError(ValueError):
    """Bad input, a bad setting or a missing extra. The message is one line that names the cause."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise an error that gives the install command unless all `modules` are installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise AcutanceError(
                f"this needs {module}: run pip install '.[{extra}]' in the Acutance checkout"
            )


def first_line(error: BaseException) -> str:
    """The cause of a library's error, short enough for a one-line message."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    # libvips names the failed call first, and gives the cause as its detail.
    text = getattr(error, "detail", None) or str(error)
    return next(iter(str(text).strip().splitlines()), type(error).__name__)


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a file's name before the message of any error that the user can fix."""
    try:
        yield
    except (AcutanceError, OSError) as error:
        raise AcutanceError(f"{subject}: {first_line(error)}") from error
