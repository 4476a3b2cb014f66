"""A live chest's figures and waveforms belong to the displayed frame."""

import re

import numpy as np
from playwright.sync_api import expect

from eitflow.eit.breathing.phantom import add_relative_noise, breathing_chest
from tests.viewer.page_helpers import click_button, locate_figure

CHEST_OPTIONS = {"rig": "eidors", "samples": 50, "grid": 16}


def read_ticks(canvas):
    """Return the y axis's labels, as numbers."""
    texts = canvas.evaluate("(canvas) => canvas.texts")
    return [float(text.replace("−", "-")) for text in texts if not text.endswith("s")]


def test_apnea_replaces_the_rate_and_noise_does_not_fill_the_waveforms(page, client):
    frames = breathing_chest(3, period=10)
    with client.stream("chest", "lungs16", **CHEST_OPTIONS) as stream:
        for index, voltages in enumerate(frames):
            stream.send(voltages, time=index * 0.4)
        expect(locate_figure(page, "per minute")).to_have_text(re.compile(r"1[45]\.\d"))
        expect(page.locator("#breath-age")).to_have_text(re.compile(r"\d s before this frame"))
        canvases = page.locator("#regions canvas").all()
        assert all(len(set(read_ticks(canvas))) == 2 for canvas in canvases)
        tidal_change = float(locate_figure(page, "Tidal change").inner_text().replace("−", "-"))
        pause = add_relative_noise(np.tile(frames[0], (45, 1)), np.random.default_rng(0))
        for index, voltages in enumerate(pause):
            stream.send(voltages, time=12 + index * 0.5)
        expect(page.locator("#seq")).to_have_text(str(len(frames) + len(pause) - 1))
        assert np.ptp(read_ticks(canvases[0])) > 0.4 * abs(tidal_change)
        expect(page.locator("#breath-age")).to_contain_text("Apnea: no breath for")
        expect(locate_figure(page, "per minute")).to_have_text("–")


def test_pause_holds_the_regional_data_and_reports_a_stopped_stream(page, client):
    frames = breathing_chest(2, period=10)
    with client.stream("chest", "lungs16", **CHEST_OPTIONS) as stream:
        for index, voltages in enumerate(frames):
            if index == 4:
                expect(page.locator("#seq")).to_have_text("3")
                click_button(page, "Pause")
                canvas = page.locator("#regions canvas").first
                expect(page.locator("#state")).to_have_text("Paused")
                held_chart = canvas.evaluate("(canvas) => canvas.toDataURL()")
            stream.send(voltages, time=index * 0.4)
    expect(page.locator("#status-detail")).to_have_text(
        "Paused at frame 3. No frames are arriving."
    )
    page.get_by_label("Regions").select_option("quadrants")
    expect(page.locator("#regions")).to_contain_text("Front right")
    assert canvas.evaluate("(canvas) => canvas.toDataURL()") == held_chart
