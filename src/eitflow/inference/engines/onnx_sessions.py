"""ONNX Runtime sessions for a bundle's graphs."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from eitflow.bundles.bundle import WEIGHTS, Bundle
from eitflow.inference.engines.protocol import GRAPH_SAMPLE_COUNT
from eitflow.runtime.errors import EngineError

SAMPLE_AXIS = "draw"
"""The stored name of the graphs' dynamic axis."""
CPU_PROVIDERS = ["CPUExecutionProvider"]


def import_onnxruntime() -> Any:
    """Return the `onnxruntime` module, or raise `EngineError` if it is not installed."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise EngineError(
            "ONNX Runtime is not installed: install eitflow with the [cpu] or the [gpu] extra"
        ) from None
    return onnxruntime


def create_session_options() -> Any:
    """Return the options of a single-threaded session that logs only errors."""
    options = import_onnxruntime().SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # The arena never frees the largest request's memory.
    options.log_severity_level = 3
    return options


def create_cpu_session(bundle: Bundle, graph_name: str, options: Any = None) -> Any:
    """Return a CPU session for the file `graph_name` of `bundle`."""
    options = options or create_session_options()
    options.enable_mem_pattern = False  # Its one large allocation per call causes page faults.
    # Loaded from memory, so that the runtime reads only bytes that passed the hash check.
    weights = bundle.read(WEIGHTS)
    options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
    return import_onnxruntime().InferenceSession(bundle.read(graph_name), options, CPU_PROVIDERS)


def freeze_graph(bundle: Bundle, graph_name: str) -> bytes:
    """Return the graph for GRAPH_SAMPLE_COUNT samples, with weights embedded and constants folded.

    Only floating-point arithmetic remains, so no node has to run on the CPU.
    """
    with TemporaryDirectory() as directory:
        path = Path(directory) / graph_name
        create_cpu_session(bundle, graph_name, _create_freezing_options(path))
        # The runtime inlines function operators after folding constants, so fold a second time.
        options = _create_freezing_options(path)
        import_onnxruntime().InferenceSession(path.read_bytes(), options, CPU_PROVIDERS)
        return path.read_bytes()


def _create_freezing_options(output_path: Path) -> Any:
    options = create_session_options()
    options.add_free_dimension_override_by_name(SAMPLE_AXIS, GRAPH_SAMPLE_COUNT)
    options.graph_optimization_level = import_onnxruntime().GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(output_path)
    return options
