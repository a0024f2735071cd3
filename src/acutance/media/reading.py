"""Opening any picture file."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from acutance.errors import AcutanceError, first_line, naming
from acutance.imaging.alpha import flatten_on_white
from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size, Strips
from acutance.media.formats import FORMAT_NAMES, Format, sniff
from acutance.media.picture import DEFAULT_LIMITS, Frame, Limits, Picture

# EXIF orientation: whether rows and columns swap, then the direction down and across.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def codec(format: Format) -> ModuleType:
    """The module that reads and writes a format, imported only when a file needs it."""
    return importlib.import_module(f"acutance.media.{format.name.lower()}")


def identify(path: Path) -> Format:
    """The file's format, or an error that says why it is not a picture."""
    try:
        format, empty = sniff(path), path.stat().st_size == 0
    except OSError as error:
        raise AcutanceError(first_line(error)) from error
    if format is None:
        raise AcutanceError(
            "the file is empty" if empty else f"not a picture in a known format ({FORMAT_NAMES})"
        )
    return format


def open_picture(path: Path, limits: Limits = DEFAULT_LIMITS) -> Picture:
    """Read a file's header. The frames come upright, and decode as their rows are read."""
    format = identify(path)
    with _decoding(format):
        picture: Picture = codec(format).read(path, limits)
    areas = [math.prod(frame.strips.size) for frame in picture.frames]
    if not areas or not all(areas):
        raise AcutanceError("the picture has no pixels")
    limits.check(len(areas), sum(areas))
    for frame in picture.frames:
        frame.strips = frame.strips._replace(rows=_checked(frame.strips, format))
    picture.frames = [_upright(frame) for frame in picture.frames]
    return picture


def read_opaque(path: Path, page: int = 0) -> Pixels:
    """One page at its full depth, as grey or RGB over white."""
    with naming(path):
        return flatten_on_white(open_picture(path).frames[page].strips.gather())


@contextmanager
def _decoding(format: Format) -> Iterator[None]:
    """Each library has its own exceptions for bad data, and some leak built-in ones."""
    try:
        yield
    except AcutanceError:
        raise
    except Exception as error:
        cause = first_line(error)
        raise AcutanceError(f"the {format.name} file is truncated or damaged ({cause})") from error


def _checked(strips: Strips, format: Format) -> Iterator[Pixels]:
    with _decoding(format):
        missing = strips.size.height
        for strip in strips.rows:
            missing -= len(strip)
            yield strip
        if missing:
            raise ValueError(f"{missing} rows are missing")


def _upright(frame: Frame) -> Frame:
    if frame.orientation not in _TURNS:
        return frame
    swap, down, across = _TURNS[frame.orientation]
    stored = frame.strips

    def turn() -> Pixels:
        pixels = stored.gather()
        return (pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across]

    size = Size(*stored.size[::-1]) if swap else stored.size
    dpi = frame.dpi[::-1] if swap and frame.dpi else frame.dpi
    strips = Strips.later(size, stored.channels, stored.dtype, turn)
    return replace(frame, strips=strips, dpi=dpi, orientation=1)
