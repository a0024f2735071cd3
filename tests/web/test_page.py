import io
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import files_in, gap, load, photo, save, wait_until

from acutance import upscale_file

CHROMIUM = os.environ.get("ACUTANCE_CHROMIUM") or shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="install chromium, or set ACUTANCE_CHROMIUM")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    page, faults = browser.new_page(viewport={"width": 1000, "height": 640}), []
    page.on("pageerror", faults.append)
    page.on("request", lambda sent: sent.url.startswith(server[0]) or faults.append(sent.url))
    page.goto(server[0])
    yield page
    page.goto("about:blank")
    wait_until(lambda: not files_in(server[1]), 20)  # leaving the page deletes its pictures
    page.close()
    assert faults == []


def canvas_of(page):
    expect(page.locator("canvas")).to_have_attribute("aria-busy", "false")
    return load(io.BytesIO(page.locator("canvas").screenshot()), "RGB")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_upload_slide_and_download(page):
    path = save("<img src=x>.tif", photo(300, 400))
    page.set_input_files("#files", path)
    expect(page.locator(".name")).to_have_text(path.name)
    halves = canvas_of(page)
    slider = page.get_by_role("slider").bounding_box()
    middle = slider["x"] + slider["width"] / 2, slider["y"] + slider["height"] / 2
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(60, middle[1])
    page.mouse.up()
    moved = canvas_of(page)
    assert gap(halves[60:200, 100:300], moved[60:200, 100:300]) > 3
    assert gap(halves[60:200, 400:600], moved[60:200, 400:600]) == 0
    page.get_by_role("button", name="Enlarge").click()
    assert downloaded(page, "Download <img")[1] == upscale_file(path).output.read_bytes()


def test_the_keyboard_zooms_pans_and_slides(page):
    page.set_input_files("#files", save("a.png", photo(400, 500)))
    before = canvas_of(page)
    page.locator("canvas").press("ArrowRight")
    assert gap(canvas_of(page)[60:200, 400:500], before[60:200, 460:560]) <= 1
    page.keyboard.press("+")
    expect(page.locator("#zoom-level")).to_have_text("150%")
    page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(page.get_by_role("slider")).to_have_value("100")


@pytest.mark.parametrize("overlay", ["coherence", "detail"])
def test_overlays(page, overlay):
    page.set_input_files("#files", save("a.png", photo(300, 400)))
    plain = canvas_of(page)
    page.select_option("#overlay", overlay)
    assert gap(canvas_of(page)[60:200, 400:600], plain[60:200, 400:600]) > 50


def test_a_bad_file_is_explained_and_the_rest_come_as_a_zip(page, pixels):
    Path("bad.png").write_text("no")
    page.set_input_files(
        "#files", [save("x/a.png", pixels), "bad.png", save("y/a.png", pixels + 1)]
    )
    expect(page.locator(".failed")).to_contain_text("Not a picture")
    page.select_option("#size", "width")
    page.fill("#amount", "140")
    page.get_by_role("button", name="Enlarge 2 pictures").click()
    archive = zipfile.ZipFile(io.BytesIO(downloaded(page, "Download zip")[1]))
    assert archive.namelist() == ["a_w140.png", "a_w140 (2).png"]
    assert archive.read("a_w140 (2).png") == upscale_file("y/a.png", width=140).output.read_bytes()


def test_cancel(page):
    page.set_input_files("#files", save("a.jpg", photo(2500, 3000), quality=40))
    page.select_option("#model", "dln")
    page.get_by_role("button", name="Enlarge").click()
    expect(page.locator(".state")).to_have_text("Enlarging…")
    with page.expect_response(lambda answer: answer.request.method == "DELETE") as answer:
        page.get_by_role("button", name="Cancel").click()
    assert page.request.get(answer.value.url).json() == {"state": "cancelled"}
    expect(page.locator(".state")).to_have_text("Cancelled")
