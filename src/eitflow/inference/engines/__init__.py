"""Engines: the backends that run a bundle's network."""

from eitflow.inference.engines.cuda_graph import GpuEngine
from eitflow.inference.engines.protocol import Engine, EngineName
from eitflow.inference.engines.selection import build_tensorrt_cache, open_engine

__all__ = ["Engine", "EngineName", "GpuEngine", "build_tensorrt_cache", "open_engine"]
