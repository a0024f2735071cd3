"""Finding the pictures in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from acutance.errors import AcutanceError, first_line
from acutance.media.formats import format_named, sniff


def walk(folder: Path, skip: Path | None = None) -> Iterator[Path]:
    """Every file below `folder` in name order, apart from hidden ones and the folder `skip`."""

    def fail(error: OSError) -> None:
        raise AcutanceError(f"{error.filename}: {first_line(error)}") from error

    def visible(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith("."))

    skipped = skip and skip.resolve()
    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = [name for name in visible(folders) if Path(parent, name).resolve() != skipped]
        paths = (Path(parent, name) for name in visible(files))
        yield from (path for path in paths if path.is_file() or not path.exists())


def looks_like_picture(path: Path) -> bool:
    """By its name or its content: a broken photo.jpg is a failure to report, not a stray file."""
    try:
        return bool(format_named(path.suffix) or sniff(path))
    except OSError:
        return False


def pictures_in(path: Path) -> list[Path]:
    """The pictures below a folder, or the one file given."""
    found = [path] if path.is_file() else list(filter(looks_like_picture, walk(path)))
    if not found:
        raise AcutanceError(f"{path}: no pictures in this folder")
    return found
