"""The viewer's seek time in a chest recording: python -m benchmarks.viewer_seek [MINUTES]."""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import expect, sync_playwright

from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.rigs import PRESETS
from testing.device_files import encode_goe
from testing.processes import GatewayProcess

FRAME_RATE, BREATH_FRAMES, SEEK_COUNT = 13, 52, 50
TIMEOUT_MS = 900_000
FAILURE = "[data-state=rejected], #analysis-status.warning"
# A task that is queued in an animation frame runs after that frame's paint.
SEEK_SCRIPT = """(frameIndex) => new Promise((resolve) => {
  const slider = document.querySelector("#timeline input"), startMs = performance.now();
  const onSeeked = () => setTimeout(() => resolve(performance.now() - startMs));
  addEventListener("seeked", onSeeked, { once: true });
  Object.assign(slider, { value: frameIndex }).dispatchEvent(new Event("input"));
})"""


def write_recording(path, minutes):
    """Return the frame count."""
    frames = breathing_chest(round(60 * minutes * FRAME_RATE / BREATH_FRAMES), BREATH_FRAMES)
    goe_order = PRESETS["goe-mf2"].find_readings_in(PRESETS["eidors"])
    path.write_bytes(encode_goe(np.abs(frames[:, goe_order])))
    return len(frames)


def open_recording(page, path):
    """Open `path`, and print how long its first image, its analysis and its report take."""
    expect(page.locator("#hints")).to_be_visible(timeout=TIMEOUT_MS)
    with page.expect_file_chooser() as chooser:
        page.click("#open")
    start = time.monotonic()
    chooser.value.set_files([path, path.with_suffix(".prl")])
    stages = {"image": "#median canvas", "analysis": "#downloads", "report": "[value$=pdf]:enabled"}
    for name, selector in stages.items():
        page.wait_for_selector(f":is({selector}, {FAILURE}):visible", timeout=TIMEOUT_MS)
        assert not page.locator(FAILURE).count(), page.inner_text("body")
        print(f"{name} after {time.monotonic() - start:.1f} s", flush=True)
        if name == "image":
            page.click("#pause")
    print(page.inner_text("#analysis-status"))


def measure_seek(page, frame_index):
    """Return the ms from moving the slider to the painted images and figures."""
    milliseconds = page.evaluate(SEEK_SCRIPT, frame_index)
    assert page.inner_text("#seq") == str(frame_index)
    page.wait_for_timeout(300)
    return milliseconds


def main(minutes=60):
    with TemporaryDirectory() as directory, GatewayProcess() as gateway, sync_playwright() as api:
        frame_count = write_recording(path := Path(directory) / "chest.get", minutes)
        path.with_suffix(".prl").write_text(f"Framerate = {FRAME_RATE}")
        browser = api.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(gateway.url)
        open_recording(page, path)
        indices = np.random.default_rng(0).integers(frame_count, size=SEEK_COUNT).tolist()
        milliseconds = [measure_seek(page, index) for index in indices]
    median, p95, maximum = np.percentile(milliseconds, [50, 95, 100])
    print(f"seek in {frame_count} frames: p50 {median:.0f}, p95 {p95:.0f}, max {maximum:.0f} ms")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
