"""Every result is of its own frame and the intended reference, under any sequence of faults."""

import secrets
import socket
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from eitflow import Client, ConflictError, Result
from eitflow.client import transport
from testing.stub_worker import make_frame
from tests.client.echo_service import TANK, get_echoes, start_echo_service

frame_counts = st.integers(0, 4)
"""The number of frames to average into a reference. 0 gives the reference explicitly."""
on_redis = precondition(lambda machine: machine.service.redis_process)


class ProducerMachine(RuleBasedStateMachine):
    """Each frame and each explicit reference has its own number, which the results echo."""

    def __init__(self, service, websockets):
        super().__init__()
        self.service, self.websockets = service, websockets
        self.client, self.name = Client(service.url), secrets.token_hex(4)
        self.last_number = 0

    @initialize(frame_count=frame_counts)
    def open_stream(self, frame_count):
        reference = self._expect_new_reference(frame_count)
        options = {"reference_frames": frame_count} if frame_count else {"reference": reference}
        self.stream, self.expected = self.client.stream(self.name, **TANK, **options), []

    @rule(frame_count=frame_counts)
    def replace_producer(self, frame_count):
        self._close_and_check_stream()
        self.open_stream(frame_count)

    @rule()
    def reject_newcomer(self):
        self._send_until_accepted()
        with pytest.raises(ConflictError):
            self.client.stream(self.name, **TANK, reference=make_frame(-1))

    @rule(count=st.integers(1, 40))
    def send_frames(self, count):
        for _ in range(count):
            self.last_number += 1
            self.stream.send(make_frame(self.last_number))
            if self.frames_left:
                self.frames_left -= 1
                self.averaged.append(self.last_number)
                self.reference = self.averaged[0] if self.frames_left else np.mean(self.averaged)
            self.expected.append((self.last_number, self.reference))

    @rule(frame=st.sampled_from([[1.0], ["text"]]))
    def send_invalid_frame(self, frame):
        self.stream.send(frame)
        self.expected.append(None)

    @rule(frame_count=frame_counts)
    def post_reference(self, frame_count):
        self._send_until_accepted()
        reference = self._expect_new_reference(frame_count)
        body = {"frames": frame_count} if frame_count else {"reference": reference}
        path = f"/v1/streams/{self.name}/reference"
        self.service.api.send_json("POST", path, body).raise_for_status()

    @rule()
    def drop_connections(self):
        while self.websockets:
            with suppress(OSError):
                self.websockets.pop().socket.shutdown(socket.SHUT_RDWR)

    @rule()
    def restart_gateway(self):
        self.service.restart_gateway()

    @on_redis
    @rule()
    def save_redis(self):
        self.service.save_redis()

    @on_redis
    @rule()
    def roll_back_redis(self):
        self.service.roll_back_redis()

    def teardown(self):
        with self.client:
            self._close_and_check_stream()

    def _send_until_accepted(self):
        """The frame shows that the producer has noticed every earlier fault."""
        self.send_frames(1)
        self.stream.wait_until_accepted()

    def _expect_new_reference(self, frame_count):
        self.last_number += 1
        self.frames_left, self.averaged, self.reference = frame_count, [], self.last_number
        return make_frame(self.reference)

    def _close_and_check_stream(self):
        self.send_frames(2)
        self.stream.close()
        events = list(self.stream)
        assert np.diff([event.seq for event in events]).tolist() == (len(events) - 1) * [1]
        actual = [get_echoes([item])[0] if isinstance(item, Result) else None for item in events]
        assert actual == self.expected


@pytest.mark.parametrize("broker_name", ["memory", "redis"])
def test_every_result_has_its_own_frame_and_the_intended_reference(broker_name, tmp_path):
    websockets, connect = [], transport.connect

    def connect_and_record(*arguments, **options):
        websockets.append(websocket := connect(*arguments, **options))
        return websocket

    budget = settings(
        max_examples=4,
        stateful_step_count=25,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with (
        start_echo_service(broker_name, tmp_path) as service,
        patch.object(transport, "connect", connect_and_record),
    ):
        run_state_machine_as_test(lambda: ProducerMachine(service, websockets), settings=budget)
