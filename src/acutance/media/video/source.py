"""Opening a video file, and telling a whole one from one that was cut short."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from acutance.errors import AcutanceError, first_line

_MATROSKA = b"\x1a\x45\xdf\xa3"
_RIFF = b"RIFF"
_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
# RFC 9559: the header, a segment's children, a cluster's children, and padding and checksums.
_ELEMENTS = {
    *(0x1A45DFA3, _SEGMENT),
    *(0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367, _CLUSTER),
    *(0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF),
    *(0xEC, 0xBF),
}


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


def fraction(ratio: av.AVRational | Fraction | int) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def url(path: Path) -> str:
    """FFmpeg would take the start of a name like rtmp:clip.mp4 for a protocol."""
    return f"file:{path.absolute()}"


def open_source(path: Path) -> InputContainer:
    """The demuxer is named, so that no file can turn out to be a playlist of addresses."""
    with path.open("rb") as file:
        demuxer = {_MATROSKA: "matroska", _RIFF: "avi"}.get(file.read(4), "mov")
    with decoding():
        return av.open(url(path), "r", format=demuxer)


def check_complete(path: Path) -> None:
    """Demuxers end quietly where a file does. Its parts state where it should."""
    with path.open("rb") as file:
        size, magic, position = os.fstat(file.fileno()).st_size, file.read(4), 0
        if magic == _MATROSKA:
            return _check_elements(file, size)
        part_length = _chunk_length if magic == _RIFF else _box_length
        while position + 16 <= size:
            file.seek(position)
            if not (length := part_length(file)):
                return
            position += length
        _check_end(position, size)


# These give 0 for a part of unstated length, and for the trailers that some cameras append.


def _box_length(file: BinaryIO) -> int:
    length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
    length = long_length if length == 1 else length
    essential = kind in (b"moov", b"moof", b"mdat")
    return int(length) if essential or file.tell() - 16 + length <= file.seek(0, os.SEEK_END) else 0


def _chunk_length(file: BinaryIO) -> int:
    kind, length = struct.unpack("<4sI", file.read(8))
    return int(length) + 8 if kind == _RIFF and length < 0xFFFFFFFF else 0


def _check_elements(file: BinaryIO, size: int) -> None:
    """The Matroska demuxer also skips quietly over damage, so every block is stepped through."""
    position, end = 0, size
    while position < end:
        file.seek(position)
        head = file.read(12).ljust(12, b"\xff")
        id_width = min(9 - head[0].bit_length(), 4)
        kind, width = int.from_bytes(head[:id_width]), 9 - head[id_width].bit_length()
        if kind not in _ELEMENTS or width > 8:
            raise DamagedVideo.because(f"at byte {position:,}")
        unstated = 2 ** (7 * width) - 1
        length = int.from_bytes(head[id_width:][:width]) & unstated
        position += id_width + width
        if kind == _SEGMENT and length not in (0, unstated):
            end = position + length
        if kind not in (_SEGMENT, _CLUSTER):
            position += length
        _check_end(max(position, end), size)


def _check_end(end: int, size: int) -> None:
    if end > size:
        raise DamagedVideo.because(f"at least {end - size:,} bytes are missing")
