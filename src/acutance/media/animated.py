"""What GIF, WebP and AVIF share in libvips: frames stacked in one tall image."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyvips
from PIL import Image

from acutance.media import exif, vips
from acutance.media.formats import Format
from acutance.media.picture import Frame, Limits, Picture


def read_stacked(loader: str, path: Path, format: Format, limits: Limits) -> Picture:
    image = vips.load(loader, path)
    count = vips.field(image, "n-pages") or 1
    limits.check(count, count * image.width * image.height)
    picture = from_image(vips.load(loader, path, n=-1) if count > 1 else image, format)
    if count > 1:
        picture.plays = image.get("loop")
        for frame, delay in zip(picture.frames, image.get("delay"), strict=True):
            frame.delay_ms = delay
    return picture


def from_image(image: vips.VipsImage, format: Format) -> Picture:
    tags, icc = vips.field(image, "exif-data"), vips.field(image, "icc-profile-data")
    dpi, orientation = exif.resolution(tags), exif.orientation(tags)
    frames = [Frame(page, icc, dpi, orientation=orientation) for page in vips.page_strips(image)]
    return Picture(format, frames, exif=tags, xmp=vips.field(image, "xmp-data"))


@contextmanager
def to_image(picture: Picture, beside: Path) -> Iterator[tuple[vips.VipsImage, int]]:
    """The tall image with its tags, and the `keep` flags that make a saver write just those."""
    first, value = picture.frames[0], pyvips.GValue
    with vips.stacked([frame.strips for frame in picture.frames], beside, first.icc) as image:
        keep = pyvips.ForeignKeep.ICC | pyvips.ForeignKeep.XMP
        if picture.exif:
            keep |= pyvips.ForeignKeep.EXIF
            across, down = first.dpi or (72, 72)
            image = image.copy(xres=across / 25.4, yres=down / 25.4)
            _attach_exif(image, picture.exif)
        if picture.xmp:
            image.set_type(value.blob_type, "xmp-data", picture.xmp)
        if picture.plays is not None:
            delays = [round(frame.delay_ms) for frame in picture.frames]
            image.set_type(value.array_int_type, "delay", delays)
            image.set_type(value.gint_type, "loop", picture.plays)
        yield image, keep


def _attach_exif(image: vips.VipsImage, tags: bytes) -> None:
    """libvips deletes tags that have no field of their own, and only its loaders make those."""
    carrier = io.BytesIO()
    Image.new("L", (1, 1)).save(carrier, "PNG", exif=tags)
    parsed = pyvips.Image.pngload_buffer(carrier.getvalue())
    for name in parsed.get_fields():
        if name.startswith("exif-"):
            image.set_type(parsed.get_typeof(name), name, parsed.get(name))
