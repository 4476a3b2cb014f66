"""GIF output: an animation at the recording's frame rate."""

from math import ceil

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.io.plots.scales import create_frame_scales
from eitflow.io.plots.theme import TEXT_COLOR, WARNING_COLOR
from eitflow.io.writers.animation import DEFAULT_FRAME_RATE, AnimationRenderer
from eitflow.io.writers.output_file import OutputFile, append_record
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.schemas.results import Result

MAX_IMAGE_COUNT = 1000
TRANSPARENT_INDEX = 255  # the only color index that the palette does not use
_TRAILER = b";"


class GifWriter:
    """Encodes and writes each image separately, because Pillow's `save` keeps all in memory."""

    def __init__(self, output: OutputFile, context: WriterContext) -> None:
        recording, self._path = context.recording, output.path
        stride = ceil((recording.length or 1) / MAX_IMAGE_COUNT)
        self._renderer = AnimationRenderer(context, stride=stride, dpi=90)
        self._palette = _build_palette(context.first_result)
        # GIF durations are multiples of 10 ms, and viewers slow down those under 20 ms.
        period_ms = round(1000 / (recording.rate or DEFAULT_FRAME_RATE), -1)
        self._duration_ms = min(max(period_ms, 20), 1000)
        self._pixels: NDArray[np.uint8] | None = None

    def write_frame(self, outcome: FrameOutcome) -> None:
        if (pixels := self._renderer.render_outcome(outcome)) is not None:
            record = self._encode_image(Image.fromarray(pixels).convert("RGB"))
            append_record(self._path, record, _TRAILER)

    def close(self) -> None:
        """Do nothing: the file is complete after each image."""

    def _encode_image(self, image: Image.Image) -> bytes:
        """Encode unchanged pixels as transparent, which compresses to almost nothing."""
        image = image.quantize(palette=self._palette, dither=Image.Dither.NONE)
        previous, self._pixels = self._pixels, np.asarray(image)
        if previous is None:
            header = GifImagePlugin.getheader(image, info={"loop": 0, "comment": OUTPUT_SIGNATURE})[
                0
            ]
            return b"".join(header + GifImagePlugin.getdata(image, duration=self._duration_ms))
        delta = Image.fromarray(np.where(self._pixels == previous, TRANSPARENT_INDEX, self._pixels))
        options = {"duration": self._duration_ms, "transparency": TRANSPARENT_INDEX, "disposal": 1}
        return b"".join(GifImagePlugin.getdata(delta, (0, 0), **options))


def _build_palette(result: Result) -> Image.Image:
    """Build one palette for all images, so that colors do not flicker."""
    gradients = [scale.colormap(np.linspace(0, 1, 71)) for scale in create_frame_scales(result)]
    for color, shade_count in ((TEXT_COLOR, 27), (WARNING_COLOR, 15)):
        colormap = LinearSegmentedColormap.from_list("text", [color, "white"])
        gradients.append(colormap(np.linspace(0, 1, shade_count)))
    palette = Image.new("P", (1, 1))
    palette.putpalette((255 * np.vstack(gradients)[:, :3]).round().astype(np.uint8).tobytes())
    return palette
