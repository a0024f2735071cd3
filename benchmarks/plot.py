"""The README's plot of quality against time."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

PEERS = {"small": ("ETDS-T", 31.61), "medium": ("ETDS-M", 31.85), "large": ("PlainUSR-M", 32.06)}
"""By stand-in: the peer, and what its authors' released weights score on BSD100 ×2."""

_PATH = Path(__file__).parents[1] / "docs/images/quality-time.png"
_TICKS = (10, 20, 50, 100, 200, 500, 1000, 2000)


def quality_against_time(ours, stand_ins):
    """`ours` holds (ms, PSNR) by model, and `stand_ins` (tuned ms, eager ms) by stand-in."""
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()

    def draw(points, style, label, above=False, **look):
        axes.plot(*zip(*sorted(points.values()), strict=True), style, label=label, **look)
        for name, point in points.items():
            offset, side = ((-4, 6), "right") if above else ((6, -11), "left")
            axes.annotate(
                name, point, offset, textcoords="offset points", ha=side, size=8, c=look["color"]
            )

    for family, colour, use in (
        ("clean", "C0", "for clean input"),
        ("photo", "C1", "for any input"),
    ):
        points = {model: point for model, point in ours.items() if model.startswith(family)}
        draw(points, "o-", f"Acutance, {use}: measured", above=True, color=colour)
    for index, (runtime, fill) in enumerate(
        (("tuned on OpenVINO", "0.4"), ("eager torch", "white"))
    ):
        points = {name: (stand_ins[size][index], score) for size, (name, score) in PEERS.items()}
        draw(
            points,
            "s:",
            f"Peers: their weights' scores, at a stand-in's time, {runtime}",
            color="0.4",
            mfc=fill,
        )
    axes.set(xscale="log", xlabel="ms to double 960×540 on two cores", ylabel="BSD100 ×2, dB")
    axes.set_xticks(_TICKS, map(str, _TICKS))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.16, 0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(_PATH, dpi=100, metadata={"Software": None})
