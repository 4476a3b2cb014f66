"""Objects whose contrast is below the prior's."""

import numpy as np
import pytest

from testing.faint_disks import image_disk, measure_faint_coverage


def test_the_area_interval_covers_faint_disks(tank16):
    """Without the correction, the coverage is about 40%."""
    assert measure_faint_coverage(tank16, 50, np.random.default_rng(1)) >= 0.8


def test_an_object_has_the_widened_interval_too(tank16):
    result, area = image_disk(tank16, 0, 0.3, 0.92, np.random.default_rng(0))
    (found,) = result.objects
    assert found.fraction.median < area / 2 < area < found.fraction.high


@pytest.mark.parametrize(("contrast", "expected_area"), [(1, 0), (0.01, 0.04)])
def test_an_empty_tank_and_an_insulator_keep_narrow_intervals(tank16, contrast, expected_area):
    area = image_disk(tank16, 0.4, 0.2, contrast, np.random.default_rng(0))[0].area
    assert [area.low, area.high] == pytest.approx([expected_area] * 2, abs=0.015)
