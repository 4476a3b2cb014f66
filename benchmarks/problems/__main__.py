"""python -m benchmarks.problems NAME"""

import typer

from benchmarks.problems import (
    designs,
    diffusion,
    elliptic,
    lotka_volterra,
    nonlinear,
    sbibm,
    study,
)
from eitflow.runtime.threads import limit_blas_threads

app = typer.Typer(no_args_is_help=True, add_completion=False)
for module in (elliptic, diffusion, lotka_volterra, nonlinear, designs, sbibm, study):
    app.command(module.__name__.rpartition(".")[2].replace("_", "-"), help=module.__doc__)(
        module.main
    )

with limit_blas_threads():
    app()
