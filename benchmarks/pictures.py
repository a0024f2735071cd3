"""The README's pictures: a crop before and after, and the page. It needs chromium."""

import shutil
import tempfile
from pathlib import Path

from measure import SAMPLE, serving
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import acutance
from acutance.evaluation.crops import side_by_side
from acutance.evaluation.protocol import make_pair
from acutance.imaging.resize import resize
from acutance.media.reading import read_opaque

IMAGES = Path(__file__).parents[1] / "docs/images"
EYE = slice(60, 188), slice(110, 238)


def before_and_after():
    low, high = make_pair(read_opaque(SAMPLE), 3)
    pictures = {
        "bicubic x3": resize(low, *high.shape[:2]),
        "Acutance x3": acutance.upscale(low, 3),
        "original": high,
    }
    crops = {caption: pixels[EYE] for caption, pixels in pictures.items()}
    side_by_side(crops).save(IMAGES / "before-after.png", optimize=True)


def the_page(address, small):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 620})
        page.goto(address)
        page.set_input_files("#files", small)
        page.select_option("#size", label="4× as large")
        page.click("#enlarge")
        page.get_by_role("link", name="Download").wait_for()
        page.click("#zoom-actual")
        page.mouse.move(0, 0)
        expect(page.locator("canvas")).to_have_attribute("aria-busy", "false")
        page.screenshot(path=IMAGES / "page.png")


if __name__ == "__main__":
    before_and_after()
    with tempfile.TemporaryDirectory() as scratch, serving() as (address, _):
        small = Path(scratch, SAMPLE.name)
        Image.fromarray(make_pair(read_opaque(SAMPLE), 2)[0]).save(small)
        the_page(address, small)
