"""All output files of a recording. An error loses neither imaged frames nor earlier files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from eitflow.io.output_paths import check_output_path
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import Writer, WriterContext
from eitflow.io.writers.registry import get_writer_class
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.runtime.errors import EitflowError, OutputError


class OutputSet:
    """A context manager that publishes the files on exit, even after an error."""

    def __init__(self, paths: Iterable[Path], context: WriterContext, *, overwrite: bool) -> None:
        self._writers: dict[OutputFile, Writer] = {}
        self._messages: list[str] = []
        for path in {path.resolve(): path for path in paths}.values():
            check_output_path(path, overwrite=overwrite)
            output = OutputFile(path)
            self._writers[output] = get_writer_class(path)(output, context)

    def __enter__(self) -> Self:
        return self

    def write_frame(self, outcome: FrameOutcome) -> None:
        """Write `outcome` to each file. Raise OutputError if one of them fails."""
        for output, writer in self._writers.items():
            try:
                writer.write_frame(outcome)
            except OSError as error:
                raise OutputError(_describe_failure(output, error)) from error

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        """Raise OutputError, naming where the frames are, if any file is not complete."""
        for output, writer in self._writers.items():
            self._finish_file(output, writer, is_complete=error is None)
        if not self._messages:
            return
        if error is None or isinstance(error, EitflowError | OSError):
            lines = dict.fromkeys([str(error), *self._messages] if error else self._messages)
            raise OutputError("\n".join(lines)) from error
        error.add_note("\n".join(self._messages))

    def _finish_file(self, output: OutputFile, writer: Writer, *, is_complete: bool) -> None:
        try:
            writer.close()
            output.publish(is_complete=is_complete)
        except Exception as error:  # whatever it is, the other files must still be finished
            output.discard()
            self._messages.append(_describe_failure(output, error))
            if directory := output.recovery_directory:
                self._messages.append(f"the imaged frames are in {directory}, as .npy files")
        else:
            output.delete_recovery_directory()
            if not is_complete:
                self._messages.append(f"the frames imaged until then are in {output.path}")


def _describe_failure(output: OutputFile, error: Exception) -> str:
    return f"cannot write {output.destination}: {getattr(error, 'strerror', None) or error}"
