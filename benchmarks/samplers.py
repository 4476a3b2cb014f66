"""Effective samples per forward solve and per second, on the two-disk frame.

python -m benchmarks.samplers star

The comparison favors the local samplers, at no cost to them: they start from posterior samples,
their step size is tuned in advance, and DRAM is given the posterior covariance.
"""

import time

import numpy as np
import typer

import eitflow
from benchmarks.local_chains import run_local_chains
from eitflow.inference.diagnostics import ChainDiagnostics
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.refine import run_refinement
from eitflow.runtime.threads import limit_blas_threads
from eitflow.schemas.requests import RefineOptions, Setup
from testing.reference_posteriors import load_reference_data


def print_efficiency(
    label: str, diagnostics: ChainDiagnostics, solve_count: float, seconds: float
) -> None:
    # Chains that have not mixed owe part of their ESS to their independent initial states.
    bound = "" if diagnostics.converged else "at most "
    print(
        f"{label:<22} {bound}{1000 * diagnostics.ess / solve_count:.3g} per 1,000 solves, "
        f"{bound}{diagnostics.ess / seconds:.3g} per second (R-hat {diagnostics.r_hat:.2f})"
    )


def main(name: str, steps: int = 3000) -> None:
    model, rng = eitflow.load(name), np.random.default_rng(0)
    model.warm_up(refinement=True)
    target = model.create_session(Setup()).create_target(load_reference_data(name)["voltages"][0])

    options, start = RefineOptions(method="imh", proposals=20_000), time.perf_counter()
    samples, imh = run_refinement(rng, target, options, options.proposals, deadline=np.inf)
    seconds = time.perf_counter() - start
    print_efficiency("IMH", ChainDiagnostics(imh.ess, imh.r_hat), imh.forward_solves, seconds)

    prior = GaussianProposal.create_standard(target.dimension)
    for label, method, proposal in [
        ("pCN", "pcn", prior),
        ("random walk", "rwmh", prior),
        ("DRAM", "dram", GaussianProposal.fit(samples)),
        ("pCN, shaped by flow", "pcn", GaussianProposal.fit(target.sample_flow(rng, 4096))),
    ]:
        run = run_local_chains(rng, target, method, samples[: target.chain_count], proposal, steps)
        print_efficiency(label, run.diagnostics, run.solve_count, run.seconds)


if __name__ == "__main__":
    with limit_blas_threads():
        typer.run(main)
