"""The analysis of a chest recording, compared with `eitflow.analyze`."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

import eitflow
from eitflow.eit.breathing.phantom import add_relative_noise, breathing_chest
from eitflow.rigs import PRESETS
from testing.device_files import encode_draeger
from tests.viewer.page_helpers import (
    MARKUP,
    choose_files,
    click_button,
    download_file,
    locate_figure,
    save_image,
    seek_frame,
)


def format_number(value, format_spec):
    return format(value, f"z{format_spec}").replace("-", "−")


def expect_breath(page, breath):
    figures = {
        "per minute": (breath.rate, ".1f"),
        "Right lung": (breath.shares["right"], ".0%"),
        "front to back": (breath.centre_of_ventilation["front_to_back"], ".0%"),
        "Inhomogeneity": (breath.global_inhomogeneity, ".2f"),
    }
    for name, (interval, format_spec) in figures.items():
        expected_text = format_number(interval.median, format_spec) if interval else "–"
        expect(locate_figure(page, name)).to_have_text(expected_text)


def find_breath(analysis, frame_index):
    return [breath for breath in analysis.breaths if breath.peak <= frame_index][-1]


def read_json(path):
    """The files' floats agree in single precision, but may have different digits."""
    return json.loads(path.read_bytes(), parse_float=np.float32)


def test_figures_after_any_seek_and_downloads_equal_those_of_analyze(
    page, get_dataset_path, tmp_path
):
    path, requests = get_dataset_path("lungs/p1130107.get"), []
    page.on("request", lambda r: r.url.endswith("/analysis") and requests.append(r))
    choose_files(page, "Open recording", [path, path.with_suffix(".prl")])
    seek_frame(page, 111)
    analysis = eitflow.analyze(path)
    for frame_index in (111, 1350, 700):
        seek_frame(page, frame_index)
        expect_breath(page, find_breath(analysis, frame_index))
    expect(page.locator("#reference-id")).to_have_text(analysis.reference_id[:6])
    expect(page.locator("#timeline .step-labels span")).to_have_count(len(analysis.steps))

    later = [breath for breath in analysis.breaths if breath.peak > 700]
    page.get_by_label("Next breath").dblclick()
    expect(page.locator("#seq")).to_have_text(str(later[1].peak))
    click_button(page, "Previous breath")
    expect(page.locator("#seq")).to_have_text(str(later[0].peak))
    expect_breath(page, later[0])
    seek_frame(page, 0)
    expect(page.locator("#breath")).to_contain_class("waiting")
    expect(page.locator("#regions b")).to_have_text([""] * 5)

    tables = analysis.save(tmp_path / "pig.csv")
    for name, table in zip(("Breaths", "Steps"), tables, strict=True):
        assert download_file(page, name).read_bytes() == table.read_bytes()
    assert read_json(download_file(page, "JSON")) == read_json(*analysis.save(tmp_path / "a.json"))
    assert download_file(page, "Report").read_bytes().startswith(b"%PDF")
    assert len(requests) == 1


def test_cancelled_analysis_restarts_and_scrubbing_invents_no_rate(page, get_dataset_path):
    path = get_dataset_path("lungs/P04P-1016.get")
    page.route("**/analysis", lambda route: None, times=1)  # The first one never starts.
    choose_files(page, "Open recording", [path, path.with_suffix(".prl")])
    page.locator("#analysis").get_by_role("button", name="Cancel").click()
    expect(page.locator("#analysis-status")).to_have_text("The analysis was cancelled.")
    expect(page.locator("#breath")).to_contain_text("not analyzed")
    click_button(page, "Analyze")
    analysis = eitflow.analyze(path)
    expect(page.locator("#analysis-status")).to_contain_text(f"{len(analysis.breaths)} breaths")

    page.evaluate("""() => {
      const node = document.querySelector("#breath b");
      window.rates = [];
      new MutationObserver(() => rates.push(node.textContent)).observe(node, { childList: true });
    }""")
    slider = page.get_by_label("Playback position")
    box = slider.bounding_box()
    slider.hover()
    page.mouse.down()
    for fraction in (0.9, 0.2, 0.7, 0.4):
        page.mouse.move(box["x"] + fraction * box["width"], box["y"] + 5, steps=5)
        expect(page.locator("#seq")).to_have_text(slider.input_value())
        expect_breath(page, find_breath(analysis, int(slider.input_value())))
    page.mouse.up()
    expected_rates = {f"{b.rate.median:.1f}" for b in analysis.breaths if b.rate} | {"–"}
    assert set(page.evaluate("rates")) <= expected_rates


