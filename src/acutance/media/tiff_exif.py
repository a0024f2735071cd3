"""EXIF in TIFF files, whose sub-directories tifffile will not write."""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import tifffile
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from acutance.media import exif

_TEXT_TAGS = (Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright)
_DIRECTORIES = (IFD.Exif, IFD.GPSInfo)
# Descriptions in these forms state the old size, and would make readers misjudge the new file.
_SIZED_DESCRIPTIONS = ("{", "<?xml", "Aperio", "shape=")


def read(path: Path) -> bytes | None:
    """The descriptive fields of the first page, as an EXIF block."""
    source, kept = Image.Exif(), Image.Exif()
    with path.open("rb") as file, suppress(Exception):  # broken tags must not stop a good picture
        source.load_from_fp(file)
        kept.update({tag: source[tag] for tag in _TEXT_TAGS if tag in source})
        kept.update({tag: source.get_ifd(tag) for tag in _DIRECTORIES if tag in source})
        description = source.get(Base.ImageDescription, "")
        if description and not description.startswith(_SIZED_DESCRIPTIONS):
            kept[Base.ImageDescription] = description
        return kept.tobytes() if kept else None
    return None


def first_page_tags(data: bytes | None) -> list[tuple[Any, ...]]:
    """tifffile's `extratags`: the text, and a placeholder one code below each sub-directory's."""
    tags = exif.parse(data)
    texts = [tag for tag in (*_TEXT_TAGS, Base.ImageDescription) if isinstance(tags.get(tag), str)]
    return [
        *((tag, "s", 0, tags[tag].encode("latin-1", "replace"), True) for tag in texts),
        *((tag - 1, "I", 1, 0, True) for tag in _DIRECTORIES if tag in tags),
    ]


def append_directories(path: Path, data: bytes | None) -> None:
    """Add the sub-directories to a little-endian TIFF, and point the placeholders at them."""
    tags = exif.parse(data)
    with tifffile.TiffFile(path) as written:
        header = b"II+\0\x08\0\0\0" if written.is_bigtiff else b"II*\0"
        pointer = "Q" if written.is_bigtiff else "I"
        entries = {
            tag: written.pages.first.tags[tag - 1].offset for tag in _DIRECTORIES if tag in tags
        }
    with path.open("rb+") as file:
        for tag, entry in entries.items():
            directory = ImageFileDirectory_v2(header + struct.pack(pointer, 0), group=tag)
            directory.update({k: v for k, v in tags.get_ifd(tag).items() if k != IFD.Interop})
            offset = file.seek(file.seek(0, os.SEEK_END) % 2, os.SEEK_END)
            file.write(directory.tobytes(offset))
            file.seek(entry)
            kind = tifffile.DATATYPE.LONG8 if pointer == "Q" else tifffile.DATATYPE.LONG
            file.write(struct.pack(f"<HH2{pointer}", tag, kind, 1, offset))
