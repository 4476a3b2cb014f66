"""MP4 output: an H.264 video at the recording's frame rate, encoded by an ffmpeg process."""

import subprocess
from math import ceil

from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.io.writers.animation import DEFAULT_FRAME_RATE, AnimationRenderer
from eitflow.io.writers.output_file import OutputFile
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome

MIN_FRAME_RATE, MAX_FRAME_RATE = 1, 60


class Mp4Writer:
    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        rate = max(context.recording.rate or DEFAULT_FRAME_RATE, MIN_FRAME_RATE)
        stride = ceil(round(rate / MAX_FRAME_RATE, 2))
        self._path, self._rate = output.path, rate / stride
        self._renderer = AnimationRenderer(context, stride=stride, dpi=110)
        self._process: subprocess.Popen[bytes] | None = None

    def write_frame(self, outcome: FrameOutcome) -> None:
        if (pixels := self._renderer.render_outcome(outcome)) is None:
            return
        self._process = self._process or self._start_encoder(*pixels.shape[:2])
        assert self._process.stdin
        self._process.stdin.write(pixels.data)

    def close(self) -> None:
        if self._process is None:
            return
        _, errors = self._process.communicate()
        if status := self._process.returncode:
            reason = errors.decode(errors="replace").strip().partition("\n")[0]
            raise OSError(f"ffmpeg exited with status {status}: {reason}")

    def _start_encoder(self, height: int, width: int) -> subprocess.Popen[bytes]:
        command = (
            f"ffmpeg -loglevel error -xerror -f rawvideo -pixel_format rgba "
            f"-video_size {width}x{height} -framerate {self._rate:.6g} -i pipe:0 "
            # Players require 4:2:0 chroma, which requires even sides.
            "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white -pix_fmt yuv420p"
        )
        return subprocess.Popen(
            [*command.split(), "-metadata", f"comment={OUTPUT_SIGNATURE}", f"file:{self._path}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # the terminal's Ctrl-C must not end it before the last frame
        )
