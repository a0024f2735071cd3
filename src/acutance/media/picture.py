"""What a picture file holds, in terms that all formats share."""

from dataclasses import dataclass, field

from acutance.errors import AcutanceError
from acutance.imaging.strips import Strips
from acutance.media.formats import Format

Dpi = tuple[float, float]
"""Across, then down."""


@dataclass
class Frame:
    """One page or animation frame: grey or RGB, perhaps with straight alpha."""

    strips: Strips
    icc: bytes | None = None
    dpi: Dpi | None = None
    delay_ms: float = 0
    orientation: int = 1
    """The EXIF orientation that is still to be applied."""


@dataclass
class Picture:
    """A file's frames and tags. Pixels are decoded as the frames are read, in order."""

    format: Format
    frames: list[Frame]
    lossless: bool = True
    plays: int | None = None
    """How often an animation plays, 0 being for ever; None for a still or a set of pages."""
    bits: int | None = None
    """The true depth of 16-bit samples that were widened from fewer bits."""
    exif: bytes | None = None
    xmp: bytes | None = None
    cicp: tuple[int, int] | None = None
    """H.273 colour primaries and transfer function, where they are not sRGB's."""
    png_chunks: list[tuple[bytes, bytes]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know about the conversion."""


@dataclass(frozen=True)
class Limits:
    """What a file may declare before it is refused unread."""

    max_pixels: int = 500_000_000
    """All frames together."""
    max_frames: int = 10_000

    def check(self, frames: int, pixels: int = 0) -> None:
        if frames > self.max_frames:
            raise AcutanceError(
                f"it has more than {self.max_frames:,} frames: raise the limit with --max-frames"
            )
        if pixels > self.max_pixels:
            raise AcutanceError(
                f"it declares {pixels:,} pixels, above the limit of {self.max_pixels:,}: "
                "raise it with --max-pixels"
            )


DEFAULT_LIMITS = Limits()
