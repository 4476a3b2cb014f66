"""Low-priority child processes, so that live frames keep the GIL and the CPU."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from eitflow_service import logs
from eitflow_service.settings import ServiceSettings

NICE_INCREMENT = 10


class ChildProcess:
    def __init__(self, target: str, settings: ServiceSettings) -> None:
        """Run `target`, "MODULE:FUNCTION", on `settings` and the other end of `pipe`.

        Only the child imports MODULE, as a gateway on Redis must not load the numerical libraries.
        """
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        arguments = target, settings, child_pipe
        self.process = context.Process(target=_run_child, args=arguments, daemon=True)
        self.process.start()
        child_pipe.close()
        if hasattr(os, "setpriority") and self.process.pid:
            # The parent sets it, because on Linux only threads that start later inherit it.
            priority = os.getpriority(os.PRIO_PROCESS, 0) + NICE_INCREMENT
            os.setpriority(os.PRIO_PROCESS, self.process.pid, priority)

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


def _run_child(target: str, settings: ServiceSettings, pipe: Connection) -> None:
    # A signal sent to the process group must not abort a job that the parent is draining.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure(settings.log_level)
    resolve_name(target)(settings, pipe)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
