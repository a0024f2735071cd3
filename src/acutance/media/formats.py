"""The picture formats: how to recognise each, and what it can hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from acutance.errors import AcutanceError

_NO_LIMIT = 10_000_000  # libvips's own


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A regular expression for the file's first bytes."""
    max_side: int = _NO_LIMIT
    max_pixels: int = _NO_LIMIT**2
    bits: int = 8
    alpha: bool = True
    animation: bool = False
    pages: bool = False
    profile: bool = True
    """Whether it is written with an ICC profile. If not, colours are converted to sRGB."""


JPEG = Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff", 65500, alpha=False)
PNG = Format("PNG", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", bits=16, animation=True)
TIFF = Format("TIFF", (".tif", ".tiff"), rb"II[*+]\x00|MM\x00[*+]", bits=64, pages=True)
WEBP = Format("WebP", (".webp",), rb"RIFF....WEBP", 16383, animation=True)
AVIF = Format("AVIF", (".avif",), rb"....ftyp(....){0,8}avi[fs]", 16384, bits=12, animation=True)
HEIC = Format(
    "HEIC", (".heic", ".heif"), rb"....ftyp(he[ivx][cmsx]|m[is]f1)", 16384, bits=12, pages=True
)
GIF = Format("GIF", (".gif",), rb"GIF8[79]a", 65535, animation=True, profile=False)
BMP = Format("BMP", (".bmp", ".dib"), rb"BM.{13}\x00\x00\x00", max_pixels=2**29, profile=False)

FORMATS = (JPEG, PNG, TIFF, WEBP, AVIF, HEIC, GIF, BMP)
FORMAT_NAMES = ", ".join(format.name for format in FORMATS)

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
_VIDEO_SIGNATURE = rb"....(ftyp|moov|mdat|wide|free)|\x1a\x45\xdf\xa3|RIFF....AVI "

# These are TIFF files whose readable picture is only a preview.
_CAMERA_RAW = {".arw", ".cr2", ".dng", ".nef", ".nrw", ".pef", ".srw"}


def format_named(name: str) -> Format | None:
    """The format for a name or an extension, in any case, with or without the dot."""
    suffix = "." + name.lower().removeprefix(".")
    return next((format for format in FORMATS if suffix in format.suffixes), None)


def require_format(name: str) -> Format:
    if format := format_named(name):
        return format
    raise AcutanceError(f"cannot write the format {name!r}: choose from {FORMAT_NAMES}")


def sniff(path: Path) -> Format | None:
    """A file's format by its content, whatever its extension says."""
    if path.suffix.lower() in _CAMERA_RAW:
        return None
    head = _head(path)
    return next((format for format in FORMATS if re.match(format.signature, head, re.S)), None)


def is_video(path: Path) -> bool:
    return sniff(path) is None and bool(re.match(_VIDEO_SIGNATURE, _head(path), re.S))


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)
