"""python -m benchmarks.peers"""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.peers import fmpe, gauss_newton, paper
from benchmarks.report import OUTPUT_DIRECTORY


def main(
    work: Annotated[Path, typer.Option(help="For simulations and checkpoints.")] = OUTPUT_DIRECTORY,
) -> None:
    """Train and tune the peers again, into benchmarks/peers/trained. Run it again to resume."""
    paper.train_model(work)
    fmpe.train_model(work)
    gauss_newton.tune_settings()


if __name__ == "__main__":
    typer.run(main)
