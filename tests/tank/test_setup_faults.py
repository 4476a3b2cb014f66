"""References that do not fit their rig, faulty gains and ambiguous protocols."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eitflow
from eitflow.eit.forward import BatchedSolver, compute_uniform_transfer
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.rigs import PRESETS
from eitflow.rigs.protocols import build_product_rig, build_ring_rig
from eitflow.runtime.errors import InputError
from eitflow_training.tasks.tank.prior import sample_prior
from eitflow_training.tasks.tank.simulation import SimulatedTank

REPORT_DIRECTORY = Path(__file__).parents[1] / "data/reports"
DISK = (0.3 - 0.4j, 0.2, -1)


def read_report(name):
    paths = (REPORT_DIRECTORY / name / f"{stem}.csv" for stem in ("object", "empty"))
    return [np.loadtxt(path, delimiter=",") for path in paths]


def expand_gains(rig, gains):
    """Return each reading's gain, given `gains` by electrode number."""
    electrode_gains = [gains.get(number, 1) for number in range(1, rig.electrode_count + 1)]
    return np.where((rig.drive != 0) | (rig.measure != 0), electrode_gains, 1).prod(axis=1)


def get_codes(result):
    return [warning.code for warning in result.warnings]


def assert_only_the_reported_disk(result):
    (found,) = [found for found in result.objects if found.probability > 0.5]
    assert found.kind == "resistive"
    assert [found.centroid[axis].median for axis in "xy"] == pytest.approx([0.4, 0.3], abs=0.05)


@pytest.mark.parametrize("rig", ["kit4-adjacent", "eidors-256"])
def test_single_ended_potentials_are_refused_as_differences(tank16, rig):
    frame, reference = read_report("single-ended-as-differences")
    with pytest.raises(InputError, match=r"single-ended.*rig 'sciospec'"):
        tank16.posterior(frame, reference=reference, rig=rig)
    assert_only_the_reported_disk(tank16.posterior(frame, reference=reference, rig="sciospec"))


@pytest.mark.parametrize(
    ("actual", "declared", "expected_message"),
    [
        (build_ring_rig("", drive_step=4, measure_step=None, driven="present"), "eidors-256", "4"),
        (PRESETS["eidors-256"], "sciospec", "1 and readings from j to j . 1"),
    ],
)
def test_the_refusal_names_the_protocol(tank16, simulate_frame, actual, declared, expected_message):
    reference = simulate_frame(actual) + 3 * (declared != "sciospec")
    with pytest.raises(InputError, match=f"i to i . {expected_message}"):
        tank16.posterior(reference, reference=reference, rig=declared)


def test_a_chest_with_uneven_gains_is_refused_in_the_wrong_order():
    frames, lungs16 = (
        np.loadtxt(REPORT_DIRECTORY / "chest-wrong-order/chest.txt"),
        eitflow.load("lungs16"),
    )
    with pytest.raises(InputError, match="fits when read in fixed order"):
        lungs16.posterior(frames[8], reference=frames[0], rig="goe-mf2")
    assert not lungs16.posterior(frames[8], reference=frames[0], rig="eidors").warnings


def test_an_uneven_belt_is_reported(tank16):
    frame, reference = read_report("uneven-belt")
    warning = tank16.posterior(frame, reference=reference, rig="eidors").warnings[0]
    assert warning.code == "reference_misfit"
    assert "between electrodes 16 and 1" in warning.message


@pytest.mark.parametrize("drive_step", [1, 3, 8])
@pytest.mark.parametrize(("slot_count", "expected_codes"), [(16, []), (18, ["reference_misfit"])])
def test_a_gap_in_the_ring_is_reported(tank16, drive_step, slot_count, expected_codes):
    transfer = compute_uniform_transfer(BatchedSolver(build_disk_mesh(slot_count, coverage=0.2)))
    rig = build_ring_rig("ring", drive_step=drive_step)
    reference = rig.compute_readings(np.roll(transfer[:16, :16], 5, axis=(0, 1)))
    assert get_codes(tank16.posterior(reference, reference=reference, rig=rig)) == expected_codes


def test_an_electrode_at_half_gain_is_excluded(tank16):
    frame, reference = read_report("electrode-half-gain")
    result = tank16.posterior(frame, reference=reference, rig="eidors")
    assert (get_codes(result), result.bad_electrodes) == (["bad_electrode"], [5])
    assert_only_the_reported_disk(result)


