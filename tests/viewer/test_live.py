"""Display of live streams, in a real browser."""

import re

import numpy as np
from playwright.sync_api import expect

from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.schemas.wire import MSGPACK, to_msgpack
from tests.viewer.page_helpers import (
    API_KEY,
    MARKUP,
    POSITIONS,
    compute_bright_centroid,
    get_electrode_direction,
    simulate_disk,
    wait_for_disk,
)


def test_image_updates_with_frames_and_has_correct_orientation(page, client):
    with client.stream("bench", "star") as stream:
        for position in POSITIONS:
            (result,) = stream.map([simulate_disk(*position)])
            wait_for_disk(page, position)
    expect(page.locator("#seq")).to_have_text("1")
    expect(page.locator("#area .readout b")).to_have_text(f"{result.area.median:.1%}")
    expect(page.locator("#latency")).to_have_text(re.compile(r"[\d.]+ · [\d.]+ · [\d.]+ m?s"))
    wait_for_disk(page, POSITIONS[1], "#samples")
    page.get_by_role("button", name="Pause").click()  # A stale image would be dimmed.
    expect(page.locator("#state")).to_have_text("Paused")
    on_screen = compute_bright_centroid(page.locator("#probability canvas"))
    np.testing.assert_allclose(on_screen, POSITIONS[1], atol=0.1)
    # The benchmark rig starts at three o'clock and runs counter-clockwise.
    np.testing.assert_allclose(
        [get_electrode_direction(page, 1), get_electrode_direction(page, 5)], np.eye(2), atol=0.05
    )


def test_warning_is_displayed_and_idle_stream_becomes_stale(page, client):
    with client.stream("bench", "star") as stream:
        (result,) = stream.map([simulate_disk(0, 0, radius=0.6, contrast=10)])
    expect(page.locator("#warnings li").first).to_have_text(result.warnings[0].message)
    expect(page.locator("#radius")).to_contain_class("out-of-prior")
    expect(page.locator("#state")).to_have_text("Stale")


def test_invalid_frame_is_displayed_as_rejected(page, client):
    with client.stream("bench", "star") as stream:
        (error,) = stream.map([simulate_disk(*POSITIONS[0]).reshape(15, 13).T.ravel()])
    expect(page.locator("#state")).to_have_text("Rejected")
    expect(page.locator("#empty")).to_contain_text(error.detail)


def test_stream_can_be_selected_and_can_change_model(page, client):
    for name, position in zip(["left", "right"], POSITIONS, strict=True):
        with client.stream(name, "star") as stream:
            stream.send(simulate_disk(*position))
    for name, position in zip(["left", "right"], POSITIONS, strict=True):
        page.get_by_label("Stream").select_option(name)
        wait_for_disk(page, position)
    with client.stream("right", "tank16", rig="benchmark", reference=simulate_disk(5, 5)) as stream:
        stream.send(simulate_disk(*POSITIONS[0], contrast=9))
    wait_for_disk(page, POSITIONS[0])
    expect(page.locator("#median")).to_contain_text("resistive")


def test_chest_displays_side_labels_waveforms_and_breath_metrics(page, client):
    with client.stream("chest", "lungs16", rig="eidors", samples=50, grid=32) as stream:
        results = list(stream.map(breathing_chest(period=20), rate=5))
    breath = [result.breath for result in results if result.breath][-1]
    expect(page.locator("#breath b").first).to_have_text(f"{breath.rate.median:.1f}")
    left_lung = page.locator("#breath .chart-row", has_text="Left lung")
    expect(left_lung.locator("b")).to_have_text(f"{breath.shares['left'].median:.0%}")
    page.get_by_label("Regions").select_option("quadrants")
    front_right = page.locator("#regions .chart-row", has_text="front right")
    expect(front_right).to_contain_text(f"{breath.shares['front_right'].median:.0%}")
    right, left = (page.locator("#median .side", has_text=side) for side in ("right", "left"))
    assert right.bounding_box()["x"] < left.bounding_box()["x"]
    np.testing.assert_allclose(get_electrode_direction(page, 1), [0, 1], atol=0.05)
    expect(page.locator("#area")).to_be_hidden()


def test_labels_are_legible_and_nothing_overflows_on_a_tablet_or_phone(page, client):
    with client.stream("chest", "lungs16", rig="eidors", samples=50, grid=16) as stream:
        list(stream.map(breathing_chest(3, period=6), rate=2))
    expect(page.locator("#breath")).not_to_contain_class("waiting")
    script = "(text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    for width, height in ((1024, 768), (768, 1024), (390, 844)):
        page.set_viewport_size({"width": width, "height": height})
        for selector in (".electrode text", ".side"):
            assert page.locator(f"#median {selector}").first.evaluate(script) >= 10, width
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_invalid_api_key_is_rejected_and_requested_again(browser, gateway):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(gateway.url)
        for key, expected_text in [("wrong", "key is invalid"), (API_KEY, "no stream")]:
            expect(page.locator("#state")).to_have_text("Rejected")
            expect(page.get_by_label("API key")).to_be_focused()
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Connect").click()
            expect(page.locator("#empty")).to_contain_text(expected_text)


def test_markup_is_escaped_and_bad_electrode_is_marked(page, gateway, star):
    """The service rejects names with markup, so this test mocks its responses."""
    message = star.posterior(simulate_disk(0, 0)).to_message()
    message |= {"type": "result", "seq": 0, "time": 0, "accepted": 0, "setup_id": 0}
    message["model"]["name"] = MARKUP
    message["warnings"] = [{"code": "bad_electrode", "message": MARKUP, "electrodes": [3]}]
    counts = {"next_seq": 1, "backlog": 0, "first_kept_seq": 0, "readings": 1}
    listing = to_msgpack({"streams": [{"id": MARKUP, "uid": "u", **counts}], "time": 0})
    page.route("**/v1/streams", lambda route: route.fulfill(body=listing, content_type=MSGPACK))
    page.route("**/v1/streams/*", lambda route: route.fulfill(status=404, json={"detail": MARKUP}))
    page.route_web_socket("**/results*", lambda socket: socket.send(to_msgpack(message)))
    page.reload()
    for selector in (
        "#warnings li",
        "#model",
        "#streams option:checked",
        "#samples .error-message",
    ):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    expect(page.locator("#median .electrode.bad")).to_have_text("3")
    page.goto(f"{gateway.url}/?stream=2{MARKUP}")
    expect(page.locator("#empty p")).to_contain_text(MARKUP)


def test_page_reconnects_after_gateway_restart(page, client, gateway):
    with client.stream("bench", "star") as stream:
        stream.send(simulate_disk(*POSITIONS[0]))
        wait_for_disk(page, POSITIONS[0])
        gateway.kill()
        expect(page.locator("#state")).to_have_text("Reconnecting")
        gateway.start()
        stream.send(simulate_disk(*POSITIONS[1]))
        wait_for_disk(page, POSITIONS[1])


def test_page_stays_on_the_stream_in_its_address(page, client, gateway):
    for name, position in zip(["left", "right"], POSITIONS, strict=True):
        with client.stream(name, "star", samples=100) as stream:
            stream.send(simulate_disk(*position))
        expect(page).to_have_url(f"{gateway.url}/?stream=left")
    page.get_by_label("Stream").select_option("right")
    wait_for_disk(page, POSITIONS[1])
    page.go_back()
    wait_for_disk(page, POSITIONS[0])
    client.delete_stream("left")
    expect(page.locator("#empty p")).to_have_text("There is no stream named left yet.")
    expect(page.get_by_role("link", name="API")).to_have_attribute("href", "docs")
