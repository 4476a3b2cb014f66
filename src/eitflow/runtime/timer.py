"""Wall-clock timing of consecutive processing stages."""

import time


class StageTimer:
    """Starts on construction. `milliseconds` maps each recorded stage to its duration."""

    def __init__(self) -> None:
        self.milliseconds: dict[str, float] = {}
        self._stage_start = time.perf_counter()

    def record_stage(self, stage: str) -> None:
        """Record the time since the previous stage ended as the duration of `stage`."""
        start, self._stage_start = self._stage_start, time.perf_counter()
        self.milliseconds[stage] = round(1e3 * (self._stage_start - start), 3)