@pytest.mark.parametrize("drive_step", [1, 5])
@pytest.mark.parametrize(
    ("gain", "electrodes"), [(1, []), (0.8, [1]), (0.3, [12]), (2, [16]), (0.5, [3, 12])]
)
def test_reciprocal_gain_faults_are_located(tank16, simulate_frame, drive_step, gain, electrodes):
    rig = build_ring_rig("ring", drive_step=drive_step)
    indices = np.array(electrodes, int) - 1
    is_affected = (rig.drive[:, indices] != 0).any(1) | (rig.measure[:, indices] != 0).any(1)
    frame = simulate_frame(rig, DISK) * np.where(is_affected, gain, 1)
    result = tank16.posterior(frame, reference=simulate_frame(rig), rig=rig)
    assert result.bad_electrodes == electrodes


@pytest.mark.parametrize(("gain", "min_fraction"), [(1, 0.98), (2, 0.87), (0.5, 0.87)])
def test_a_gain_fault_is_located_beside_objects_from_the_prior(tank16, gain, min_fraction):
    rng, rig = np.random.default_rng(0), build_ring_rig("ring")
    tank = SimulatedTank.create_random(16, 1.2, rng)
    reference = rig.compute_readings(tank.empty_transfer)
    frames = rig.compute_readings(tank.simulate_samples(sample_prior(400, rng), rng)[0])
    frames *= rng.normal(1, 2e-3, frames.shape) * expand_gains(rig, {5: gain})
    results = tank16.results(frames, reference=reference, rig=rig, samples=16, grid=16)
    expected_electrodes = [] if gain == 1 else [5]
    assert np.mean([r.bad_electrodes == expected_electrodes for r in results]) >= min_fraction


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("radius", "gap"), [(0.08, 0.03), (0.15, 0.08), (0.25, 0.05), (0.3, 0.06)])
def test_an_object_at_the_wall_is_no_gain_fault(tank16, simulate_frame, radius, gap, sign):
    rig = build_ring_rig("ring")
    centers = (1 - radius - gap) * np.exp(2j * np.pi * np.arange(4) / 64)
    frames = [simulate_frame(rig, (center, radius, sign)) for center in centers]
    results = tank16.results(frames, reference=simulate_frame(rig), rig=rig, samples=16, grid=16)
    assert [result.bad_electrodes for result in results] == [[]] * len(frames)


@pytest.mark.parametrize("gains", [{3: 0.5, 9: 0.8}, {3: 2, 4: 0.8}, {1: 1.25, 14: 2}])
def test_two_unequal_gain_faults_are_located(tank16, simulate_frame, gains):
    rig = build_ring_rig("ring")
    frame = simulate_frame(rig, DISK) * expand_gains(rig, gains)
    result = tank16.posterior(frame, reference=simulate_frame(rig), rig=rig)
    assert result.bad_electrodes == list(gains)


@pytest.mark.parametrize(("gain", "expected_electrodes"), [(1, []), (0.9, [3]), (1.25, [3])])
def test_a_gain_fault_is_located_among_eight_electrodes(gain, expected_electrodes):
    rig = build_ring_rig("ring", 8)
    reference = rig.compute_readings(compute_uniform_transfer(BatchedSolver(build_disk_mesh(8))))
    frame = reference * expand_gains(rig, {3: gain})
    frame *= np.random.default_rng(0).normal(1, 1e-3, len(frame))
    result = eitflow.load("disk").posterior(frame, reference=reference, rig=rig)
    assert result.bad_electrodes == expected_electrodes
    assert result.objects == []


def test_an_opposite_protocol_gives_both_positions_the_same_probability(tank16):
    frame, reference = read_report("opposite-opposite-ghost")
    rig = replace(build_ring_rig("opposite", drive_step=8, measure_step=8), magnitudes=True)
    result = tank16.posterior(frame, reference=reference, rig=rig)
    probability = np.nan_to_num(result.resistive_probability)
    assert get_codes(result) == ["ambiguous_protocol"]
    assert probability[22, 44] > 0.3  # the pixel at (0.4, 0.3)
    np.testing.assert_allclose(probability, probability[::-1, ::-1], atol=0.1)


def test_a_constant_in_each_pattern_does_not_change_the_image(tank16, simulate_frame):
    phases = np.outer(np.arange(1, 9), 2 * np.pi * np.arange(16) / 16)
    drive = np.vstack([np.cos(phases), np.sin(phases)])[:15]
    single_ended, averaged = (build_product_rig("trig", drive, np.eye(16) - c) for c in (0, 1 / 16))
    offsets = np.random.default_rng(0).normal(0, 0.3, (2, 15)).repeat(16, axis=1)
    frame, reference = simulate_frame(single_ended, DISK), simulate_frame(single_ended)
    expected = tank16.posterior(frame, reference=reference, rig=single_ended)
    actual = tank16.posterior(frame + offsets[0], reference=reference + offsets[1], rig=averaged)
    assert np.nanmax(expected.resistive_probability) > 0.9
    np.testing.assert_allclose(actual.mean, expected.mean, atol=0.02)
