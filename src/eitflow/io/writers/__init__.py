"""Write results to files one frame at a time, so that memory use is independent of their number."""

from eitflow.io.writers.output_set import OutputSet
from eitflow.io.writers.protocol import WriterContext
from eitflow.io.writers.registry import get_writer_class

__all__ = ["OutputSet", "WriterContext", "get_writer_class"]
