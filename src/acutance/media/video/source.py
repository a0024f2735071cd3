"""Opening a video file, and telling a whole one from one that was cut short."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from acutance.errors import AcutanceError, first_line

_MATROSKA = b"\x1a\x45\xdf\xa3"
_RIFF = b"RIFF"


class DamagedVideo(AcutanceError):
    """Running again cannot help, so nothing is kept to resume from."""

    @classmethod
    def because(cls, cause: str) -> "DamagedVideo":
        return cls(f"the video is truncated or damaged ({cause})")


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise DamagedVideo.because(error.strerror or first_line(error)) from error


def url(path: Path) -> str:
    """FFmpeg would take the start of a name like rtmp:clip.mp4 for a protocol."""
    return f"file:{path.absolute()}"


def open_source(path: Path) -> InputContainer:
    """The demuxer is named, so that no file can turn out to be a playlist of addresses."""
    with path.open("rb") as file:
        demuxer = {_MATROSKA: "matroska", _RIFF: "avi"}.get(file.read(4), "mov")
    with decoding():
        return av.open(url(path), "r", format=demuxer, metadata_errors="replace")


def check_complete(path: Path) -> None:
    """Demuxers end quietly where a file does. Its outermost parts state where it should."""
    with path.open("rb") as file:
        size, magic, position = os.fstat(file.fileno()).st_size, file.read(4), 0
        part_length = {_MATROSKA: _element_length, _RIFF: _chunk_length}.get(magic, _box_length)
        while position + 16 <= size:
            file.seek(position)
            if not (length := part_length(file)):
                return
            position += length
        if position > size:
            raise DamagedVideo.because(f"at least {position - size:,} bytes are missing")


# Each gives 0 for a part of unstated length, and for the trailers that some cameras append.


def _box_length(file: BinaryIO) -> int:
    length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
    length = long_length if length == 1 else length
    essential = kind in (b"moov", b"moof", b"mdat")
    return int(length) if essential or file.tell() - 16 + length <= file.seek(0, os.SEEK_END) else 0


def _chunk_length(file: BinaryIO) -> int:
    kind, length = struct.unpack("<4sI", file.read(8))
    return int(length) + 8 if kind == _RIFF and length < 0xFFFFFFFF else 0


def _element_length(file: BinaryIO) -> int:
    head = file.read(12)
    width = 9 - head[4].bit_length()
    unknown = 2 ** (7 * width) - 1
    length = int.from_bytes(head[4 : 4 + width]) & unknown
    known_element = head[:4] in (_MATROSKA, b"\x18\x53\x80\x67")
    return 4 + width + length if known_element and length != unknown else 0
