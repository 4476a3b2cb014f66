"""Compare `lotka-volterra` with SMC-ABC, reference particles and flows with fewer simulations."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from numpy.random import Generator

import eitflow
from eitflow import ProblemModel
from eitflow.runtime.arrays import Array
from eitflow_training.recipes import read_recipe
from eitflow_training.tasks.problem.simulation import simulate_prior
from eitflow_training.train import train_bundle
from testing.problems.lotka_volterra import LOG_BOUNDS, TRUTHS
from testing.problems.sbibm import read_table

_PARTICLE_COUNT, _EPOCH_COUNT = 1000, 3


def run_smc_abc(
    model: ProblemModel, observation: Array, simulation_count: int, rng: Generator
) -> Array:
    """Run sbi's SMC-ABC on standardized statistics; return log θ, resampled by weight."""
    from sbi.inference import SMCABC  # in the benchmarks group
    from sbi.utils import BoxUniform

    problem = model.problem
    scale = simulate_prior(problem, 2000, rng)["values"][..., 0].std(axis=0)

    def simulate_statistics(log_rates: torch.Tensor) -> torch.Tensor:
        rates = log_rates.double().exp().numpy()
        values = problem.simulator(rates, np.empty((len(rates), 9, 0)), rng)[..., 0]
        return torch.tensor(np.nan_to_num(values / scale, nan=1e6), dtype=torch.float32)

    torch.manual_seed(1)
    prior = BoxUniform(*(torch.full((4,), bound) for bound in LOG_BOUNDS))
    abc = SMCABC(
        simulate_statistics, prior, simulation_batch_size=_PARTICLE_COUNT, show_progress_bars=False
    )
    particles, summary = abc(
        torch.tensor(observation / scale, dtype=torch.float32)[None],
        num_particles=_PARTICLE_COUNT,
        num_initial_pop=20 * _PARTICLE_COUNT,
        num_simulations=simulation_count,
        epsilon_decay=0.5,
        distance_based_decay=True,
        return_summary=True,
    )
    weights = summary["weights"][-1].double().softmax(0).numpy()
    return rng.choice(particles.numpy(), 10 * _PARTICLE_COUNT, p=weights)


def train_model(simulation_count: int, output_directory: Path) -> ProblemModel:
    recipe = read_recipe("lotka-volterra")
    examples = max(_EPOCH_COUNT * simulation_count, 500_000)
    budget = {
        "simulations": simulation_count,
        "examples": examples,
        "batch": 1024,
        "test_frames": 300,
    }
    budgets = {"cpu": recipe.budgets["cpu"].model_copy(update=budget)}
    name = f"{recipe.name}-{simulation_count}"
    train_bundle(
        recipe.model_copy(update={"name": name, "budgets": budgets}), "cpu", output_directory
    )
    return eitflow.load(name, models=output_directory)


def print_moments(label: str, log_rates: Array) -> None:
    pairs = zip(log_rates.mean(axis=0), log_rates.std(axis=0), strict=True)
    print(f"  {label:<24}", *(f"{mean:6.2f} ± {sd:.2f} " for mean, sd in pairs), flush=True)


def main(
    data: Annotated[Path, typer.Argument(help="Holds COT-Flow's observations and particles.")],
    abc_simulations: int = 2_000_000,
    out: Path = Path("runs"),
) -> None:
    shipped, rng = eitflow.load("lotka-volterra"), np.random.default_rng(1)
    models = [shipped, train_model(500_000, out), train_model(50_000, out)]
    for model in models:
        print(model.manifest.name, model.manifest.scores)
    for name, truth in TRUTHS.items():
        observation = read_table(data / f"{name}_observation.csv")
        print(f"{name}: log θ = {np.log(truth).round(2)}")
        for model in models:
            samples = model.posterior(observation, samples=10_000).samples
            print_moments(model.manifest.name, np.log(samples))
        particles = read_table(data / f"{name}_abc_log_theta.csv")
        print_moments(
            "reference particles", particles[(particles.clip(*LOG_BOUNDS) == particles).all(1)]
        )
        start = time.process_time()
        particles = run_smc_abc(shipped, observation, abc_simulations, rng)
        print_moments(f"SMC-ABC, {time.process_time() - start:.0f} s", particles)
