"""Compare three flows, pCN and DRAM on `diffusion`, varying its observations, noise and modes."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.local_chains import run_local_chains
from benchmarks.problems.eager_engine import EagerEngine
from eitflow import ProblemModel
from eitflow.bundles import Bundle
from eitflow.bundles.bundle import CONSTANTS
from eitflow.inference.mcmc.gaussian import GaussianProposal
from eitflow.inference.refine import run_refinement
from eitflow.pipeline.registry import parse_recipe
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import RefineOptions
from eitflow_training.progress import console
from eitflow_training.storage import serialize_arrays
from eitflow_training.tasks import create_task
from eitflow_training.tasks.problem.scoring import iter_test_cases
from eitflow_training.train import train_flow

SETTINGS = [
    (32, 0.01, 16),
    *((rows, 0.01, 16) for rows in (4, 256)),
    *((32, noise, 16) for noise in (0.1, 0.003)),
    *((32, 0.01, modes) for modes in (4, 64)),
]
"""Observations, noise and modes: the baseline, and then one of them varied at a time."""

_BUDGET = {"cpu": {"simulations": 100_000, "examples": 600_000, "batch": 512}}
_SMALL = {"kind": "whitened", "encoder_blocks": 2, "velocity_width": 32, "velocity_blocks": 1}
FLOWS: dict[str, dict[str, Any]] = {
    "plain": {
        "network": {"kind": "plain", "width": 128, "layers": 4},
        "optimiser": {"kind": "adam", "rate": 5e-3},
        "budgets": _BUDGET,
    },
    "head": {"network": _SMALL | {"encoder_width": 64, "informed": 32}, "budgets": _BUDGET},
    "anchored": {
        "network": _SMALL | {"encoder_width": 32, "head": "diagonal", "informed": 8},
        "optimiser": {"rate": 3e-4},
        "budgets": {"cpu": {"simulations": 4096, "examples": 10_000, "batch": 512}},
    },
}
_CHAIN_COUNT, _STEP_COUNT = 8, 4000

TestCases = list[tuple[Array, dict[str, Any]]]


def train_model(
    flow_name: str, row_count: int, noise: float, mode_count: int, directory: Path
) -> ProblemModel:
    problem = {
        "kind": "simulator",
        "simulator": "diffusion",
        "prior": {"xi": {"normal": [0, 1], "count": mode_count}},
        "rows": row_count,
        "noise": noise,
        "anchor_steps": 12 if flow_name == "anchored" else 0,
    }
    recipe = parse_recipe({"name": "study", "problem": problem, **FLOWS[flow_name]})
    flow, constants, manifest = train_flow(recipe, "cpu", directory, create_task(recipe.problem))
    bundle = Bundle(directory, manifest).with_file(CONSTANTS, serialize_arrays(constants))
    return ProblemModel(bundle, EagerEngine(flow))


def measure_imh(model: ProblemModel, cases: TestCases, proposal_count: int, rng: Generator) -> str:
    options = RefineOptions(method="imh", proposals=proposal_count)
    runs = [
        run_refinement(rng, model.create_target(**request), options, 2, np.inf)[1]
        for _, request in cases
    ]
    ess = 1000 * np.mean([run.ess for run in runs]) / proposal_count
    return f"{np.mean([run.acceptance for run in runs]):.1%} / {ess:.3g}"


def measure_local_chains(model: ProblemModel, cases: TestCases, method: str, rng: Generator) -> str:
    """Start at the truth. pCN proposes from the prior; DRAM gets the best flow's covariance."""
    runs = []
    for truth, request in cases:
        target, positions = (
            model.create_target(**request),
            np.tile(np.float32(truth), (_CHAIN_COUNT, 1)),
        )
        proposal = GaussianProposal.fit(target.sample_flow(rng, 2048))
        proposal = proposal if method == "dram" else GaussianProposal.create_standard(len(truth))
        runs.append(run_local_chains(rng, target, method, positions, proposal, _STEP_COUNT))
    bound = "" if all(run.diagnostics.r_hat_passes for run in runs) else "≤ "
    return f"{bound}{1000 * np.mean([run.diagnostics.ess / run.solve_count for run in runs]):.2g}"


def main(case_count: int = 5, proposals: int = 1000, out: Path = Path("runs/.work/study")) -> None:
    console.quiet = True
    print("Acceptance / ESS per 1,000 solves")
    print("| Observations | Noise | Modes", *FLOWS, "pCN", "DRAM |", sep=" | ")
    for setting in SETTINGS:
        rng = np.random.default_rng(1)
        models = [train_model(name, *setting, out) for name in FLOWS]
        cases = list(iter_test_cases(models[0].problem, case_count, rng))
        cells = [measure_imh(model, cases, proposals, rng) for model in models]
        cells += [
            measure_local_chains(models[-1], cases, method, rng) for method in ("pcn", "dram")
        ]
        print("|", " | ".join(map(str, [*setting, *cells])), "|", flush=True)
