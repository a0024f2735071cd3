"""Between Pillow images and arrays."""

from PIL import Image

from acutance.imaging.pixels import Pixels


def plain_mode(image: Image.Image) -> str:
    """The 8-bit mode that holds an image's colours and transparency."""
    grey = image.mode in ("1", "L", "LA", "La")
    return ("L" if grey else "RGB") + "A" * image.has_transparency_data


def to_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
