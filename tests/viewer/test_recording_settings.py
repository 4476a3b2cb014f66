"""Questions about ambiguous recordings, and changes to their files and settings."""

import numpy as np
from playwright.sync_api import expect

from eitflow.eit.breathing.phantom import breathing_chest
from tests.viewer.page_helpers import (
    OUTSIDE_BODY,
    POSITIONS,
    choose_files,
    click_button,
    drop_files,
    format_csv,
    seek_frame,
    simulate_disk,
    wait_for_disk,
)

BELT = {"belt.toml": 'preset = "eidors"'}


def test_moving_object_is_not_taken_for_a_chest(page, get_dataset_path):
    paths = [path for path in get_dataset_path("sciospec/adjacent").iterdir() if path.is_file()]
    choose_files(page, "Open recording", paths)
    click_button(page, "A tank (tank16)")
    expect(page.locator("#model")).to_have_text("tank16")
    expect(page.locator("[name=model]")).to_have_value("tank16")
    expect(page.locator("#analysis")).to_be_hidden()


def test_reference_among_plainly_named_files_is_requested(page):
    rod, empty = simulate_disk(*POSITIONS[0], contrast=9), simulate_disk(*OUTSIDE_BODY)
    drop_files(page, {"a.csv": format_csv(rod), "b.csv": format_csv(empty)})
    page.locator("[name=model]").select_option("tank16")
    page.locator("#choices").get_by_role("button", name="b.csv").click()
    wait_for_disk(page, POSITIONS[0])
    expect(page.locator("#objects tbody tr").first).to_contain_text("conductive")


def test_chest_files_are_not_combined_and_new_reference_keeps_the_model(page):
    text = format_csv(*breathing_chest(4, period=10))
    drop_files(page, {"pig_baseline.csv": text, "pig_peep.csv": text, **BELT})
    click_button(page, "Only pig_baseline.csv")
    expect(page.locator("#status-detail")).to_contain_text("40 frames, rig eidors, against its")
    seek_frame(page, 20)  # Stops the playback, whose own frame 5 could be taken for the seek's.
    seek_frame(page, 5)
    click_button(page, "New reference")
    expect(page.locator("#status-detail")).to_contain_text("against frame 5")
    expect(page.locator("#model")).to_have_text("lungs16")
    expect(page.locator("#seq")).to_have_text("5")


def test_settings_survive_added_and_removed_files_and_a_busy_service(page):
    uploads = []
    page.on("request", lambda r: r.url.endswith("/recordings") and uploads.append(r))
    page.route("**/v1/recordings", lambda route: route.fulfill(status=429, json={}), times=1)
    rod = format_csv(simulate_disk(*POSITIONS[0], contrast=9))
    drop_files(page, {"rod.csv": rod, "tank.toml": 'preset = "benchmark"'})
    expect(page.locator("#model")).to_have_text("star")
    page.locator("[name=model]").select_option("levelset")
    expect(page.locator("#model")).to_have_text("levelset")
    assert len(uploads) == 2

    page.locator("[name=model]").select_option("tank16")
    page.locator("[name=direction]").select_option("clockwise")
    empty = format_csv(simulate_disk(*OUTSIDE_BODY)).encode()
    choose_files(page, "Add files", {"name": "empty.csv", "mimeType": "text/csv", "buffer": empty})
    expect(page.locator("#status-detail")).to_contain_text("against empty.csv")
    expect(page.locator("[name=direction]")).to_have_value("clockwise")
    click_button(page, "Remove empty.csv")
    expect(page.locator("#empty p")).to_contain_text("images the change from a reference")


def test_array_of_the_same_file_can_be_the_reference(page, get_dataset_path):
    choose_files(page, "Open recording", get_dataset_path("eidors/montreal_data_1995.mat"))
    page.locator("[name=model]").select_option("tank16")
    page.locator("[name=rig]").select_option("eidors-256")
    page.locator("[name=reference]").select_option(label="Array…")
    page.locator("[name=array]").fill("zc_h_demo3")
    page.locator("[name=variable]").fill("zc_demo3")
    page.locator("[name=variable]").blur()
    expect(page.locator("#status-detail")).to_contain_text("against zc_h_demo3")


def test_ambiguous_table_is_read_with_the_selected_layout(page):
    rod = simulate_disk(*POSITIONS[0])
    header = ",".join(f"mag{index},phase{index}" for index in range(len(rod)))
    row = np.column_stack([np.abs(rod) / np.cos(0.3), np.where(rod > 0, 0.3, 0.3 - np.pi)]).ravel()
    drop_files(page, {"rod.csv": f"{header}\n{format_csv(row)}"})
    click_button(page, "rows:mag,rad")
    wait_for_disk(page, POSITIONS[0])
    expect(page.get_by_label("Layout")).to_have_value("rows:mag,rad")
