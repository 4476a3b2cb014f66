"""Stream processors give the same attachments whether or not their state is stored in between."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.pipeline.catalog import Catalog
from eitflow.pipeline.processors.chain import create_processor_chain
from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.pipeline.processors.reference import ReferenceAverager, ReferenceState
from eitflow.pipeline.recording import Recording
from eitflow.rigs import PRESETS
from eitflow.schemas import wire


def create_chain(model_name, rig_name="eidors"):
    return create_processor_chain(Catalog()[model_name].manifest.recipe.problem, PRESETS[rig_name])


@pytest.fixture(scope="module")
def chest_frames():
    return [StreamFrame(seq, voltages) for seq, voltages in enumerate(breathing_chest())]


def test_a_stored_state_continues_like_the_original(chest_frames):
    chain = create_chain("lungs16")
    state, packed, names = chain.create_state(), b"", []
    for frame in chest_frames:
        state, expected = chain.update(state, frame)
        restored, attachments = chain.update(chain.unpack_state(packed), frame)
        packed = chain.pack_state(restored)
        assert wire.to_msgpack(attachments) == wire.to_msgpack(expected)
        names += attachments
    assert names == ["inspiration", "monitor"] * 5


def test_a_state_of_another_protocol_is_discarded(chest_frames):
    chain, other_chain = create_chain("lungs16"), create_chain("lungs16", "goe-mf2")
    state, _ = chain.update(chain.create_state(), chest_frames[0])
    assert other_chain.unpack_state(chain.pack_state(state)) == other_chain.create_state()


def test_stored_state_has_a_bounded_size(chest_frames):
    chain = create_chain("lungs16")
    state = chain.create_state()
    for frame in chest_frames:
        state, _ = chain.update(state, frame)
        assert len(chain.pack_state(state)) < 20_000


def test_a_tank_stores_no_state():
    chain = create_chain("tank16")
    assert chain.pack_state(chain.create_state()) == b""


@settings(max_examples=25, derandomize=True, deadline=None)
@given(frame_count=st.integers(1, 8), seed=st.integers(0, 100))
def test_a_stream_and_a_recording_average_to_the_same_reference(frame_count, seed):
    rng = np.random.default_rng(seed)
    frames = np.where(rng.random((frame_count, 6)) < 0.3, np.nan, rng.random((frame_count, 6)))
    state = ReferenceState(frame_count)
    for seq, voltages in enumerate(frames):
        state, _ = ReferenceAverager().update(state, StreamFrame(seq, voltages))
    expected = np.ma.masked_invalid(frames).mean(axis=0).filled(np.nan)
    np.testing.assert_allclose(state.reference, expected)
    np.testing.assert_allclose(Recording.from_array(frames).mean(), expected)
