"""Simulated frames, and helpers that inspect what the page rendered."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from eitflow.eit.phantoms import ellipse_readings
from testing.processes import ROOT, wait_until

TIMEOUT_SECONDS = 180  # An analysis has low priority, so it is slow on a busy machine.
API_KEY = "viewer-key/+="
PAIL_RECIPE_PATH = ROOT / "examples/pail.toml"
MARKUP = "<img src=x><b>bold<b>"
# (x, y), with y upward: no reflection or quarter rotation maps one to the other.
POSITIONS = [(0.5, 0.3), (-0.2, -0.55)]
OUTSIDE_BODY = (5, 5)
# Green is high at the top of viridis and cividis, and low at their bottom.
BRIGHTNESS_THRESHOLD = 200
IS_BRIGHT_SCRIPT = f"""([canvas, x, y]) => {{
  canvas = document.querySelector(canvas);
  const pixel = [(1 + x) / 2 * canvas?.width, (1 - y) / 2 * canvas?.height];
  return canvas?.getContext("2d").getImageData(...pixel, 1, 1).data[1] > {BRIGHTNESS_THRESHOLD};
}}"""
# Keeps the strings that each canvas has drawn since it was cleared, as its `texts`.
RECORD_TEXT_SCRIPT = """{
  const prototype = CanvasRenderingContext2D.prototype, { fillText, clearRect } = prototype;
  prototype.fillText = function (text, ...rest) {
    (this.canvas.texts ??= []).push(text);
    if (!this.canvas.isConnected) window.savedCanvas = this.canvas;
    fillText.call(this, text, ...rest);
  };
  prototype.clearRect = function (...rectangle) {
    this.canvas.texts = [];
    clearRect.apply(this, rectangle);
  };
}"""
DATA_TRANSFER_SCRIPT = """(files) => {
  const transfer = new DataTransfer();
  for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
  return transfer;
}"""


def drop_files(page, files):
    page.dispatch_event(
        "body", "drop", {"dataTransfer": page.evaluate_handle(DATA_TRANSFER_SCRIPT, files)}
    )


def format_csv(*frames):
    return "\n".join(",".join(map(str, voltages)) for voltages in frames)


def click_button(page, name):
    page.get_by_role("button", name=name).click()


def choose_files(page, button_name, files):
    with page.expect_file_chooser() as chooser:
        click_button(page, button_name)
    chooser.value.set_files(files)


def download_file(page, button_name):
    with page.expect_download() as download:
        click_button(page, button_name)
    return download.value.path()


def save_image(page):
    """Return the download, and its text. Below the caption, that text has no spaces."""
    with page.expect_download() as download:
        click_button(page, "Save image")
    return download.value, page.evaluate("savedCanvas.texts.join('')")


def seek_frame(page, index):
    page.get_by_label("Playback position").fill(str(index))
    expect(page.locator("#seq")).to_have_text(str(index))


def locate_figure(page, name):
    return page.locator("#breath .chart-row", has_text=name).locator("b")


def simulate_disk(x, y, radius=0.3, contrast=2):
    return ellipse_readings(np.array([[[x, y, radius, radius]]]), contrast)[0]


def wait_for_disk(page, position, panel_selector="#probability"):
    """Wait until the panel is bright at `position`, and at no other of POSITIONS."""

    def find_bright_positions():
        return [
            candidate
            for candidate in POSITIONS
            if page.evaluate(IS_BRIGHT_SCRIPT, [f"{panel_selector} canvas", *candidate])
        ]

    wait_until(
        lambda: (
            find_bright_positions()
            == [candidate for candidate in POSITIONS if candidate == position]
        )
    )


def compute_bright_centroid(locator):
    """Return the centroid of the screenshot's bright pixels, as (x, y) in body coordinates."""
    green = np.asarray(Image.open(io.BytesIO(locator.screenshot())))[..., 1]
    rows, columns = np.nonzero(green > BRIGHTNESS_THRESHOLD + 20)
    height, width = green.shape
    return np.array([columns.mean() - width / 2, height / 2 - rows.mean()]) / min(green.shape) * 2


def get_electrode_direction(page, electrode):
    """Return the unit vector from the body's center to the label of `electrode`, with y upward."""
    body, number = page.locator("#median canvas"), page.locator("#median text").nth(electrode - 1)
    boxes = body.bounding_box(), number.bounding_box()
    (x0, y0), (x, y) = ((b["x"] + b["width"] / 2, b["y"] + b["height"] / 2) for b in boxes)
    return np.array([x - x0, y0 - y]) / np.hypot(x - x0, y - y0)
