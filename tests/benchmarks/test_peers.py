"""The accuracy ranking of the baseline methods, with their stored weights and settings."""

import pytest

from benchmarks.peers import gauss_newton, paper
from benchmarks.peers.method import create_flow_method
from benchmarks.peers.plot import plot_scores
from benchmarks.peers.scoring import score_method
from testing.workloads import load_model


@pytest.fixture(scope="module")
def star():
    return score_method(create_flow_method("eitflow", load_model("star"), 100), seconds=0)


def test_accuracy_ranks_star_then_the_paper_method_then_pyeit(star, tmp_path):
    baseline = score_method(create_flow_method("paper", paper.load_model(), 100), seconds=0)
    linear = score_method(next(gauss_newton.iter_methods()), seconds=0)

    assert star.reference_rmse < baseline.reference_rmse < linear.reference_rmse
    assert linear.correlation > 0.8  # a misconfigured baseline would make the ranking meaningless
    assert linear.sd_ratio is None
    plot_scores([star, baseline, linear], tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_star_is_more_accurate_than_fmpe(star):
    fmpe = pytest.importorskip("benchmarks.peers.fmpe", reason="needs the `benchmarks` group")
    *_, loose = fmpe.iter_methods()
    peer = score_method(loose, seconds=0)

    assert star.reference_rmse < peer.reference_rmse
    assert peer.correlation > 0.9
