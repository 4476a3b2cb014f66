"""Each model's time, beside that of the usual method for its problem."""

import time
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from benchmarks.config import BenchmarkConfig
from benchmarks.gaussian.pyeit_peer import create_solver
from benchmarks.local_chains import run_local_chains
from benchmarks.report import Cell, format_cell, format_table
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.target import TargetDistribution
from eitflow.rigs import PRESETS
from eitflow.runtime.threads import limit_blas_threads
from eitflow.schemas.requests import Setup
from testing.workloads import create_problem_function, get_workload, load_model

SAMPLE_COUNT = 1000
CHAIN_COUNT = 16
STEP_COUNT = 1200
PROPOSAL_FIT_SAMPLE_COUNT = 4096
ABC_SIMULATION_COUNT = 100_000


class Baseline(NamedTuple):
    method: str
    milliseconds: float
    is_lower_bound: bool = False


def measure_section(config: BenchmarkConfig) -> str:
    with limit_blas_threads():
        rows = [_format_row(name, *_compare_eit(name, config)) for name in config.eit_models]
        rows += [
            _format_row(name, *_compare_problem(name, config)) for name in config.problem_models
        ]
    return format_table(["Model", "ms", "Peer", "Peer's ms", "Times the model's"], rows)


def _format_row(name: str, milliseconds: float, peer: Baseline) -> list[Cell]:
    prefix = "at least " if peer.is_lower_bound else ""
    figures = peer.milliseconds, peer.milliseconds / milliseconds
    return [f"`{name}`", milliseconds, peer.method, *(prefix + format_cell(f) for f in figures)]


def _compare_eit(name: str, config: BenchmarkConfig) -> tuple[float, Baseline]:
    workload = get_workload(name)
    milliseconds = config.measure_median_ms(workload.create_posterior_function(), workload.frames)
    if workload.options:
        return milliseconds, _time_pyeit(PRESETS[workload.options["rig"]].electrode_count, config)
    target = load_model(name).create_session(Setup()).create_target(workload.frames[0])
    return milliseconds, _time_mcmc(target, config)


def _compare_problem(name: str, config: BenchmarkConfig) -> tuple[float, Baseline]:
    model = load_model(name)
    compute_posterior = create_problem_function(name, SAMPLE_COUNT)
    milliseconds = config.measure_median_ms(compute_posterior, [model.example])
    if model.manifest.recipe.problem.has_likelihood:
        return milliseconds, _time_mcmc(model.create_target(**model.example), config)
    return milliseconds, _time_abc(name)


def _time_pyeit(electrode_count: int, config: BenchmarkConfig) -> Baseline:
    """Time JAC from the adjacent protocol's readings to an image, without its setup."""
    mesh = build_disk_mesh(electrode_count, refinement=0.5)
    solver = create_solver("JAC", mesh)
    solver.setup(p=0.5, lamb=0.01, perm=1.0)
    cell_at_pixel = KDTree(mesh.centroids).query(get_pixel_centers(64))[1]
    milliseconds = config.measure_median_ms(
        lambda frame: to_image(solver.solve(frame, solver.v0)[cell_at_pixel], 64),
        [1.01 * solver.v0],
    )
    return Baseline("pyEIT's JAC", milliseconds)


def _time_mcmc(target: TargetDistribution, config: BenchmarkConfig) -> Baseline:
    """Extrapolate a short run to SAMPLE_COUNT effective samples, without tuning or burn-in."""
    rng = np.random.default_rng(0)
    samples = target.sample_flow(rng, PROPOSAL_FIT_SAMPLE_COUNT)
    proposal = target.laplace_proposal or GaussianProposal.fit(samples)
    step_count = max(round(STEP_COUNT * config.effort), 100)
    run = run_local_chains(rng, target, "pcn", samples[:CHAIN_COUNT], proposal, step_count)
    # Chains that have not mixed owe part of their ESS to their independent initial states.
    milliseconds = 1e3 * run.seconds * SAMPLE_COUNT / run.diagnostics.ess
    return Baseline("pCN", milliseconds, is_lower_bound=not run.diagnostics.r_hat_passes)


def _time_abc(name: str) -> Baseline:
    # Imported lazily, as they import torch and sbi is optional.
    import sbi.inference  # noqa: F401

    from benchmarks.problems.lotka_volterra import run_smc_abc

    model, start = load_model(name), time.process_time()
    observation = np.ravel(model.example["observation"])
    run_smc_abc(model, observation, ABC_SIMULATION_COUNT, np.random.default_rng(0))
    return Baseline("sbi's SMC-ABC", 1e3 * (time.process_time() - start))
