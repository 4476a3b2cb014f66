"""The prior bounds of `lotka-volterra`, and the true rates of COT-Flow's two observations."""

LOG_BOUNDS = (-5.0, 2.0)
TRUTHS = {"truth1": (0.01, 0.5, 1, 0.01), "truth2": (0.02,) * 4}
