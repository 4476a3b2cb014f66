"""Objects, and the slices of 3D bodies."""

import numpy as np
from playwright.sync_api import expect

import eitflow
from eitflow.analysis.objects.tracking import ObjectTracker
from eitflow.eit.phantoms import ellipse_readings
from tests.viewer.page_helpers import (
    OUTSIDE_BODY,
    PAIL_RECIPE_PATH,
    POSITIONS,
    simulate_disk,
)

READ_GREEN_SCRIPT = """(canvas) => [...canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data].filter((_, index) => index % 4 == 1)"""
BALL_CENTER = (7, -4, 19)


def assert_slice_is_displayed(page, panel_selector, expected):
    """Green increases monotonically in viridis."""
    green = np.array(page.locator(f"{panel_selector} canvas").evaluate(READ_GREEN_SCRIPT))
    is_inside = np.isfinite(expected.ravel())
    np.testing.assert_array_equal(green > 0, is_inside)
    assert np.corrcoef(green[is_inside], expected.ravel()[is_inside])[0, 1] > 0.98


def test_disk_lists_and_marks_its_objects(page, client):
    options = {"rig": "benchmark", "reference": simulate_disk(*OUTSIDE_BODY), "grid": 32}
    with client.stream("tank", "disk", **options) as stream:
        (result,) = stream.map([simulate_disk(*POSITIONS[0], contrast=9)])
    rows = page.locator("#objects tbody tr")
    expect(rows).to_have_count(len(result.objects))
    expect(rows.first).to_contain_text("1 conductive")
    expect(rows.first).to_contain_text(f"{result.objects[0].centroid['x'].median:.2f}")
    box = page.locator("#median .object path").first.evaluate(
        "(path) => { const { x, y, width, height } = path.getBBox(); return [x, y, width, height] }"
    )
    np.testing.assert_allclose(np.add(box[:2], np.divide(box[2:], 2)), [50, -30], atol=10)


def test_objects_keep_their_track_numbers_and_leave_trails(page, client):
    """The second object grows, so the order of the objects changes."""
    circles = [
        [[0.5, y, 0.22, 0.22], [-0.5, 0, radius, radius]]
        for y, radius in ((-0.3, 1e-3), (-0.1, 0.18), (0.1, 0.25), (0.3, 0.33))
    ]
    options = {"rig": "benchmark", "reference": simulate_disk(*OUTSIDE_BODY), "grid": 32}
    with client.stream("tank", "tank16", samples=200, **options) as stream:
        results = list(stream.map(ellipse_readings(np.array(circles), 9)))
    tracker = ObjectTracker(1)
    *_, numbers = (tracker.assign_tracks(result.objects) for result in results)
    assert numbers == [2, 1]
    expect(page.locator("#median .object text")).to_have_text(list(map(str, numbers)))
    expect(page.locator("#objects td:first-child")).to_have_text(["2 conductive", "1 conductive"])
    trail = page.locator("#median .trail").last.get_attribute("d")[1:].split("L")
    expected = [(100 * x, -100 * y) for (x, y, *_), _ in circles]
    np.testing.assert_allclose(np.array([p.split(",") for p in trail], float), expected, atol=10)


def test_volume_is_displayed_as_three_linked_slices(page, client):
    def compute_conductivity(points):
        return np.where(np.linalg.norm(points - BALL_CENTER, axis=-1) < 4, 0.1, 1)

    reference, voltages = (
        eitflow.simulate(PAIL_RECIPE_PATH, "eidors", conductivity)
        for conductivity in (1, compute_conductivity)
    )
    with client.stream("pail", "pail", rig="eidors", reference=reference, grid=24) as stream:
        (result,) = stream.map([voltages])
    expect(page.locator("#objects tbody tr").first).to_contain_text("1 resistive")
    page.get_by_label("Volume").select_option("inclusion_probability")
    x, y, z = (int(page.locator(f"#slices [name={name}]").input_value()) for name in "xyz")
    volume = result.inclusion_probability
    assert volume[z, 23 - y, x] > 0.5
    assert_slice_is_displayed(page, "#median", volume[z])
    assert_slice_is_displayed(page, "#probability", volume[::-1, 23 - y])
    assert_slice_is_displayed(page, "#uncertainty", volume[::-1, ::-1, x])
    expect(page.locator("#samples .note")).to_contain_text("At z = ")

    box = page.locator("#median .outline").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 6.5 / 24, box["y"] + box["height"] * 6.5 / 24)
    expect(page.locator("#probability h2")).to_contain_text("y = 6.9 cm")
    expect(page.locator("#uncertainty h2")).to_contain_text("x = −6.9 cm")
    expect(page.get_by_label("Follow the likeliest object")).not_to_be_checked()
