"""The viewer's lag and memory: python -m benchmarks.viewer [SECONDS] [RATE].

The worker replays precomputed results of full size, so that the cores are free for the browser.
The gateway and the page are the real ones.
"""

import json
import re
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from websockets.sync.client import connect

import eitflow
from eitflow.eit.phantoms import phantom_frames
from eitflow.schemas.wire import from_msgpack, to_msgpack
from eitflow_cli.pacing import ScheduledFrame, throttle_frames
from eitflow_service.responses import JobResult
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing.processes import ManagedProcess, find_free_port, wait_until

REPORT_COUNT, PROBES_PER_REPORT = 10, 20
MAX_UNACKNOWLEDGED = 200  # frames sent before their acknowledgements are read
CHROMIUM_OPTIONS = [
    "--headless",
    "--no-sandbox",
    "--window-size=1440,900",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
]
DEBUGGER_URL_KEY = "webSocketDebuggerUrl"
COLUMNS = "seconds frames/s behind max age_ms max heap_MB nodes browser_MB"


def create_replay_loader(frames):
    """Return an executor loader that looks up the precomputed result of each of `frames`."""
    star, responses = eitflow.load("star"), {}
    for voltages in frames:
        fields = star.posterior(voltages, samples=200, include=["sample_images"]).to_message()
        responses[voltages.tobytes(), "request"] = dict(fields)
        del fields["sample_images"]
        responses[voltages.tobytes(), "stream"] = fields

    def execute_job(job, payload):
        kind = "request" if job.seq is None else "stream"
        return JobResult(dict(responses[payload.observation.tobytes(), kind]))

    return lambda settings: (execute_job, "replay")


def produce_frames(client, frames, rate, stop):
    """Send directly to the websocket, because a `Stream` would also read every result."""
    client.stream("bench", "star").close()
    schedule = (ScheduledFrame(voltages, None, 1 / rate) for voltages in cycle(frames))
    url = f"{client.url.replace('http', 'ws')}/v1/streams/bench/frames"
    with connect(url, max_queue=None) as socket:
        for count, (voltages, *_) in enumerate(throttle_frames(schedule)):
            socket.send(to_msgpack({"voltages": voltages}))
            if count >= MAX_UNACKNOWLEDGED and from_msgpack(socket.recv())["type"] != "ack":
                print("a frame was rejected", file=sys.stderr)
            if stop.is_set():
                return


@contextmanager
def launch_chromium(url):
    """Open `url`, and yield functions that call DevTools on the page and on the browser.

    Playwright is unsuitable: it records the network, so the browser retains every response.
    """
    port = find_free_port()
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile, ExitStack() as stack:
        options = [
            f"--user-data-dir={profile}",
            f"--remote-debugging-port={port}",
            *CHROMIUM_OPTIONS,
        ]
        browser = ManagedProcess(["chromium", *options, url])
        browser.spawn()
        stack.callback(browser.terminate)
        wait_until(lambda: "DevTools listening" in browser.read_log())
        list_url, version_url = (
            f"http://127.0.0.1:{port}/json/{name}" for name in ("list", "version")
        )
        [page] = wait_until(lambda: [p for p in httpx.get(list_url).json() if p["type"] == "page"])
        targets = page, httpx.get(version_url).json()
        yield [
            partial(call_devtools, stack.enter_context(connect(t[DEBUGGER_URL_KEY])))
            for t in targets
        ]


def call_devtools(socket, method, **params):
    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
    return json.loads(socket.recv())["result"]


def read_text(page, element_id):
    expression = f"document.getElementById('{element_id}')?.textContent"
    return page("Runtime.evaluate", expression=expression)["result"].get("value")


def measure_lag(page, client):
    """Return the frames behind the newest accepted one, and the age in ms that the page shows."""
    newest = client.streams()[0]["next_seq"] - 1
    behind, (age, unit) = newest - int(read_text(page, "seq")), read_text(page, "age").split()
    return behind, float(age) * (1 if unit == "ms" else 1000)


def measure_memory(page, browser):
    """Return the live heap and its buffers in MB, the DOM node count, and the browser's MB."""
    processes = browser("SystemInfo.getProcessInfo")["processInfo"]
    rollups = (Path(f"/proc/{p['id']}/smaps_rollup").read_text() for p in processes)
    kilobytes = sum(int(re.search(r"Pss:\s+(\d+)", rollup)[1]) for rollup in rollups)
    page("HeapProfiler.collectGarbage")
    heap, nodes = page("Runtime.getHeapUsage"), page("Memory.getDOMCounters")["nodes"]
    return round((heap["usedSize"] + heap["backingStorageSize"]) / 1e6, 2), nodes, kilobytes // 1000


def print_report(page, browser, client, seconds):
    wait_until(lambda: read_text(page, "state") == "Live")
    print(*(f"{name:>10}" for name in COLUMNS.split()))
    start = time.monotonic()
    for row in range(1, REPORT_COUNT + 1):
        since, first, lags = time.monotonic(), int(read_text(page, "seq")), []
        while time.monotonic() < start + seconds * row / REPORT_COUNT or not lags:
            time.sleep(seconds / REPORT_COUNT / PROBES_PER_REPORT)
            lags.append(measure_lag(page, client))
        rate = (int(read_text(page, "seq")) - first) / (time.monotonic() - since)
        statistics = np.column_stack([np.median(lags, axis=0), np.max(lags, axis=0)]).ravel()
        values = (
            *np.round([time.monotonic() - start, rate, *statistics]),
            *measure_memory(page, browser),
        )
        print(*(f"{value:10g}" for value in values), flush=True)


def main(seconds=600, rate=200):
    frames, stop = phantom_frames("breathing")[:180].astype(float), threading.Event()
    settings = ServeSettings(port=0, refiners=0, threads=1, log_level="warning")
    with (
        serve_in_background(settings, create_replay_loader(frames)) as url,
        eitflow.Client(url) as client,
        launch_chromium(url) as (page, browser),
    ):
        producer = threading.Thread(target=produce_frames, args=(client, frames, rate, stop))
        producer.start()
        try:
            print_report(page, browser, client, seconds)
        finally:
            stop.set()
            producer.join()


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
