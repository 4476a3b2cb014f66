import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from eitflow import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas import wire
from eitflow.schemas.requests import PosteriorRequest

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)


@given(arrays(st.sampled_from([np.float32, np.float64]), array_shapes()))
def test_arrays_round_trip_through_msgpack(array):
    decoded = wire.from_msgpack(wire.to_msgpack({"array": array.T}))["array"]
    np.testing.assert_array_equal(decoded, array.T, strict=True)


@given(st.binary(max_size=40), st.sampled_from([wire.from_json, wire.from_msgpack]))
def test_bytes_parse_or_raise_an_input_error(data, decode):
    with pytest.raises(InputError):
        parse_model(PosteriorRequest, decode(data))


@given(st.sampled_from(sorted(PosteriorRequest.model_fields)), json_values)
def test_any_value_is_accepted_or_rejected_by_field_name(field, value):
    try:
        outcome = parse_model(PosteriorRequest, {"voltages": [1.0], field: value}).model_fields_set
    except InputError as error:
        outcome = str(error)
    assert field in outcome


@pytest.mark.parametrize(
    ("voltages", "cause"),
    [
        ([1.0, "2"], "reading 1 is text"),
        ([True], "reading 0 is a bool"),
        ([[1.0]], "reading 0 is a list"),
        ([0.0, 0.0, float("inf")], "reading 2 is infinite"),
        ([10**400], "magnitude exceeds"),
        (np.ones((2, 2)), "flat array"),
        ([0.0] * 10_000, "exceed the limit"),
    ],
)
def test_invalid_readings_error_names_the_cause(voltages, cause):
    with pytest.raises(InputError, match=cause):
        parse_model(PosteriorRequest, {"voltages": voltages})


def test_numpy_scalars_are_accepted():
    assert parse_model(PosteriorRequest, {"voltages": [1.0], "seed": np.int64(3)}).seed == 3
