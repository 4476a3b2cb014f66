import numpy as np
import pytest
from pyeit.eit import protocol
from scipy.io import loadmat

from eitflow.io.readers import read_rig
from eitflow.rigs import PRESETS, DifferentialTransform, parse_rig


def compute_uniform_transfer(electrode_count):
    """Model point electrodes on a uniform disk; the diagonal accounts for their finite size."""
    positions = np.exp(2j * np.pi * np.arange(electrode_count) / electrode_count)
    return -np.log(np.abs(positions[:, None] - positions) + 0.02 * np.eye(electrode_count))


@pytest.mark.parametrize(
    ("name", "file", "currents", "measure", "voltages"),
    [
        ("kit4", "kit4/datamat_1_0.mat", "CurrentPattern", "MeasPattern", "Uel"),
        ("ktc2023", "ktc2023/ref.mat", "Injref", "Mpat", "Uelref"),
    ],
)
def test_preset_matches_the_device_protocol(
    get_dataset_path, name, file, currents, measure, voltages
):
    content, rig = loadmat(get_dataset_path(file)), PRESETS[name]
    expected = parse_rig({"drive": content[currents].T, "measure": content[measure].T})
    np.testing.assert_allclose(rig.drive, expected.drive)
    np.testing.assert_array_equal(rig.measure, expected.measure)
    uniform = rig.compute_readings(compute_uniform_transfer(rig.electrode_count))
    assert np.corrcoef(uniform, content[voltages].ravel("F"))[0, 1] > 0.97


@pytest.mark.parametrize(
    ("rig", "options"),
    [
        ("pyeit", {"parser_meas": "std"}),
        ("pyeit-rotating", {"parser_meas": "fmmu"}),
        ("pyeit-rotating", {"parser_meas": "rotate_meas"}),
        ({"protocol": "opposite", "sign": -1}, {"dist_exc": 8}),
        (
            {"protocol": "adjacent", "sign": -1, "driven": "present"},
            {"parser_meas": "meas_current"},
        ),
        (
            {"protocol": "skip-2", "sense": "skip-2", "sign": -1, "order": "rotating"},
            {"dist_exc": 3, "step_meas": 3, "parser_meas": "fmmu"},
        ),
    ],
)
def test_order_and_sign_match_pyeit(rig, options):
    pyeit_protocol = protocol.create(16, **options)
    table = [
        [*drive, *pair]
        for drive, pairs in zip(pyeit_protocol.ex_mat, pyeit_protocol.meas_mat, strict=True)
        for pair in pairs
    ]
    expected, actual = parse_rig({"abmn": np.array(table)}), parse_rig(rig)
    np.testing.assert_array_equal(actual.drive, expected.drive)
    np.testing.assert_array_equal(actual.measure, expected.measure)


@pytest.mark.parametrize(
    ("name", "sign"), [("benchmark", -1), ("eidors", 1), ("pyeit", 1), ("goe-mf2", 1)]
)
def test_undriven_readings_have_the_device_sign(name, sign):
    assert (np.sign(PRESETS[name].compute_readings(compute_uniform_transfer(16))) == sign).all()


def test_half_of_the_openeit_readings_are_negative():
    assert (PRESETS["openeit"].compute_readings(compute_uniform_transfer(16)) < 0).sum() == 96


def test_openeit_preset_matches_its_published_table(get_dataset_path):
    table = read_rig(get_dataset_path("openeit/e_conf_32.txt"))
    np.testing.assert_array_equal(PRESETS["openeit-32"].find_readings_in(table), range(928))


@pytest.mark.parametrize(
    "rig",
    [
        "sciospec",
        "eidors-256",
        {"protocol": "skip-2", "sense": "single-ended", "order": "rotating", "driven": "present"},
        {"protocol": "opposite", "sense": "single-ended", "sign": -1},
    ],
)
def test_differential_transform_removes_offsets_and_blank_readings(rig):
    rig, rng = parse_rig(rig), np.random.default_rng(0)
    transfer = rng.normal(size=(16, 16))
    frame = rig.compute_readings(transfer) + rig.measure.sum(axis=1) * (
        rig.drive @ rng.normal(size=16)
    )
    frame[~rig.measure.any(axis=1)] = 99
    differential = DifferentialTransform(rig)
    np.testing.assert_allclose(
        differential(frame), differential.rig.compute_readings(transfer), atol=1e-12
    )


def test_sciospec_differences_match_the_adjacent_protocol():
    adjacent = parse_rig({"protocol": "adjacent"})
    assert sorted(
        DifferentialTransform(PRESETS["sciospec"]).rig.find_readings_in(adjacent)
    ) == list(range(208))


@pytest.mark.parametrize("rig", PRESETS.values(), ids=PRESETS)
def test_rig_finds_repeated_readings_at_their_own_indices(rig):
    np.testing.assert_array_equal(rig.find_readings_in(rig), range(rig.reading_count))
