"""VTK output: one grid, with an array for each image of each frame."""

from eitflow.io.vtk import encode_vtk_header, encode_vtk_images
from eitflow.io.writers.output_file import OutputFile, append_record
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome


class VtkWriter:
    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        self._output, self._is_single_frame = output, context.recording.length == 1
        self._pending_header = encode_vtk_header(context.first_result)

    def write_frame(self, outcome: FrameOutcome) -> None:
        if outcome.result:
            name_suffix = "" if self._is_single_frame else f"_{outcome.index}"
            images = encode_vtk_images(outcome.result, name_suffix)
            append_record(self._output.path, self._pending_header + images)
            self._pending_header = b""

    def close(self) -> None:
        """Do nothing: the file is complete after each frame."""
