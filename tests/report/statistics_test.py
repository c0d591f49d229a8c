"""Quantiles against NumPy, and densities and Student's t against SciPy."""

import numpy as np
import pytest
import winnow_internals
from scipy.stats import gaussian_kde, t
from support.in_process import caller

QUANTILES = [0, 0.005, 0.25, 1 / 3, 0.5, 0.75, 0.995, 1]


def distribution(values, at=(), **further):
    further |= {"values": sorted(values), "q": QUANTILES, "at": list(at)}
    return winnow_internals.distribution(caller(), further)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 32, 101, 1000])
def test_quantiles_and_densities(count):
    values = np.random.default_rng(count).lognormal(size=count).round(2)  # so that some tie
    at = np.linspace(values.min(), values.max(), 40)
    answer = distribution(values, at)
    density = gaussian_kde(values, bw_method="scott")
    np.testing.assert_allclose(answer["quantiles"], np.quantile(values, QUANTILES), rtol=1e-13)
    np.testing.assert_allclose(answer["bandwidth"] ** 2, density.covariance[0, 0], rtol=1e-12)
    np.testing.assert_allclose(answer["densities"], density(at), rtol=1e-10)


def test_students_bounds():
    pairs = [(tail, n) for tail in (0.2, 0.025, 1e-3, 1e-6) for n in (1, 2, 3, 4, 9, 30, 199, 1000)]
    found = distribution([1, 2], student=pairs)["student"]
    np.testing.assert_allclose(found, [t.isf(*pair) for pair in pairs], rtol=1e-7)


@pytest.mark.parametrize("count", [1, 3, 10])
def test_equal_values_have_no_bandwidth(count):
    answer = distribution([0.1] * count)
    assert answer == {"bandwidth": 0, "quantiles": [0.1] * len(QUANTILES)}
