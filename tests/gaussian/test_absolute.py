import numpy as np
import pytest

import eitflow
from eitflow.eit.body.meshed_body import build_body
from eitflow.eit.forward import solve_fields
from eitflow.rigs.protocols import build_ring_rig
from testing.measured_bodies import get_centroid

BACKGROUND = 0.2
ROD_CENTER = (4, -2)


@pytest.fixture(scope="module")
def bowl(bowl_path):
    return eitflow.load(bowl_path)


@pytest.fixture(scope="module")
def rig():
    return build_ring_rig("adjacent", 16, driven="present")


@pytest.fixture(scope="module")
def voltages(bowl, rig):
    """A resistive rod in water, on a finer mesh, with unequal contacts and 0.1% noise."""
    body, rng = build_body(bowl.manifest.recipe.problem, 1.5), np.random.default_rng(0)
    is_rod = np.linalg.norm(body.radius * body.mesh.centroids - ROD_CENTER, axis=1) < 2.5
    contacts = rng.lognormal(np.log(0.2), 0.5, 16)
    fields = solve_fields(body.mesh, BACKGROUND * np.where(is_rod, 0.3, 1), contacts)
    readings = rig.compute_readings(fields.transfer) / 0.05
    return readings * rng.normal(1, 1e-3, len(readings))


def assert_shows_rod_in_water(result):
    assert result.quantity == "conductivity"
    assert np.nanmedian(result.median) == pytest.approx(BACKGROUND, rel=0.06)
    assert result.low[32, 16] < BACKGROUND < result.high[32, 16]
    assert result.high[38, 44] < 0.7 * BACKGROUND
    (rod,) = result.objects
    assert rod.kind == "resistive"
    assert get_centroid(rod) == pytest.approx(ROD_CENTER, abs=0.5)


def test_recovers_siemens_per_meter_with_unknown_contacts(bowl, rig, voltages):
    result = bowl.posterior(voltages, rig=rig)
    assert_shows_rod_in_water(result)
    assert not result.warnings


def test_conductivity_is_inversely_proportional_to_the_readings(bowl, rig, voltages):
    result, scaled = (bowl.posterior(factor * voltages, rig=rig) for factor in (1, 1e-3))
    np.testing.assert_allclose(scaled.median, 1e3 * result.median, rtol=1e-2)


def test_one_bad_electrode_is_reported_and_is_not_an_object(bowl, rig, voltages):
    factors = np.random.default_rng(1).uniform(0.2, 1.8, len(voltages))
    is_affected = (rig.measure[:, 9] != 0) | (rig.drive[:, 9] != 0)
    result = bowl.posterior(np.where(is_affected, factors * voltages, voltages), rig=rig)
    assert result.bad_electrodes == [10]
    assert_shows_rod_in_water(result)


def test_readings_that_no_body_gives_are_reported(bowl, rig, voltages):
    factors = np.random.default_rng(1).lognormal(0, 0.3, len(voltages))
    result = bowl.posterior(factors * voltages, rig=rig)
    assert "poor_fit" in [warning.code for warning in result.warnings]


def test_refinement_keeps_the_conductivity_and_its_uncertainty(bowl, rig):
    fields = solve_fields(build_body(bowl.manifest.recipe.problem).mesh, BACKGROUND, 0.2)
    water = rig.compute_readings(fields.transfer) / 0.05
    result = bowl.refine(water, rig=rig, method="imh", proposals=2000, max_seconds=120)
    assert result.refinement.acceptance > 0.2
    assert result.median[32, 32] == pytest.approx(BACKGROUND, rel=0.05)
    assert result.std[32, 32] == pytest.approx(bowl.posterior(water, rig=rig).std[32, 32], rel=0.25)
