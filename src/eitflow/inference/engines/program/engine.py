"""The CPU engine that runs ONNX Runtime once per frame, and the 16-bit kernel on the samples."""

from typing import NamedTuple

import numpy as np

from eitflow.bundles.bundle import PROGRAM, SAMPLER, Bundle
from eitflow.inference.engines.cpu import CpuEngine
from eitflow.inference.engines.onnx_sessions import create_cpu_session
from eitflow.inference.engines.program.assembler import AssembledProgram
from eitflow.inference.engines.program.kernel import Operands, execute_program
from eitflow.inference.engines.program.steps import (
    CONSTANTS,
    PARAMETERS,
    PROGRAM_METADATA_KEY,
    SampleProgram,
)
from eitflow.numerics.simd import CPU_FEATURES, LANE_COUNT, allocate_vectors
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import BundleError

_MAX_MEMO_SAMPLE_COUNT = 4096


class _Memo(NamedTuple):
    """The latest noise with its constant products. The frames of a session share their noise."""

    noise: Array
    products: Array


def open_cpu_engine(bundle: Bundle) -> CpuEngine:
    """Return the faster CPU engine for `bundle`. Without AVX2, float32 products are faster."""
    has_program = PROGRAM in bundle.manifest.files
    return ProgramEngine(bundle) if has_program and "+avx2" in CPU_FEATURES else CpuEngine(bundle)


class ProgramEngine(CpuEngine):
    """`sample_with_density` stays in float32, so MCMC's proposals have their exact density."""

    def _load_sampler(self) -> None:
        bundle = self._bundle
        bundle.read(SAMPLER)  # A damaged bundle must be rejected on every CPU.
        self._operand_session = create_cpu_session(bundle, PROGRAM)
        self._memo = _Memo(np.empty(0), np.empty(0))
        try:
            self._load_program()
        except ValueError as error:
            raise BundleError(
                f"{bundle.directory / PROGRAM} has an invalid program ({error}); "
                "export the bundle again"
            ) from error

    def _load_program(self) -> None:
        metadata = self._operand_session.get_modelmeta().custom_metadata_map
        stored = SampleProgram.model_validate_json(metadata[PROGRAM_METADATA_KEY])
        self._program = program = AssembledProgram(stored)
        manifest = self._bundle.manifest
        features = np.zeros(manifest.features)
        constants = self._compute_output(CONSTANTS, features)
        self._constant_words = program.constant_matrices.quantize_matrices(constants)
        # The kernel checks no bounds.
        if len(self._compute_output(PARAMETERS, features)) < program.parameter_count:
            raise ValueError(f"it needs {program.parameter_count} parameters")
        if stored.steps[-1].width > manifest.dimension:
            raise ValueError(f"its result is longer than the dimension, {manifest.dimension}")

    def sample(self, features: Array, noise: Array) -> Array:
        program, parameters = self._program, self._compute_output(PARAMETERS, features)
        frame_words = program.frame_matrices.quantize_matrices(parameters)
        operands = Operands(self._constant_words, frame_words, parameters)
        samples = np.empty((len(noise), self._bundle.manifest.dimension), np.float32)
        samples[:] = noise
        vectors, memo = allocate_vectors(program.vector_count), self._memo
        tile_count = -(-len(noise) // LANE_COUNT)
        if len(noise) > _MAX_MEMO_SAMPLE_COUNT:
            no_products = allocate_vectors(tile_count, 0)
            execute_program(program.instructions, operands, no_products, vectors, samples)
        elif np.array_equal(noise, memo.noise):
            execute_program(program.loading_instructions, operands, memo.products, vectors, samples)
        else:
            memo = _Memo(noise.copy(), allocate_vectors(tile_count, program.memo_size))
            execute_program(program.storing_instructions, operands, memo.products, vectors, samples)
            self._memo = memo
        return samples

    def _compute_output(self, name: str, features: Array) -> Array:
        inputs = {"features": features.astype(np.float32)[None]}
        output: Array = self._operand_session.run([name], inputs)[0]
        return output
