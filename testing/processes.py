"""Redis, gateway and worker subprocesses on free ports, as context managers that kill on exit."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import redis

ROOT = Path(__file__).parents[1]
EITFLOW = (Path(sys.executable).with_name("eitflow"),)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, timeout=60):
    """Poll `condition` for up to `timeout` seconds, and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} was not true within {timeout} s"
        time.sleep(0.02)
    return value


class ManagedProcess:
    """A subprocess whose output is captured. `settings` become EITFLOW_* variables."""

    def __init__(self, command, **settings):
        self.command = [str(part) for part in command]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EITFLOW_")}
        overrides = {f"EITFLOW_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
        self.environment = inherited | overrides
        self._log_file = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self._log_file.close()

    def spawn(self):
        self._log_offset = len(self.read_log())
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            cwd=ROOT,
            stdout=self._log_file,
            stderr=self._log_file,
        )

    def start(self):
        self.spawn()
        try:
            self.wait_for(self.is_up)
        except BaseException:
            self.kill()
            raise
        return self

    def is_up(self):
        raise NotImplementedError

    def wait_for(self, condition):
        def check_condition():
            assert self.process.poll() is None, f"{self.command} exited:\n{self.read_log()}"
            return condition()

        wait_until(check_condition, timeout=240)  # The first start includes JIT compilation.

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def read_log(self):
        return Path(self._log_file.name).read_text()


class RedisProcess(ManagedProcess):
    """A Redis with the durable settings of docs/operations.md, unless `options` override them."""

    def __init__(self, directory, *options):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        location = ["--bind", "127.0.0.1", "--port", self.port, "--dir", directory]
        durability = ["--appendonly", "yes", "--appendfsync", "always"]
        no_snapshots = ["--save", "", "--rdbcompression", "no"]
        super().__init__(["redis-server", *location, *durability, *no_snapshots, *options])

    def is_up(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.dbsize() >= 0
        except redis.ConnectionError:
            return False


class GatewayProcess(ManagedProcess):
    """`eitflow serve`. Keyword arguments are its settings."""

    def __init__(self, program=EITFLOW, **settings):
        settings = {"port": find_free_port(), "refiners": 0, **settings}
        self.port = settings["port"]
        self.url = f"http://127.0.0.1:{self.port}"
        self.ws_url = f"ws://127.0.0.1:{self.port}"
        super().__init__([*program, "serve"], **settings)

    def is_up(self):
        return self._is_endpoint_ok("/healthz")

    def wait_until_ready(self):
        self.wait_for(lambda: self._is_endpoint_ok("/readyz"))

    def _is_endpoint_ok(self, path):
        try:
            # Without verify=False, each call would spend 20 ms on loading certificates.
            return httpx.get(self.url + path, verify=False).is_success
        except httpx.TransportError:
            return False


class WorkerProcess(ManagedProcess):
    """`eitflow worker`. Keyword arguments are its settings."""

    def __init__(self, program=EITFLOW, **settings):
        super().__init__([*program, "worker"], **{"refiners": 0, **settings})

    def is_up(self):
        return "worker started" in self.read_log()[self._log_offset :]
