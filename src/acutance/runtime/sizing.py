"""How large the result is, and which of a model's factors reach that."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real

from acutance.errors import AcutanceError
from acutance.imaging.strips import Size

DEFAULT_SCALE = 2
MAX_RESULT_PIXELS = 4_000_000_000


@dataclass(frozen=True)
class Target:
    """A scale, or a width, a height or both. One side alone keeps the proportions."""

    scale: float | None = None
    width: int | None = None
    height: int | None = None

    def __post_init__(self) -> None:
        scale = self.scale
        if scale is not None and not (isinstance(scale, Real) and 1 < scale < math.inf):
            raise AcutanceError(f"the scale must be a number above 1, not {scale!r}")
        for name, side in (("width", self.width), ("height", self.height)):
            if side is None:
                continue
            if scale is not None:
                raise AcutanceError(f"give a scale or a {name}, not both")
            if not isinstance(side, Integral) or side < 1:
                raise AcutanceError(f"the {name} must be a whole number of pixels, not {side!r}")

    @property
    def label(self) -> str:
        """For file names: x2, w1920, h1080 or 1920x1080."""
        if self.width and self.height:
            return f"{self.width}x{self.height}"
        if self.width or self.height:
            return f"w{self.width}" if self.width else f"h{self.height}"
        return f"x{self.scale or DEFAULT_SCALE:g}"

    def size(self, source: Size) -> Size:
        factor = self.scale or DEFAULT_SCALE
        if self.width:
            factor = self.width / source.width
        elif self.height:
            factor = self.height / source.height
        height, width = (int(min(side * factor + 0.5, 2**62)) for side in source)
        size = Size(int(self.height or height), int(self.width or width))
        smaller = size.height < source.height or size.width < source.width
        if smaller or (size == source and self.scale is None):
            raise AcutanceError(
                f"{size.width}×{size.height} is no enlargement of {source.width}×{source.height}"
            )
        return size


def check_result(sizes: Iterable[Size], limit: int = MAX_RESULT_PIXELS) -> None:
    if (pixels := sum(map(math.prod, sizes))) > limit:
        raise AcutanceError(
            f"the result would have {pixels:,} pixels, above the limit of {limit:,}"
        )


def cascade(source: Size, target: Size, factors: tuple[int, ...]) -> tuple[int, ...]:
    """The fewest passes with the smallest product that covers `target`.

    Small factors go first, where the picture is still cheap to process.
    """
    needed = max(-(-new // old) for old, new in zip(source, target, strict=True))
    plans: dict[int, tuple[int, ...]] = {1: ()}
    while (product := min(plans)) < needed:
        shorter = plans.pop(product)
        for factor in factors:
            plan = tuple(sorted((*shorter, factor)))
            plans[product * factor] = min(plans.get(product * factor, plan), plan, key=len)
    return plans[product]
