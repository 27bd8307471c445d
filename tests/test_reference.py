"""The reference against answers found another way, since every other test leans on it."""

import numpy as np
import reference
from numpy.testing import assert_allclose


def test_double_sums_solve_the_weighted_least_squares_problem():
    d, b, y = np.random.default_rng(0).random((3, 30))
    K = reference.kernel_weights(d, "epanechnikov", k=12)
    slope, intercept = np.polyfit(b, y, 1, w=np.sqrt(K))
    assert_allclose(reference.local_linear(d, b, y, "epanechnikov", k=12), (intercept, slope))
    assert_allclose(reference.several_slopes(d, b[:, None], y, "epanechnikov", k=12), intercept)


def test_goldenshluger_lepski_on_a_case_worked_out_in_full():
    # On [0, 4) the three CDFs are 1, 1/2 and 1/3, so the squared gaps from the first are 1 and 16/9.
    d, y = np.array([1.0, 2, 3]), np.array([0.0, 4, 4])
    A, V, selected = reference.goldenshluger_lepski(d, y, [0.5, 1, 2, 3], kappa=0.9 / np.log(3))
    assert_allclose(V, [np.nan, 0.9, 0.45, 0.3])
    assert_allclose(A, [np.nan, 0, 1 - 0.9, 16 / 9 - 0.9])
    assert selected == 2
