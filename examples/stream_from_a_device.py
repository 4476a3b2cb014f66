"""Stream frames from a simulated device, to watch in the viewer.

Usage: python stream_from_a_device.py [URL] [SECONDS]

Start `eitflow serve` first. For your own device, replace `read_frame` and the rig.
"""

import sys
import time

import numpy as np

from eitflow import Client
from eitflow.eit.phantoms import ellipse_readings

url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"
seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 60
FRAME_RATE, EMPTY_FRAME_COUNT = 20, 10
rng = np.random.default_rng()


def read_frame(index):
    """Simulate frame `index` of a tank that is empty at first, then has a circling plastic rod."""
    time.sleep(1 / FRAME_RATE)
    rod = [0.5 * np.cos(index / FRAME_RATE), 0.5 * np.sin(index / FRAME_RATE), 0.2, 0.2]
    (voltages,) = ellipse_readings(np.array([[rod]]), 1 if index < EMPTY_FRAME_COUNT else 0.01)
    return voltages * rng.normal(1, 0.001, len(voltages))


with (
    Client(url) as client,
    client.stream(
        "device", "tank16", rig="benchmark", reference_frames=EMPTY_FRAME_COUNT, on_event=print
    ) as stream,
):
    for index in range(int(seconds * FRAME_RATE)):
        stream.send(read_frame(index))
