import time

import numpy as np
import pytest
from scipy import stats

from postmoore.core.statistics import median_interval, time_repeatedly


@pytest.mark.parametrize("count", [6, 7, 9, 15, 100, 1000, 5001])
def test_the_interval_is_scipys(count):
    samples = np.random.default_rng(count).lognormal(size=count)
    assert median_interval(samples.tolist()) == tuple(stats.quantile_test(samples).confidence_interval(0.95))


def test_five_samples_give_no_interval():
    assert median_interval([1, 2, 3, 4, 5]) is None


def test_the_warm_up_is_no_sample_and_the_budget_leaves_three():
    calls = []
    seconds = time_repeatedly(lambda: (calls.append(1), time.sleep(0.002)), samples=50, budget_s=0)
    assert (len(calls), len(seconds)) == (4, 3)
    assert min(seconds) >= 0.002
