"""JPEG, through libvips, which streams it."""

import shutil
import struct
from pathlib import Path

from acutance.atomic import scratch_beside
from acutance.media import exif, vips
from acutance.media.colour import to_srgb
from acutance.media.formats import JPEG
from acutance.media.picture import Frame, Limits, Picture

DEFAULT_QUALITY = 95
_XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
_SEGMENT_BYTES = 65533


def read(path: Path, limits: Limits) -> Picture:
    """The main picture. An MPO's other pictures are previews, depth or gain maps."""
    image = vips.load("jpegload", path)
    tags = vips.field(image, "exif-data")
    stated = vips.field(image, "resolution-unit")
    frame = Frame(
        vips.page_strips(image)[0],
        icc=vips.field(image, "icc-profile-data"),
        dpi=exif.valid_dpi(image.xres * 25.4, image.yres * 25.4) if stated else None,
        orientation=exif.orientation(tags),
    )
    if image.interpretation == "cmyk":
        frame = to_srgb(frame, cmyk=True)
    return Picture(JPEG, [frame], lossless=False, exif=tags, xmp=vips.field(image, "xmp-data"))


def write(picture: Picture, path: Path, quality: int | None) -> None:
    """libvips cannot write JFIF beside EXIF, nor EXIF as given, so those segments go in here."""
    (frame,) = picture.frames
    with scratch_beside(path) as bare:
        with vips.stacked([frame.strips], path, frame.icc) as image:
            options = {"Q": quality or DEFAULT_QUALITY, "subsample_mode": "off", "keep": "icc"}
            vips.save(image, "jpegsave", bare, **options)
        with bare.open("rb") as source, path.open("wb") as out:
            out.write(source.read(2) + _header_segments(picture))
            marker, length = struct.unpack(">HH", source.read(4))
            source.seek(4 + length if marker == 0xFFE0 else 2)
            shutil.copyfileobj(source, out)


def _header_segments(picture: Picture) -> bytes:
    dpi = picture.frames[0].dpi
    density = [min(max(round(value), 1), 65535) for value in dpi or (1, 1)]
    segments = [(0xFFE0, b"JFIF\0\1\2" + struct.pack(">BHHxx", bool(dpi), *density))]
    for name, content in (
        ("EXIF", picture.exif),
        ("XMP", picture.xmp and _XMP_HEADER + picture.xmp),
    ):
        if content and len(content) > _SEGMENT_BYTES:
            picture.notes.append(f"the {name} block is too large for JPEG and was left out")
        elif content:
            segments.append((0xFFE1, content))
    return b"".join(struct.pack(">HH", marker, len(data) + 2) + data for marker, data in segments)
