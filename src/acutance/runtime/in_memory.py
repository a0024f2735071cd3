"""Enlarging NumPy arrays and Pillow images."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from PIL import Image

from acutance.errors import AcutanceError
from acutance.imaging.pillow import plain_mode
from acutance.imaging.pixels import Pixels
from acutance.imaging.strips import Size
from acutance.runtime.catalog import DEFAULT_MODEL
from acutance.runtime.devices import CPU
from acutance.runtime.model import ModelChoice, load_model
from acutance.runtime.pipeline import Upscaler
from acutance.runtime.sizing import Target, check_result

Kind = TypeVar("Kind", Pixels, Image.Image)


def upscale(
    image: Kind,
    scale: float | None = None,
    model: ModelChoice = DEFAULT_MODEL,
    *,
    width: int | None = None,
    height: int | None = None,
    ensemble: bool = False,
    device: str = CPU,
) -> Kind:
    """Enlarge a picture, and return the same kind of object.

    Args:
        image: A Pillow image, or an array of uint8, uint16 or floats, shaped (height, width) or
            (height, width, channels). The channels are grey, grey and alpha, RGB or RGBA.
            Floats may have any range, and are not clipped.
        scale: Any number above 1. The default is 2.
        model: A model's name, its folder, or what `load_model` returned.
        width: The result's width, in place of `scale`. Alone, it keeps the proportions.
        height: Likewise.
        ensemble: Average the eight flips and turns, at eight times the cost.
        device: "cpu", "cuda", "mps", or "auto" for a GPU if torch finds one.

    Raises:
        AcutanceError: The picture, the size or the model cannot be used.
    """
    target = Target(scale, width, height)
    upscaler = Upscaler(load_model(model), ensemble, device=device)

    def enlarge(array: Pixels) -> Pixels:
        pixels = _checked(array)
        size: Size = target.size(Size(*pixels.shape[:2]))
        check_result([size])
        out = upscaler.fill(pixels, np.empty((*size, pixels.shape[2]), pixels.dtype))
        return out.reshape(*size, *array.shape[2:]).astype(array.dtype, copy=False)

    if isinstance(image, Image.Image):
        return _upscale_image(image, enlarge)
    if not isinstance(image, np.ndarray):
        raise AcutanceError(
            f"expected a NumPy array or a Pillow image, not {type(image).__name__}; "
            "for a path, use upscale_file"
        )
    return enlarge(np.asarray(image))


def _checked(array: Pixels) -> Pixels:
    dtype = array.dtype.newbyteorder("=")
    if dtype not in (np.uint8, np.uint16, np.float16, np.float32, np.float64):
        raise AcutanceError(f"cannot enlarge {dtype} samples: convert to uint8, uint16 or float32")
    if array.ndim not in (2, 3) or array.size == 0 or array.shape[2:] > (4,):
        raise AcutanceError(
            f"expected the shape (height, width) or (height, width, 1 to 4), not {array.shape}"
        )
    return np.atleast_3d(array).astype(dtype, copy=False)


def _upscale_image(image: Image.Image, enlarge: Callable[[Pixels], Pixels]) -> Image.Image:
    mode = image.mode
    if mode in ("CMYK", "LAB", "YCbCr"):  # these have no luma to share between their channels
        result = Image.merge(mode, [_upscale_image(band, enlarge) for band in image.split()])
    elif mode == "I":
        result = Image.fromarray(enlarge(np.asarray(image, np.float64)).round().astype(np.int32))
    elif mode == "F" or mode.startswith("I;16"):
        result = Image.fromarray(enlarge(np.asarray(image)))
    else:
        plain = plain_mode(image)
        pixels = np.asarray(image if mode == plain else image.convert(plain))
        result = Image.fromarray(enlarge(pixels))
        if mode in ("HSV", "La", "RGBa", "RGBX"):
            result = result.convert(mode)
    result.info = {key: image.info[key] for key in ("icc_profile", "exif") if key in image.info}
    if "dpi" in image.info:
        sides = zip(image.info["dpi"], result.size, image.size, strict=True)
        result.info["dpi"] = tuple(float(dpi) * new / old for dpi, new, old in sides)
    return result
