import numpy as np
import pytest
from matplotlib.colors import to_rgb

from eitflow.io.plots.frame import FrameRenderer
from eitflow.io.plots.theme import WARNING_COLOR
from eitflow.pipeline.gaps import iter_frame_gaps
from eitflow.pipeline.recording import Frame
from eitflow.schemas.results import FrameWarning, Layout


@pytest.fixture(scope="module")
def results(star, benchmark_data):
    return [star.posterior(frame, samples=100) for frame in benchmark_data["star"]["voltages"][:2]]


def get_electrode_labels(result):
    return {int(label.get_text()): label for label in result.plot().axes[0].texts}


def test_image_is_not_flipped(results):
    renderer = FrameRenderer(results[0], "", warning_line_count=0, dpi=50)
    pixels = renderer.render_frame(results[0], "")

    def get_brightness(x, y):
        pixel_x, pixel_y = renderer.figure.axes[2].transData.transform((x, y))
        return pixels[len(pixels) - int(pixel_y), int(pixel_x), :3].mean()

    assert get_brightness(-0.38, 0.30) > 2 * get_brightness(-0.38, -0.45)


def test_electrode_labels_follow_the_layout(results):
    layout = Layout(electrodes=16, first_electrode_deg=90, clockwise=True)
    labels = get_electrode_labels(results[0].model_copy(update={"layout": layout}))
    assert np.sign(np.round(labels[1].get_position(), 6)).tolist() == [0, 1]
    assert np.sign(np.round(labels[5].get_position(), 6)).tolist() == [1, 0]


def test_bad_electrode_is_highlighted_and_its_warning_is_shown(results):
    warning = FrameWarning(code="bad_electrode", message="Check $lead_{3$.", electrodes=[3])
    result = results[0].model_copy(update={"warnings": [warning]})
    colors = {
        number: to_rgb(text.get_color()) for number, text in get_electrode_labels(result).items()
    }
    assert [number for number in colors if colors[number] == to_rgb(WARNING_COLOR)] == [3]
    figure = result.plot()
    figure.canvas.draw()
    assert any(warning.message in text.get_text() for text in figure.texts)


def test_reused_renderer_matches_a_new_one(results):
    reused, fresh = (FrameRenderer(results[0], "", warning_line_count=1, dpi=50) for _ in range(2))
    reused.render_frame(results[0], "frame 0")
    np.testing.assert_array_equal(
        reused.render_frame(results[1], "1"), fresh.render_frame(results[1], "1")
    )


def test_result_repr_is_one_line(results):
    assert repr(results[0]) == f"<Result of star: area {results[0].area}, no warnings>"


@pytest.mark.parametrize(
    ("times", "rate", "expected_gaps"),
    [
        ([0, 1.2, 1.9, 3.1, 4], 1, {}),
        ([0, 1, 2, 4, 5], None, {3: 2}),
        ([0, 9, 10, 11], 1, {1: 9}),
        ([0, 1, 2, 0, 1], 1, {3: -2}),
        ([0, 1, None, 3, 4], 1, {}),
        ([0, 0, 0, 1, 1, 1, 2], None, {}),
    ],
)
def test_pauses_are_gaps_and_jitter_is_not(times, rate, expected_gaps):
    frame_gaps = iter_frame_gaps([Frame(np.empty(0), time) for time in times], rate)
    assert {index: gap for index, (_, gap) in enumerate(frame_gaps) if gap} == expected_gaps
