"""The time on one core and the accuracy of `star` and its baselines, on the same frames."""

from benchmarks.config import BenchmarkConfig
from benchmarks.peers import fmpe, gauss_newton, paper
from benchmarks.peers.method import create_flow_method
from benchmarks.peers.plot import plot_scores
from benchmarks.peers.scoring import MethodScore, score_method
from benchmarks.report import PLOT_FILENAME, format_cell, format_table
from testing.workloads import load_model

SECONDS = 1


def measure_section(config: BenchmarkConfig) -> str:
    methods = [
        *(create_flow_method("eitflow", load_model("star"), count) for count in (1000, 100)),
        *(
            create_flow_method("The paper's method", paper.load_model(), count)
            for count in (1000, 100)
        ),
        *fmpe.iter_methods(),
        *gauss_newton.iter_methods(),
    ]
    scores = [score_method(method, SECONDS * config.effort) for method in methods]
    plot_scores(scores, config.output_directory / PLOT_FILENAME)
    header = ["Method", "Setting", "ms", "Times `star`'s", "RMSE to the reference"]
    header += ["Correlation", "sd ratio", "RMSE to the truth"]
    return format_table(header, (_format_row(score, scores[0]) for score in scores))


def _format_row(score: MethodScore, star: MethodScore) -> list[str]:
    return [
        score.method.family,
        score.method.setting,
        format_cell(score.milliseconds),
        format_cell(score.milliseconds / star.milliseconds),
        f"{score.reference_rmse:.3f}",
        f"{score.correlation:.3f}",
        "no sd" if score.sd_ratio is None else f"{score.sd_ratio:.2f}",
        f"{score.truth_rmse:.3f}",
    ]
