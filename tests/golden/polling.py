"""Waiting for another process."""

import time

# The first start of a worker compiles its numba kernels.
TIMEOUT_SECONDS = 240


def wait_until(condition):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} was false for {TIMEOUT_SECONDS} s"
        time.sleep(0.05)
    return value
