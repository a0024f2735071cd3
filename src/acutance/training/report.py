"""The report at the end of learning: scores, the curve and crops, in one HTML file."""

import base64
import io
from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from acutance.atomic import write_atomically
from acutance.evaluation import protocol
from acutance.evaluation.crops import side_by_side
from acutance.runtime.in_memory import upscale
from acutance.runtime.model import Model
from acutance.training.examples import Examples
from acutance.training.loop import Point
from acutance.training.run import Trained
from acutance.training.validation import PERFECT

REPORT_FILE = "report.html"

_METHODS = ("bicubic", "starting model", "new model")
_SCORED_SIDE = 512
_CROPS = 4
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: .25rem 1rem; text-align: right; border-bottom: 1px solid #8884 }
td:first-child, th:first-child { padding-left: 0; text-align: left }
img { display: block; max-width: 100%; margin: 1rem 0 }
"""


class Comparison(NamedTuple):
    rows: list[tuple[str, list[protocol.Score]]]
    """For each held-back picture, its name and a score for each of the methods."""
    crops: list[Image.Image]

    def mean_psnr(self) -> list[float]:
        columns = zip(*(scores for _, scores in self.rows), strict=True)
        return [fmean(min(score.psnr, PERFECT) for score in column) for column in columns]


def compare(held_back: Examples, scale: int, start: Model, new: Model) -> Comparison:
    """Score both models as users run them: through `upscale`, quantised where they are."""
    methods = protocol.bicubic, partial(upscale, model=start), partial(upscale, model=new)
    comparison = Comparison([], [])
    for index, source in enumerate(held_back.sources):
        low, high = held_back.draw(source, scale, _SCORED_SIDE, np.random.default_rng(index))
        scores, results = zip(*(protocol.score(each, low, high) for each in methods), strict=True)
        page = f", page {source.page + 1}" if source.page else ""
        comparison.rows.append((source.high.name + page, list(scores)))
        if index < _CROPS:
            pictures = dict(zip(_METHODS, results, strict=True), original=high)
            comparison.crops.append(side_by_side(pictures))
    return comparison


def write_report(
    path: Path, trained: Trained, comparison: Comparison, improved: bool, unusable: Sequence[str]
) -> None:
    card, (bicubic, before, after) = trained.card, comparison.mean_psnr()
    verdict = "The new model is better" if improved else "The new model is no better"
    rows = [
        _row(name, [f"{score.psnr:.2f} / {score.ssim:.4f}" for score in scores])
        for name, scores in comparison.rows
    ]
    passed_over = "".join(f"<li>{escape(message)}" for message in unusable)
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(card.name)}: training report</title><style>{_STYLE}</style>
<h1>{escape(card.name)}</h1>
<p><strong>{verdict}:</strong> {after - before:+.2f} dB against the starting model and
{after - bicubic:+.2f} dB against bicubic, at ×{card.scales[0]}.
{escape(card.description)}, in {card.training.steps:,} steps ({card.training.minutes:g} minutes).
<h2>Held-back pictures</h2>
<p>Luma PSNR in dB / SSIM. These pictures were not trained on, but they chose the best weights.
<table>{_row("picture", _METHODS, "th")}{"".join(rows)}
{_row("mean PSNR", [f"{mean:.2f}" for mean in (bicubic, before, after)], "th")}</table>
<h2>Curve</h2>{_embedded(_curve(trained.progress.curve), "Gain over bicubic while training")}
<h2>Crops</h2>{"".join(_embedded(_png(crop), "Crops side by side") for crop in comparison.crops)}
{f"<h2>Passed over</h2><ul>{passed_over}</ul>" if unusable else ""}
</html>
"""
    write_atomically(path, page.encode(errors="replace"))


def _row(name: str, cells: Sequence[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in (name, *cells))


def _curve(points: Sequence[Point]) -> bytes:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="minutes", ylabel="dB above bicubic")
    axes.plot([point.seconds / 60 for point in points], [point.gain for point in points], ".-")
    axes.grid(alpha=0.3)
    figure.savefig(encoded := io.BytesIO(), format="png")
    return encoded.getvalue()


def _png(image: Image.Image) -> bytes:
    image.save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def _embedded(png: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
