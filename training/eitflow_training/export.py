"""Export of a trained flow as a bundle, verified against the flow's own output in torch."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from eitflow.bundles import Bundle, Manifest
from eitflow.bundles.bundle import BATCH, CONSTANTS, DENSITY, PROGRAM, SAMPLER, WEIGHTS
from eitflow.eit.spec import EitSpec
from eitflow.flows.flow import Flow
from eitflow.flows.graphs import BatchGraph, DensityGraph, SamplerGraph, load_flow
from eitflow.inference.engines.cpu import CpuEngine
from eitflow.inference.engines.program.engine import ProgramEngine
from eitflow.inference.engines.protocol import (
    GRAPH_FRAME_COUNT,
    GRAPH_SAMPLE_COUNT,
    SAMPLE_TOLERANCE,
)
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import BundleError
from eitflow_training.onnx_graphs import to_onnx
from eitflow_training.program_graph import extract_program_graph
from eitflow_training.progress import console
from eitflow_training.publish import check_destination, create_staging_directory, publish_bundle
from eitflow_training.seeds import TrainingStage, create_rng

PROGRAM_TOLERANCE = 0.01
"""The largest error of a sample from the 16-bit kernel, in posterior standard deviations."""


def export_bundle(flow: Flow, constants: bytes, manifest: Manifest, directory: Path) -> Bundle:
    """Write `flow` and its serialized `constants` to the staging `directory` as a bundle.

    Raise BundleError if the graphs do not match torch.
    """
    weights = safetensors.torch.save({name: w.half() for name, w in flow.state_dict().items()})
    flow.load_state_dict(safetensors.torch.load(weights))
    rng = create_rng(manifest.recipe.seed, TrainingStage.EXPORT)
    features, noise = (
        torch.from_numpy(0.5 * rng.standard_normal(shape, np.float32))
        for shape in ((1, manifest.features), (40, manifest.dimension))
    )
    files = {WEIGHTS: weights, CONSTANTS: constants}
    files[SAMPLER] = to_onnx(SamplerGraph(flow), features, noise[:7], weights)
    if manifest.recipe.problem.has_likelihood:
        files[DENSITY] = to_onnx(DensityGraph(flow), features, noise[:7], weights)
    if isinstance(manifest.recipe.problem, EitSpec):  # only EIT frames are streamed
        batch_features = torch.zeros(GRAPH_FRAME_COUNT, manifest.features)
        batch_noise = torch.zeros(GRAPH_SAMPLE_COUNT, manifest.dimension)
        files[BATCH] = to_onnx(BatchGraph(flow), batch_features, batch_noise, weights)

    bundle = Bundle(directory, manifest)
    for name, content in files.items():
        bundle = bundle.with_file(name, content)
    _verify_graphs(bundle, flow, features, noise)
    return _add_program(bundle, flow.dimension, features[0].numpy(), noise.numpy())


def export_existing_bundle(bundle: Bundle, directory: Path, overwrite: bool = False) -> Bundle:
    """Rebuild the graphs of `bundle` from its weights, and write the result to `directory`."""
    check_destination(directory, bundle.manifest.training_budget, overwrite)
    flow, constants = load_flow(bundle), bundle.read(CONSTANTS)
    with create_staging_directory(directory) as staging_directory:
        staged = export_bundle(flow, constants, bundle.manifest, staging_directory)
        return publish_bundle(staged, directory)


def _add_program(bundle: Bundle, dimension: int, features: Array, noise: Array) -> Bundle:
    """Add the program for the 16-bit CPU kernel, unless that precision would alter the samples."""
    extended = bundle.with_file(PROGRAM, extract_program_graph(bundle.read(SAMPLER), dimension))
    expected = CpuEngine(bundle).sample(features, noise)
    errors = np.abs(ProgramEngine(extended).sample(features, noise) - expected)
    if (errors <= PROGRAM_TOLERANCE * expected.std(axis=0)).all():
        return extended
    console.print("the posterior is too narrow for 16-bit products, so the CPU will use float32")
    (bundle.directory / PROGRAM).unlink()
    bundle.write_manifest()
    return bundle


@torch.no_grad()
def _verify_graphs(bundle: Bundle, flow: Flow, features: torch.Tensor, noise: torch.Tensor) -> None:
    engine, inputs = CpuEngine(bundle), (features[0].numpy(), noise.numpy())
    errors = [engine.sample(*inputs) - SamplerGraph(flow)(features, noise)[0].numpy()]
    if DENSITY in bundle.manifest.files:
        samples, jacobians, log_fold = DensityGraph(flow)(features, noise)
        log_density = -noise.square().sum(1) / 2 - jacobians.slogdet().logabsdet - log_fold
        onnx_samples, onnx_density = engine.sample_with_density(*inputs)
        errors += [onnx_samples - samples.numpy(), (onnx_density - log_density.numpy()) / 10]
    if not (max_error := np.max([np.abs(error).max() for error in errors])) < SAMPLE_TOLERANCE:
        raise BundleError(
            f"the ONNX graph differs from torch by {max_error:.2g} (tolerance {SAMPLE_TOLERANCE}), "
            "so no bundle was written; try the versions of torch and onnxruntime in constraints.txt"
        )
