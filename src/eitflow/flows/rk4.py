"""The classical Runge–Kutta method, unrolled."""

from collections.abc import Callable

from eitflow.flows.dual import State

MIDPOINT_WEIGHT = 2 / 3
"""The total weight of the two stages at the middle of a step."""


def integrate_rk4(
    velocity: Callable[[State, float], State],
    z: State,
    step_count: int,
    *,
    zero_at_endpoints: bool = False,
) -> State:
    """Integrate dz/dt = `velocity`(z, t) from t = 0 to 1 in `step_count` steps, starting at `z`.

    `zero_at_endpoints` states that the velocity is zero at t = 0 and 1, which skips two stages.
    """
    h = 1 / step_count
    for step in range(step_count):
        t = step * h
        k1 = None if zero_at_endpoints and step == 0 else velocity(z, t)
        k2 = velocity(z if k1 is None else z + k1 * (h / 2), t + h / 2)
        k3 = velocity(z + k2 * (h / 2), t + h / 2)
        k4 = None if zero_at_endpoints and step == step_count - 1 else velocity(z + k3 * h, t + h)
        for k, weight in ((k1, h / 6), (k2, h / 3), (k3, h / 3), (k4, h / 6)):
            z = z if k is None else z + k * weight
    return z
