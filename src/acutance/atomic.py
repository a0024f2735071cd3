"""Files that appear whole or not at all."""

import os
import secrets
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from acutance.errors import AcutanceError, first_line


def hidden_prefix(path: Path) -> str:
    """A hash, not the name itself, which may already be as long as a name can be."""
    return f".acutance-{zlib.crc32(os.fsencode(path.name)):08x}"


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A new hidden file on the same disk as `path`, removed when the block ends."""
    prefix = path.name.rpartition("-")[0] if path.suffix == ".partial" else hidden_prefix(path)
    scratch = path.with_name(f"{prefix}-{secrets.token_hex(6)}.partial")
    scratch.touch(exist_ok=False)
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that becomes `path` if the block succeeds."""
    with scratch_beside(path) as partial:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def writing(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Make the folder of an output, and turn a failure to write it into one line."""
    faults: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except faults as error:
        raise AcutanceError(f"cannot write {path}: {first_line(error)}") from error


def write_atomically(path: Path, content: bytes) -> None:
    with writing(path), replacing(path) as partial:
        partial.write_bytes(content)


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Delete the scratch files that a killed run left for these outputs."""
    prefixes = defaultdict(set)
    for path in paths:
        prefixes[path.parent].add(hidden_prefix(path))
    for folder, wanted in prefixes.items():
        with suppress(OSError):  # an unwritable folder is reported when the output is written
            for scratch in folder.glob(".acutance-*.partial"):
                if scratch.name.rpartition("-")[0] in wanted:
                    scratch.unlink()
