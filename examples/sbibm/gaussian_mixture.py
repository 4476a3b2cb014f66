"""Gaussian mixture, from the sbibm benchmark: a location, observed with wide or narrow noise."""

prior = {"theta": {"uniform": [-10, 10], "count": 2}}

# The narrow mode is 1/200 of the prior's width, which needs more examples at a lower rate.
recipe = {
    "network": {"encoder_width": 32, "encoder_blocks": 1, "velocity_width": 64},
    "optimiser": {"rate": 2e-3},
    "budgets": {"cpu": {"examples": 6_000_000}},
}


def simulate(parameters, rng):
    return rng.normal(parameters, rng.choice([1, 0.1], (len(parameters), 1)))
