"""The send window against a model of the service, under any sequence of faults."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow.client import FrameError, Gap
from eitflow.client.send_window import WINDOW_SIZE, SendWindow

INVALID_READING = -1.0


class ProtocolModel:
    """A send window and a fake service. A frame's only reading is its number, which is echoed."""

    def __init__(self):
        self.window = SendWindow("first", 0)
        self.uid = "first"
        self.accepted = []
        self.expected = []

    def add_valid_frame(self):
        seq = self.window.add_frame(np.array([float(len(self.expected))]), 0.0)
        self.expected.append((seq, str(float(seq))))

    def add_rejected_frame(self):
        self.expected.append((self.window.add_frame(np.array([INVALID_READING]), 0.0), "rejected"))

    def add_unsendable_frame(self):
        self.expected.append((self.window.add_frame(np.empty(0), None, "unsendable"), "unsendable"))

    def deliver_batch(self):
        for message in self.window.start_batch():
            if message["voltages"][0] == INVALID_READING:
                self.window.record_rejection(message["seq"], "rejected")
                return
            self._accept_frame(message)
            self.window.record_ack(message["seq"])

    def deliver_one_and_disconnect(self):
        for message in self.window.start_batch()[:1]:
            if message["voltages"][0] != INVALID_READING:
                self._accept_frame(message)
        self.window.resume(self.uid, len(self.accepted))

    def drop_batch(self):
        self.window.start_batch()

    def send_result(self):
        if (seq := self.window.base_seq) < len(self.accepted):
            detail = str(self.accepted[seq])
            self.window.record_result(
                {"type": "error", "seq": seq, "code": "echo", "detail": detail}
            )

    def restart_service(self):
        self.uid, self.accepted = self.uid + "'", []
        self.window.resume(self.uid, 0)

    def _accept_frame(self, message):
        assert message["seq"] <= len(self.accepted)
        if message["seq"] == len(self.accepted):
            self.accepted.append(float(message["voltages"][0]))


STEPS = [step for name, step in vars(ProtocolModel).items() if callable(step) and name[0] != "_"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(STEPS), min_size=10, max_size=80))
def test_every_frame_gets_its_own_event_once_and_in_order(steps):
    model = ProtocolModel()
    for step in steps:
        step(model)
    for _ in steps:
        model.deliver_batch()
        model.send_result()
    assert [(event.seq, event.detail) for event in model.window.events] == model.expected
    assert len(set(model.accepted)) == len(model.accepted)


def test_frames_in_flight_are_limited_to_the_window_size():
    model = ProtocolModel()
    for _ in range(2 * WINDOW_SIZE):
        model.add_valid_frame()
    model.deliver_batch()
    model.deliver_batch()
    assert len(model.accepted) == WINDOW_SIZE


def test_gap_uses_the_callers_sequence_numbers():
    model = ProtocolModel()
    model.add_unsendable_frame()
    for _ in range(3):
        model.add_valid_frame()
    model.deliver_batch()
    model.window.record_result({"type": "gap", "first": 0, "last": 1})
    model.send_result()
    assert list(model.window.events)[1:] == [Gap(1, 2), FrameError(3, "echo", "3.0")]


def test_result_is_not_reported_until_the_frame_with_its_seq_is_acked():
    model = ProtocolModel()
    model.add_valid_frame()
    model.drop_batch()
    model.accepted.append(99.0)  # From a producer that has replaced this one.
    model.send_result()
    assert not model.window.events
    model.restart_service()
    model.deliver_batch()
    model.send_result()
    assert list(model.window.events) == [FrameError(0, "echo", "0.0")]
