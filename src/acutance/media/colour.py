"""Conversions to sRGB, for colour spaces that cannot be enlarged or written as they are."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyvips

from acutance.imaging.alpha import has_alpha
from acutance.imaging.pixels import Pixels, from_unit, white_level
from acutance.imaging.strips import Strips
from acutance.media import vips
from acutance.media.picture import Frame


@cache
def _srgb_profile() -> bytes:
    return bytes(pyvips.Image.profile_load("srgb"))


def to_srgb(frame: Frame, cmyk: bool = False) -> Frame:
    """Convert through the frame's profile. Untagged CMYK takes libvips's press profile."""
    strips = frame.strips
    colours = 4 if cmyk else strips.channels - has_alpha(strips.channels)

    def convert(pixels: Pixels) -> Pixels:
        image = vips.from_pixels(pixels[..., :colours], "cmyk" if cmyk else None)
        if frame.icc:
            image.set_type(pyvips.GValue.blob_type, "icc-profile-data", frame.icc)
        depth = 8 * pixels.itemsize
        rgb = image.icc_transform("srgb", embedded=True, intent="perceptual", depth=depth).numpy()
        return np.dstack([rgb.reshape(*pixels.shape[:2], 3), pixels[..., colours:]])

    return _converted(frame, strips.mapped(convert, 3 + strips.channels - colours))


def lab_to_srgb(frame: Frame, signed: bool) -> Frame:
    """TIFF's two encodings of CIELAB: a and b are signed, or offset by half the range."""
    strips = frame.strips

    def convert(pixels: Pixels) -> Pixels:
        levels = 256 ** (pixels.itemsize - 1)
        chroma = pixels[..., 1:3].astype(np.float32) / levels
        chroma = (chroma + 128) % 256 - 128 if signed else chroma - 128
        lightness = pixels[..., :1] * np.float32(100 / white_level(pixels.dtype))
        lab = vips.from_pixels(np.dstack([lightness, chroma]), "lab")
        rgb = lab.icc_export(output_profile="srgb", depth=16).numpy() / 65535
        return np.dstack(
            [from_unit(rgb.reshape(*pixels.shape[:2], 3), pixels.dtype), pixels[..., 3:]]
        )

    return _converted(frame, strips.mapped(convert))


def _converted(frame: Frame, strips: Strips) -> Frame:
    return replace(frame, strips=strips, icc=_srgb_profile())
