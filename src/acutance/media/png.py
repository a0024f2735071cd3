"""PNG and APNG. libvips codes the pixels; the chunks that it would drop are carried here."""

import itertools
import os
import struct
import zlib
from collections.abc import Container, Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from acutance.atomic import scratch_beside
from acutance.errors import AcutanceError
from acutance.media import exif, sequences, vips
from acutance.media.formats import PNG
from acutance.media.picture import Frame, Limits, Picture

COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"mDCV", b"cLLI")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_XMP_KEY = b"XML:com.adobe.xmp\0"
_METRES_PER_INCH = 0.0254


def _chunks(path: Path, wanted: Container[bytes]) -> Iterator[tuple[bytes, bytes]]:
    with path.open("rb") as file:
        size, kind = os.fstat(file.fileno()).st_size, b""
        file.seek(len(_SIGNATURE))
        while kind != b"IEND":
            length, kind = struct.unpack(">I4s", file.read(8).ljust(8, b"\xff"))
            if (end := file.tell() + length + 4) > size:
                raise AcutanceError("the PNG file is truncated or damaged")
            if kind in wanted:
                yield kind, file.read(length)
            file.seek(end)


def _write_chunk(file: BinaryIO, kind: bytes, data: bytes) -> None:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    file.write(struct.pack(">I4s", len(data), kind) + data + struct.pack(">I", checksum))


def read(path: Path, limits: Limits) -> Picture:
    chunks = list(_chunks(path, {*COLOUR_CHUNKS, *TEXT_CHUNKS, b"acTL", b"pHYs", b"eXIf", b"cICP"}))
    by_kind = dict(chunks)
    image = vips.load("pngload", path, unlimited=True)  # or text chunks are capped at 50
    picture = Picture(PNG, [Frame(vips.page_strips(image)[0])], xmp=vips.field(image, "xmp-data"))
    if b"acTL" in by_kind:
        if image.format == "ushort":
            raise AcutanceError("16-bit animated PNG cannot be read at its full depth")
        picture.plays = struct.unpack(">II", by_kind[b"acTL"])[1]
        picture.frames = sequences.read_animation(path, PNG, limits)
    picture.exif = by_kind.get(b"eXIf")
    picture.png_chunks = [
        (kind, data)
        for kind, data in chunks
        if kind in COLOUR_CHUNKS + TEXT_CHUNKS and not data.startswith((_XMP_KEY, b"Raw profile"))
    ]
    if by_kind.get(b"cICP", b"\1\15")[:2] != b"\1\15":
        picture.cicp = (by_kind[b"cICP"][0], by_kind[b"cICP"][1])
    across, down, in_metres = struct.unpack(">IIB", by_kind.get(b"pHYs", bytes(9)))
    if across != down and not in_metres:  # only the pixels' shape, which enlarging keeps
        picture.png_chunks.append((b"pHYs", by_kind[b"pHYs"]))
    for frame in picture.frames:
        frame.icc = vips.field(image, "icc-profile-data")
        frame.orientation = exif.orientation(picture.exif)
        if in_metres:
            frame.dpi = exif.valid_dpi(across * _METRES_PER_INCH, down * _METRES_PER_INCH)
    return picture


def write(picture: Picture, path: Path, quality: int | None) -> None:
    sequence = itertools.count()
    with path.open("wb") as out, scratch_beside(path) as bare:
        out.write(_SIGNATURE)
        for index, frame in enumerate(picture.frames):
            with vips.stacked([frame.strips], path, frame.icc) as image:
                # Ten times as fast as zlib's default level, for about 15% more bytes.
                vips.save(image, "pngsave", bare, compression=2, filter="up", keep="icc")
            if index == 0:
                for chunk in (*_chunks(bare, {b"IHDR", b"iCCP"}), *_header_chunks(picture)):
                    _write_chunk(out, *chunk)
            if picture.plays is not None:
                _write_chunk(out, b"fcTL", _frame_control(frame, next(sequence)))
            for _, data in _chunks(bare, {b"IDAT"}):
                if index == 0:
                    _write_chunk(out, b"IDAT", data)
                else:
                    _write_chunk(out, b"fdAT", struct.pack(">I", next(sequence)) + data)
        _write_chunk(out, b"IEND", b"")


def _header_chunks(picture: Picture) -> Iterator[tuple[bytes, bytes]]:
    dpi = picture.frames[0].dpi
    yield from (chunk for chunk in picture.png_chunks if not (dpi and chunk[0] == b"pHYs"))
    if dpi:
        per_metre = (min(round(value / _METRES_PER_INCH), 2**31 - 1) for value in dpi)
        yield b"pHYs", struct.pack(">IIB", *per_metre, 1)
    if picture.cicp:
        yield b"cICP", bytes([*picture.cicp, 0, 1])
    if picture.exif:
        yield b"eXIf", picture.exif.removeprefix(exif.HEADER)
    if picture.xmp:
        yield b"iTXt", _XMP_KEY + bytes(4) + picture.xmp
    if picture.plays is not None:
        yield b"acTL", struct.pack(">II", len(picture.frames), picture.plays)


def _frame_control(frame: Frame, number: int) -> bytes:
    """A whole-canvas frame that replaces the one before."""
    seconds = frame.delay_ms / 1000
    delay = Fraction(min(seconds, 65535)).limit_denominator(max(1, int(65535 / max(seconds, 1))))
    height, width = frame.strips.size
    return struct.pack(">III8xHH2x", number, width, height, delay.numerator, delay.denominator)