def test_peep_trial_compares_any_two_steps_on_one_scale(page, get_dataset_path):
    paths = [get_dataset_path(f"peep/1007_c{number}.get") for number in (1, 3, 4)]
    choose_files(page, "Open recording", paths)
    click_button(page, "All, joined")
    page.get_by_label("Steps and PEEP").check()
    page.locator("[name=peep]").fill("15, 25, 30")
    page.get_by_label("Driving pressure").fill("15")
    click_button(page, "Apply")
    analysis = eitflow.analyze(paths, peep=[15, 25, 30], driving_pressure=15)
    crossing_text = f"equal at PEEP {analysis.crossing_peep:.1f}"
    expect(page.locator("#peep-curves .note")).to_contain_text(crossing_text)
    points = page.locator("#peep-curves .curve-0 .line").get_attribute("d")[1:].split("L")
    x, y = np.array([point.split(",") for point in points], float).T
    assert np.corrcoef(x, [15, 25, 30])[0, 1] == pytest.approx(1)
    collapse = [step.collapse.median for step in analysis.steps]
    assert np.corrcoef(y, collapse)[0, 1] == pytest.approx(-1)

    scale_labels = page.locator("#step-a .scale span").all_text_contents()
    row = page.locator("#step-figures tr", has_text="front to back")
    for first, second in ((2, 0), (1, 2)):
        page.get_by_label("Step A").select_option(index=first)
        page.get_by_label("Step B").select_option(index=second)
        change = analysis.compare_steps(first, second).centre_of_ventilation["front_to_back"]
        expected_text = "{}{} to {}".format(*(format_number(v, ".1%") for _, v in change))
        expect(row.locator("td").last).to_have_text(expected_text)
        expect(page.locator(".step .scale span")).to_have_text(2 * scale_labels)

    seek_frame(page, 200)
    _, text = save_image(page)
    assert text.startswith("Recording 1007_c1.get, 1007_c3.get, 1007_c4.getFrame 200")
    assert expected_text.replace(" ", "") in text
    assert "Posteriorsamples" not in text

    with page.expect_request("**/analysis") as request:
        click_button(page, "Split at frame 200")
    expect(page.get_by_label("First frames")).to_have_value("0, 200, 390, 780")
    expect(page.locator("[name=peep]")).to_have_value("15, 15, 25, 30")
    assert request.value.method == "POST"


def test_timeline_has_events_and_apnea_and_an_error_ends_with_its_cause(page):
    rotating_order = PRESETS["goe-mf2"].find_readings_in(PRESETS["eidors"])
    breaths = np.abs(breathing_chest(4, period=40)[:, rotating_order])
    pause = add_relative_noise(np.tile(breaths[0], (260, 1)), np.random.default_rng(0))
    content = encode_draeger(np.vstack([breaths, pause, breaths]), events={300: MARKUP})
    choose_files(page, "Open recording", {"name": "a.eit", "mimeType": "", "buffer": content})
    page.locator("[name=model]").select_option("lungs16")
    page.locator("#timeline").get_by_role("button", name=MARKUP).click()
    expect(page.locator("#recording output")).to_have_text("0:15.0 · 300 / 579")
    page.get_by_label("Steps and PEEP").check()
    for first_frames, expected_text in (("900", "“First frames” has frame 900"), ("", "1 apnea")):
        page.get_by_label("First frames").fill(first_frames)
        click_button(page, "Apply")
        expect(page.locator("#analysis-status")).to_contain_text(expected_text)
    page.get_by_label("Frame", exact=True).check()
    expect(page.locator("#breath-age")).to_contain_text("Apnea")
    expect(locate_figure(page, "per minute")).to_have_text("–")
