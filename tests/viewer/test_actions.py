"""Pausing, refining, setting a reference and saving an image."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from eitflow.schemas.reference_id import compute_reference_id
from eitflow.schemas.wire import from_msgpack, to_msgpack
from tests.viewer.page_helpers import (
    BRIGHTNESS_THRESHOLD,
    OUTSIDE_BODY,
    POSITIONS,
    click_button,
    save_image,
    simulate_disk,
    wait_for_disk,
)

FAST_REFINE_OPTIONS = {"method": "imh", "proposals": 200}


def inject_fast_options(route):
    route.continue_(
        post_data=to_msgpack(from_msgpack(route.request.post_data_buffer) | FAST_REFINE_OPTIONS)
    )


def test_paused_frame_is_refined_with_its_original_options_and_saved(page, client):
    options = {"seed": 2**62 + 1, "grid": 48, "samples": 100, "include": ["samples"]}
    with client.stream("bench", "star", **options) as stream:
        stream.send(simulate_disk(*POSITIONS[0]))
        wait_for_disk(page, POSITIONS[0], "#samples")
        click_button(page, "Pause")
    with client.stream("bench", "star") as stream:
        stream.send(simulate_disk(*POSITIONS[1]))
    page.route("**/refine", inject_fast_options)
    refine_requests = []
    page.on("request", lambda r: r.url.endswith("/refine") and refine_requests.append(r))
    page.get_by_role("button", name="Refine").dblclick()
    refined = client.refine("star", simulate_disk(*POSITIONS[0]), **options, **FAST_REFINE_OPTIONS)
    expect(page.locator("#comparison")).to_contain_text(f"Refined area{refined.area}")
    assert len(refine_requests) == 1
    expect(page.locator("#refine")).to_be_disabled()
    for panel_selector in ("#probability", "#refined-probability"):
        wait_for_disk(page, POSITIONS[0], panel_selector)

    download, text = save_image(page)
    assert download.suggested_filename == "bench-frame-0.png"
    assert re.match(r"Stream benchFrame 0, \d{4}-\d\d-\d\d [\d:.]+ UTC", text)
    assert f"Refinedarea{refined.area}".replace(" ", "") in text
    red, green, blue, _ = np.moveaxis(np.asarray(Image.open(download.path())), -1, 0)
    is_yellow = (red > BRIGHTNESS_THRESHOLD) & (green > BRIGHTNESS_THRESHOLD) & (blue < 100)
    assert all(half.mean() > 0.004 for half in np.array_split(is_yellow, 2))

    click_button(page, "Resume")
    wait_for_disk(page, POSITIONS[1])
    expect(page.locator("#comparison")).to_be_hidden()
    click_button(page, "New reference")
    expect(page.get_by_role("alert")).to_contain_text("has no reference")


def test_tank_accepts_new_reference_and_reports_refinement_unsupported(page, client):
    empty, filled = simulate_disk(*OUTSIDE_BODY), simulate_disk(*POSITIONS[0], contrast=9)
    with client.stream("tank", "tank16", rig="benchmark", reference=empty) as stream:
        stream.send(filled)
        wait_for_disk(page, POSITIONS[0])
        click_button(page, "Refine")
        expect(page.get_by_role("alert")).to_contain_text("tank16 cannot be refined")

        click_button(page, "New reference")
        click_button(page, "Use frame 0")
        expect(page.get_by_role("alert")).to_contain_text("against frame 0")
        stream.send(filled)
        wait_for_disk(page, OUTSIDE_BODY)
        expect(page.locator("#reference-id")).to_have_text(compute_reference_id(filled)[:6])

        click_button(page, "New reference")
        page.get_by_label("Average the next").fill("1")
        click_button(page, "Set reference")
        expect(page.get_by_role("alert")).to_contain_text("the next 1 frame")
        stream.send(empty)
        stream.send(filled)
        wait_for_disk(page, POSITIONS[0])


def test_reference_collection_shows_progress_and_can_be_cancelled(page, client):
    empty, filled = simulate_disk(*OUTSIDE_BODY), simulate_disk(*POSITIONS[0], contrast=9)
    with client.stream("tank", "tank16", rig="benchmark", reference=empty, samples=50) as stream:
        stream.send(filled)
        click_button(page, "New reference")
        click_button(page, "Set reference")
        progress = page.locator("#reference-progress")
        expect(progress).to_contain_text("10 frames left")
        stream.send(filled)
        expect(progress).to_contain_text("9 frames left")
        progress.get_by_role("button", name="Cancel").click()
        expect(progress).to_be_hidden()
        stream.send(filled)
        expect(page.locator("#seq")).to_have_text("2")
        expect(page.locator("#reference-id")).to_have_text(compute_reference_id(empty)[:6])


def test_error_messages_end_with_their_cause(page, client):
    page.route("**/refine", lambda route: route.fulfill(status=503, json={"detail": "no worker"}))
    with client.stream("bench", "star", samples=100) as stream:
        stream.send(simulate_disk(*POSITIONS[0]))
        click_button(page, "Refine")
        expect(page.get_by_role("alert")).to_contain_text("was not refined: no worker")
        click_button(page, "Resume")
        expect(page.get_by_role("alert")).to_be_hidden()

        stream.send(simulate_disk(*POSITIONS[0]).reshape(15, 13).T.ravel())
        expect(page.locator("#status-detail")).to_contain_text("Frame 1 could not be imaged")
        stream.send(simulate_disk(*POSITIONS[1]))
        expect(page.locator("#status-detail")).not_to_contain_text("could not be imaged")
        expect(page.locator("#warnings")).not_to_contain_text("not imaged")
