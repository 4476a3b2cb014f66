import numpy as np
import pytest

from eitflow import InputError
from eitflow.eit.absolute.forward import NOISE_SD, RIG


@pytest.fixture
def frame(benchmark_data):
    return benchmark_data["star"]["voltages"][0].astype(float)


def get_warnings(star, voltages):
    return {warning.code: warning for warning in star.posterior(voltages).warnings}


def test_magnitudes_give_the_same_images(star, frame):
    for method, options in (
        (star.posterior, {}),
        (star.refine, {"method": "imh", "proposals": 200}),
    ):
        signed, unsigned = (method(voltages, **options) for voltages in (frame, np.abs(frame)))
        np.testing.assert_array_equal(signed.mean, unsigned.mean)


def test_millivolts_are_reported_with_their_factor(star, frame):
    factor = get_warnings(star, 1000 * frame)["wrong_scale"].message.split()[3]
    assert float(factor) == pytest.approx(1000, rel=0.2)


def test_rotating_order_is_identified(star, frame):
    drives, channels = RIG.drive.argmax(axis=1), RIG.measure.argmax(axis=1)
    with pytest.raises(InputError, match="rotating order"):
        star.posterior(frame[np.lexsort([(channels - drives) % 16, drives])])


@pytest.mark.parametrize("electrode", [1, 5, 16])
def test_dead_electrode_is_identified(star, frame, electrode):
    frame[(RIG.drive[:, electrode - 1] != 0) | (RIG.measure[:, electrode - 1] != 0)] = 0
    assert get_warnings(star, frame)["bad_electrode"].electrodes == [electrode]


def test_gain_error_or_extra_noise_violates_reciprocity(star, frame):
    gains = np.where(RIG.measure[:, 5] > 0, 1.15, 1)
    noise = np.random.default_rng(0).normal(0, 2 * NOISE_SD, len(frame))
    assert get_warnings(star, frame) == {}
    assert list(get_warnings(star, frame * gains)) == ["inconsistent_frame"]
    assert list(get_warnings(star, frame + noise)) == ["inconsistent_frame"]
