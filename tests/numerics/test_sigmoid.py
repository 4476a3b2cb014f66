import numpy as np
from scipy.special import expit

from eitflow.numerics.sigmoid import multiply_by_sigmoid


def test_error_is_below_5e_6_for_any_argument():
    arguments = np.float32([-1e30, *np.linspace(-100, 100, 2001), 1e30])
    values = [multiply_by_sigmoid(np.float32(1), x) for x in arguments]
    np.testing.assert_allclose(values, expit(arguments), rtol=0, atol=5e-6)
