"""Reading the logs that crashes of gateways and brokers leave."""

import pytest

import eitflow
from eitflow.schemas import wire
from eitflow.schemas.stream_log import BatchEntry, LoggedFrame, OutcomeEntry, SetupEntry


def make_batch(batch_id, seqs, version=1, next_seq=0):
    """Return a batch whose frames have the readings [seq, `batch_id`]."""
    frames = [LoggedFrame(seq, 0.0, [-1 if seq is None else seq, batch_id]) for seq in seqs]
    return BatchEntry(str(batch_id), 0, version, next_seq, False, frames)


def write_log(path, entries):
    entries = [SetupEntry(0, "star", {}), *entries]
    path.write_bytes(b"".join(wire.to_json(entry) + b"\n" for entry in entries))
    return path


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        pytest.param([make_batch(1, [0, 1])], [[0, 1], [1, 1]], id="no outcome"),
        pytest.param(
            [make_batch(1, [0, 1]), make_batch(2, [0]), OutcomeEntry("2", [0])],
            [[0, 2], [1, 1]],
            id="resent and accepted",
        ),
        pytest.param(
            [make_batch(1, [0]), make_batch(2, [0]), OutcomeEntry("2", [None])],
            [[0, 1]],
            id="resent as a duplicate",
        ),
        pytest.param(
            [make_batch(1, [0], 1), make_batch(2, [0], 2), make_batch(3, [0], 1)],
            [[0, 2]],
            id="stale versions",
        ),
        pytest.param(
            [make_batch(1, [0], 1), make_batch(2, [0], 2, next_seq=1)],
            [[0, 1]],
            id="accepted before the new version",
        ),
        pytest.param(
            [make_batch(1, [0]), make_batch(2, [None]), make_batch(3, [1])],
            [[0, 1], [-1, 2], [1, 3]],
            id="no seq",
        ),
        pytest.param(
            [
                *(make_batch(1, [0, 1]), OutcomeEntry("1", [0, 1])),
                *(make_batch(2, [0]), OutcomeEntry("2", [0])),
            ],
            [[0, 1], [1, 1], [0, 2]],
            id="rollback",
        ),
    ],
)
def test_each_frame_that_may_have_been_accepted_is_read_once(tmp_path, entries, expected):
    recording = eitflow.read(write_log(tmp_path / "s.eitlog", entries))
    assert [frame.voltages.tolist() for frame in recording] == expected


def test_log_truncated_at_any_byte_has_its_complete_batches(tmp_path):
    entries = [make_batch(1, [0]), OutcomeEntry("1", [0]), make_batch(2, [1])]
    content = (path := write_log(tmp_path / "s.eitlog", entries)).read_bytes()
    setup_end, first_end, _, second_end = (i for i, byte in enumerate(content) if byte == 10)
    for size in range(setup_end, len(content)):
        path.write_bytes(content[:size])
        assert eitflow.read(path).length == (size >= first_end) + (size >= second_end)


def test_accepted_frame_on_a_damaged_line_is_a_fault(tmp_path):
    path = write_log(tmp_path / "s.eitlog", [make_batch(1, [0]), OutcomeEntry("1", [0])])
    path.write_bytes(path.read_bytes().replace(b"voltages", bytes(8)))
    [frame] = eitflow.read(path)
    assert "damaged" in frame.fault


def test_other_content_is_rejected(tmp_path):
    (tmp_path / "s.eitlog").write_text("1,2,3\n")
    with pytest.raises(eitflow.InputError, match="not a recording from"):
        eitflow.read(tmp_path / "s.eitlog")
