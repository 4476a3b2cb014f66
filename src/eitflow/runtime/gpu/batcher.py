"""A single-threaded executor that merges compatible queued calls into batches."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

ItemT = TypeVar("ItemT")
OutputT = TypeVar("OutputT")

THREAD_NAME = "eitflow-gpu"


@dataclass(eq=False)
class _QueuedCall:
    function: Callable[[list[Any]], Sequence[Any]]
    key: Hashable
    max_batch_size: int
    item: Any
    future: Future[Any] = field(default_factory=Future)


class BatchingExecutor:
    """Runs calls on one thread. It never waits for a batch to fill, so it adds no latency."""

    def __init__(self) -> None:
        self._queue: list[_QueuedCall] = []
        self._queue_changed = threading.Condition()
        self._thread = threading.Thread(target=self._serve_calls, name=THREAD_NAME, daemon=True)
        self._thread.start()

    def run(self, function: Callable[[], OutputT]) -> OutputT:
        """Call `function` on the executor's thread and return its result."""
        return self.submit_batched(lambda _: [function()], None, max_batch_size=1)

    def submit_batched(
        self,
        function: Callable[[list[ItemT]], Sequence[OutputT]],
        item: ItemT,
        *,
        max_batch_size: int,
        key: Hashable = None,
    ) -> OutputT:
        """Block until `function` has processed `item`, and return the output for it.

        Up to `max_batch_size` queued items with the same `function` and `key` share one call.
        """
        if threading.current_thread() is self._thread:
            return function([item])[0]
        call = _QueuedCall(function, key, max_batch_size, item)
        with self._queue_changed:
            self._queue.append(call)
            self._queue_changed.notify()
        output: OutputT = call.future.result()
        return output

    def _serve_calls(self) -> None:
        while True:
            _execute_batch(self._dequeue_batch())

    def _dequeue_batch(self) -> list[_QueuedCall]:
        with self._queue_changed:
            self._queue_changed.wait_for(lambda: self._queue)
            first = self._queue[0]
            batch = [
                call
                for call in self._queue
                if (call.function, call.key) == (first.function, first.key)
            ][: first.max_batch_size]
            for call in batch:
                self._queue.remove(call)
        return batch


def _execute_batch(batch: list[_QueuedCall]) -> None:
    try:
        outputs = list(zip(batch, batch[0].function([call.item for call in batch]), strict=True))
    except Exception as error:
        if len(batch) == 1:
            batch[0].future.set_exception(error)
        else:  # Retry separately, so that one invalid item does not fail the others.
            for call in batch:
                _execute_batch([call])
    else:
        for call, output in outputs:
            call.future.set_result(output)
