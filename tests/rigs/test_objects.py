from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eitflow import InputError
from eitflow.io.readers import read_rig
from eitflow.rigs import PRESETS, parse_rig, resolve_rig, rig_object
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import Setup
from eitflow.schemas.wire import from_json, to_json

DRIVE, MEASURE = [[1, -1, 0, 0], [0, 2, -2, 0]], [[0, 0, 1, -1], [1, 0, 0, -1]]

ring_rigs = st.fixed_dictionaries(
    {
        "protocol": st.sampled_from(["adjacent", "opposite", "skip-1", "skip-2"]),
        "sense": st.sampled_from(["adjacent", "skip-1", "single-ended"]),
        "electrodes": st.sampled_from([8, 16]),
        "order": st.sampled_from(["fixed", "rotating"]),
        "sign": st.sampled_from([1, -1]),
        "driven": st.sampled_from(["dropped", "present", "blank"]),
        "first_electrode_deg": st.floats(-360, 360),
        "clockwise": st.booleans(),
    }
)


def assert_rigs_equal(a, b):
    assert str(a) == str(b)
    np.testing.assert_array_equal(a.drive, b.drive)
    np.testing.assert_array_equal(a.measure, b.measure)


@given(ring_rigs | st.sampled_from([{"preset": name, "clockwise": False} for name in PRESETS]))
def test_rig_round_trips_through_json_and_model_dump(description):
    rig = parse_rig(description)
    setup = parse_model(Setup, from_json(to_json({"rig": rig_object(rig)})))
    assert_rigs_equal(resolve_rig(parse_model(Setup, setup.model_dump()).rig), rig)


def test_matrix_rig_orders_readings_by_pattern():
    transfer = np.random.default_rng(0).normal(size=(4, 4))
    expected = [np.dot(row, transfer @ pattern) for pattern in DRIVE for row in MEASURE]
    rig = parse_rig({"drive": DRIVE, "measure": MEASURE})
    np.testing.assert_allclose(rig.compute_readings(transfer), expected)


def test_rotating_a_preset_preserves_its_other_fields():
    rig = parse_rig({"preset": "ktc2023", "first_electrode_deg": 45})
    assert_rigs_equal(rig, replace(PRESETS["ktc2023"], first_electrode_deg=45))


def test_table_may_be_zero_based_or_one_based():
    table = np.array([[0, 1, 2, 3], [1, 2, 3, 0]])
    assert_rigs_equal(parse_rig({"abmn": table}), parse_rig({"abmn": table + 1}))


@pytest.mark.parametrize(
    ("description", "message_pattern"),
    [
        ("kit5", "unknown rig 'kit5'.*kit4"),
        ({"preset": "kit5"}, "unknown rig 'kit5'"),
        (3, "rig: expected a preset's name"),
        ({"clockwise": True}, "object with preset, protocol, abmn"),
        ({"preset": "kit4", "clockwize": True}, "unknown field.*clockwize"),
        ({"preset": "kit4", "clockwise": "yes"}, "clockwise"),
        ({"preset": "kit4", "name": "two\nlines"}, "name"),
        ({"preset": "sciospec", "magnitudes": True}, "single-ended"),
        ({"drive": DRIVE}, "measure: Field required"),
        ({"drive": [[1, 1, 0, 0]], "measure": MEASURE}, "drive: row 0.*sum to zero"),
        ({"drive": [[0, 0, 0, 0]], "measure": MEASURE}, "drive: row 0"),
        ({"drive": [[1, -1, 0, np.nan]], "measure": MEASURE}, r"drive\.0\.3"),
        ({"drive": DRIVE, "measure": [*MEASURE, [0] * 5]}, "measure: row 2 has 5"),
        ({"drive": DRIVE, "measure": [[0, 0, 0, 1, -1]]}, "4 columns and measure 5"),
        ({"drive": np.multiply(DRIVE, 1e-300), "measure": MEASURE}, "drive: row 0 is below"),
        ({"drive": DRIVE, "measure": [[0] * 4]}, "measures nothing"),
        ({"drive": DRIVE * 50, "measure": MEASURE * 50}, "limit of 8192"),
        ({"drive": DRIVE * 5000, "measure": MEASURE}, "drive.*at most 8192"),
        (
            {"drive": DRIVE, "measure": MEASURE, "select": [[0, 2]]},
            "select has an index out of range",
        ),
        ({"abmn": [[0, 1, 2, 3], [1, 1, 2, 3]]}, "abmn row 1"),
        ({"abmn": [[0, 1, 2, 16]], "electrodes": 16}, "from 0 to 15"),
        ({"abmn": [[1, 2, 3, 4]], "electrodes": 16}, "set numbered_from"),
        ({"abmn": [[0, 1, 2, 4000]]}, "4 to 128 electrodes"),
        ({"protocol": "skip-15"}, "skips past all 16"),
        ({"protocol": "opposite", "electrodes": 15}, "even number"),
        ({"protocol": "adjacent", "electrodes": 128}, "more than 8192"),
        ({"protocol": "adjacent", "order": "spiral"}, "order.*'fixed' or 'rotating'"),
    ],
)
def test_invalid_rig_error_names_its_key(description, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        parse_rig(description)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rig.toml", '\ufeffname = "table"\r\nabmn = [[1, 2, 3, 4], [2, 3, 4, 1]]'),
        ("rig.json", '{"abmn": [[1, 2, 3, 4], [2, 3, 4, 1]]}'),
        ("rig.csv", "Bench 3, 2025\nM;N;A;B\n3;4;1;2\n\n4;1;2;3\n"),
        ("rig.txt", "0 1 2 3\n1 2 3 0\n"),
    ],
)
def test_rig_file_is_read_in_each_format(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert_rigs_equal(read_rig(tmp_path / name), parse_rig({"abmn": [[0, 1, 2, 3], [1, 2, 3, 0]]}))


def test_invalid_rig_file_error_names_file_and_line(tmp_path):
    (tmp_path / "rig.toml").write_text('preset = "kit4"\nclockwise = no\n')
    with pytest.raises(InputError, match=r"rig\.toml: .*line 2"):
        read_rig(tmp_path / "rig.toml")
