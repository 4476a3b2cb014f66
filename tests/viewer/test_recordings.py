"""Playback of files that are dropped on the page."""

import re

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from eitflow import NotFoundError
from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.schemas import wire
from eitflow.schemas.stream_log import BatchEntry, LoggedFrame, SetupEntry
from testing.processes import wait_until
from tests.viewer.page_helpers import (
    MARKUP,
    OUTSIDE_BODY,
    POSITIONS,
    click_button,
    drop_files,
    format_csv,
    seek_frame,
    simulate_disk,
    wait_for_disk,
)

SUSPENDABLE_INTERVAL_SCRIPT = """{
  const { setInterval } = window;
  window.setInterval = (run, ms) => setInterval(() => window.areIntervalsSuspended || run(), ms);
}"""


def test_recording_plays_seeks_and_deletes_its_private_stream_on_close(page, client):
    incomplete_frame = np.r_[np.nan, simulate_disk(0, 0)[1:]]
    drop_files(
        page,
        {
            f"{MARKUP}.csv": format_csv(
                simulate_disk(*POSITIONS[0]), incomplete_frame, simulate_disk(*POSITIONS[1])
            )
        },
    )
    wait_for_disk(page, POSITIONS[1])
    expect(page.locator("#seq")).to_have_text("2")
    expect(page.locator("#status-detail")).to_contain_text("frame 1: reading 0 is missing")
    expect(page.locator("#recording h2")).to_have_text(f"{MARKUP}.csv")
    page.get_by_label("Playback position").fill("0")
    wait_for_disk(page, POSITIONS[0])

    with page.expect_request("**/v1/streams") as poll:
        pass
    with httpx.Client(base_url=poll.value.url, headers=poll.value.headers) as owner:
        owner.headers["Accept"] = "application/json"

        def list_own_streams():
            return owner.get(poll.value.url).json()["streams"]

        (stream,) = list_own_streams()
        assert client.streams() == []
        with pytest.raises(NotFoundError):
            client.delete_stream(stream["id"])
        owner.delete(stream["id"]).raise_for_status()  # as a restart would
        wait_until(lambda: any(candidate["next_seq"] for candidate in list_own_streams()))
        page.get_by_role("button", name="Close").click()
        wait_until(lambda: not list_own_streams())


def test_home_key_seeks_before_the_periodic_render_of_the_page(page):
    page.add_init_script(SUSPENDABLE_INTERVAL_SCRIPT)
    page.reload()
    drop_files(page, {"disks.csv": format_csv(*(simulate_disk(*xy) for xy in POSITIONS))})
    expect(page.locator("#seq")).to_have_text("1")
    seek_frame(page, 0)
    page.evaluate("window.areIntervalsSuspended = true")
    click_button(page, "Play")
    wait_for_disk(page, POSITIONS[1])
    slider = page.get_by_label("Playback position")
    assert slider.input_value() == "1"  # At 0, the key would not change it.
    slider.press("Home")
    wait_for_disk(page, POSITIONS[0])


def test_tank_file_is_imaged_against_dropped_reference(page, client):
    drop_files(
        page,
        {
            "rod.csv": format_csv(simulate_disk(*POSITIONS[0], contrast=9)),
            "empty.csv": format_csv(simulate_disk(*OUTSIDE_BODY)),
        },
    )
    wait_for_disk(page, POSITIONS[0])
    expect(page.locator("#model")).to_have_text("tank16")
    imaging_models = [
        model["name"] for model in client.models() if model["electrodes"] or model["name"] == "disk"
    ]
    expect(page.locator("[name=model] option")).to_have_text(["Automatic", *imaging_models])
    assert "elliptic" not in imaging_models


def test_recorded_stream_is_imaged_against_each_of_its_references(page):
    empty = simulate_disk(*OUTSIDE_BODY)
    first, second = (simulate_disk(*position, contrast=9) for position in POSITIONS[:2])
    entries = []
    for seq, (reference, voltages) in enumerate(
        [(second, second), (empty, first), (empty, second)]
    ):
        entries += [
            SetupEntry(seq, "tank16", {"rig": "benchmark", "reference": reference}),
            BatchEntry(str(seq), seq, seq, seq, False, [LoggedFrame(seq, seq / 10, voltages)]),
        ]
    drop_files(page, {"s.eitlog": b"\n".join(map(wire.to_json, entries)).decode()})
    expect(page.locator("#seq")).to_have_text("2")
    wait_for_disk(page, POSITIONS[1])


def test_chest_is_detected_and_breathing_rate_requires_frame_rate(page):
    drop_files(
        page,
        {"run.csv": format_csv(*breathing_chest(4, period=10)), "belt.toml": 'preset = "eidors"'},
    )
    expect(page.locator("#seq")).to_have_text("39")
    expect(page.locator("#model")).to_have_text("lungs16")
    expect(page.locator("#breath-age")).to_contain_text("frames before this frame")
    expect(page.locator("#breath b").first).to_have_text("–")
    expect(page.locator("#analysis li")).to_contain_text("Give “Frames/s”")
    page.locator("[name=rate]").fill("12")
    page.locator("[name=rate]").blur()
    expect(page.locator("#breath b").first).to_have_text(re.compile(r"^7[0-3]\.\d$"))  # exact: 72


def test_unreadable_file_is_rejected_with_reader_error_message(page):
    drop_files(page, {"notes.docx": "text"})
    expect(page.locator("#state")).to_have_text("Rejected")
    expect(page.locator("#empty")).to_contain_text("notes.docx: unsupported file type")


def test_error_message_names_menu_instead_of_parameter(page):
    drop_files(page, {"rod.csv": format_csv(simulate_disk(0, 0))})
    expect(page.locator("#model")).to_have_text("star")
    page.locator("[name=angle]").select_option("90")
    expect(page.locator("#empty p")).to_contain_text("set “Rig” together with the orientation")
    page.locator("[name=angle]").select_option("")
    expect(page.locator("#state")).to_have_text("Playback")
    expect(page.locator("#empty")).to_be_hidden()


def test_error_message_names_setting_instead_of_flag(page):
    problem = {"detail": "delete one, or increase --max-streams"}
    page.route("**/v1/recordings", lambda route: route.fulfill(status=413, json=problem))
    drop_files(page, {"rod.csv": "1"})
    expected_text = "Delete one, or increase the service's max streams setting."
    expect(page.locator("#empty p")).to_have_text(expected_text)
