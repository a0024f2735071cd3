"""How small pictures come about: g = compress(sharpen(S·H·f) + n)."""

import io
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np
from PIL import Image

from acutance.errors import AcutanceError
from acutance.imaging.pillow import to_image
from acutance.imaging.pixels import Pixels, from_unit, to_unit
from acutance.imaging.resize import Kernel, gaussian_blur, resize

Codec = Literal["jpeg", "webp", "h264", "gif"]

_GAMMA = 2.2


class Degradation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One way of shrinking a picture. The defaults are the benchmarks' clean bicubic."""

    kernel: Kernel = "bicubic"
    antialias: bool = True
    linear_light: bool = False
    """Blur and shrink light itself, as a lens and a sensor do, and not its gamma-coded values."""
    blur: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0
    """σ of a Gaussian before shrinking, in pixels of the small picture."""
    sharpen: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0
    """Amount of an unsharp mask after shrinking, as phones apply."""
    sharpen_radius: Annotated[float, msgspec.Meta(ge=0.1, le=10)] = 1
    """σ of that mask, in pixels of the small picture."""
    noise: Annotated[float, msgspec.Meta(ge=0, le=255)] = 0
    """σ of Gaussian noise on each channel, in 8-bit levels."""
    codec: Codec | None = None
    quality: Annotated[int, msgspec.Meta(ge=1, le=100)] = 75

    def apply(self, pixels: Pixels, scale: int, rng: np.random.Generator) -> Pixels:
        """Shrink a (height, width, 1 or 3) picture whose sides are multiples of `scale`."""
        dtype = pixels.dtype
        if self.linear_light:
            pixels = _raised(to_unit(pixels), _GAMMA)
        if self.blur:
            pixels = gaussian_blur(to_unit(pixels), self.blur * scale)
        height, width = pixels.shape[0] // scale, pixels.shape[1] // scale
        small = to_unit(resize(pixels, height, width, self.kernel, self.antialias))
        if self.linear_light:
            small = _raised(small, 1 / _GAMMA)
        if self.sharpen:
            small += self.sharpen * (small - gaussian_blur(small, self.sharpen_radius))
        if self.noise:
            small += rng.standard_normal(small.shape, np.float32) * (self.noise / 255)
        if self.codec:
            small = to_unit(_compress(from_unit(small, np.uint8), self.codec, self.quality))
        return from_unit(small, dtype)


PRESETS = {
    "bicubic": Degradation(),
    "lanczos": Degradation(kernel="lanczos"),
    "box": Degradation(kernel="box"),
    "aliased": Degradation(antialias=False),
    "blur": Degradation(blur=0.5),
    "jpeg75": Degradation(codec="jpeg", quality=75),
    "jpeg40": Degradation(codec="jpeg", quality=40),
    "noise": Degradation(noise=5),
}

MIXED = "mixed"
"""The name of a wide random mix, drawn anew for every picture."""


def parse(setting: str | Degradation) -> Degradation | None:
    """A preset's name, or fields such as "blur=0.6,noise=3,jpeg=70". None stands for the mix."""
    if isinstance(setting, Degradation):
        return setting
    if setting in (*PRESETS, MIXED):
        return PRESETS.get(setting)
    fields: dict[str, str] = {}
    for name, _, value in (item.strip().partition("=") for item in setting.split(",")):
        fields |= {"codec": name, "quality": value} if name in get_args(Codec) else {name: value}
    try:
        return msgspec.convert(fields, Degradation, strict=False)
    except msgspec.ValidationError as error:
        cause = f" ({error})" if "=" in setting else ""
        raise AcutanceError(
            f"unknown degradation {setting!r}{cause}: choose from {', '.join([*PRESETS, MIXED])}, "
            "or give settings such as blur=0.6,noise=3,jpeg=70"
        ) from error


def choose(setting: str | Degradation, rng: np.random.Generator) -> Degradation:
    """The degradation that a setting stands for, or one draw from the mix."""
    return parse(setting) or _draw_from_mix(rng)


def _draw_from_mix(rng: np.random.Generator) -> Degradation:
    def sometimes(chance: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < chance else 0

    kernels: list[Kernel] = ["bicubic", "lanczos", "box", "bilinear"]
    codecs: list[Codec | None] = [None, "jpeg", "webp", "h264", "gif"]
    aliased = rng.random() < 0.2
    # An aliased box takes a pixel off the centre, and programs differ on which one.
    kernel_shares = [0.7, 0.15, 0, 0.15] if aliased else [0.5, 0.2, 0.2, 0.1]
    return Degradation(
        kernel=kernels[rng.choice(4, p=kernel_shares)],
        antialias=not aliased,
        linear_light=rng.random() < 0.04,
        blur=sometimes(0.15, 0.1, 0.6),
        sharpen=sometimes(0.04, 0.3, 1.4),
        sharpen_radius=rng.uniform(0.8, 1.5),
        noise=sometimes(0.2, 0.5, 8),
        codec=codecs[rng.choice(5, p=[0.55, 0.33, 0.05, 0.055, 0.015])],
        quality=int(rng.integers(28, 96)),
    )


def _raised(values: Pixels, power: float) -> Pixels:
    """Floats, and a kernel's overshoot, can be negative."""
    raised: Pixels = np.copysign(np.abs(values) ** power, values)
    return raised


def _compress(pixels: Pixels, codec: Codec, quality: int) -> Pixels:
    image = to_image(pixels)
    if codec == "h264":
        decoded = _through_h264(image, quality)
    elif codec == "gif":
        decoded = _dithered(image.convert("RGB"), colours=round(2 * 128 ** (quality / 100)))
    else:
        encoded = io.BytesIO()
        image.save(encoded, codec, quality=quality, method=1)
        decoded = Image.open(encoded)
    return np.asarray(decoded.convert(image.mode)).reshape(pixels.shape)


def _dithered(image: Image.Image, colours: int) -> Image.Image:
    """Pillow dithers only to a palette that it is given."""
    return image.quantize(palette=image.quantize(colours, Image.Quantize.FASTOCTREE))


def _through_h264(image: Image.Image, quality: int) -> Image.Image:
    import av  # only training draws this codec, and only its extra installs PyAV

    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = image.width, image.height, "yuv444p"
    encoder.thread_count = 1
    encoder.options = {"qp": str(round(46 - 0.28 * quality)), "preset": "veryfast"}
    frame = av.VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), "rgb24")
    decoder = av.CodecContext.create("h264", "r")
    packets = [*encoder.encode(frame), *encoder.encode(None), None]
    (decoded,) = (frame for packet in packets for frame in decoder.decode(packet))
    return Image.fromarray(decoded.to_ndarray(format="rgb24"))
