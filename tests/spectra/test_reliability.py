"""The comparison of a network's exponents with its replicates."""

from types import SimpleNamespace

import numpy as np

from echolyap.spectra.reliability import assess_exponents


def assess_replicates(exponents, *replicates):
    report = SimpleNamespace(accepted=True, replicate_exponents=list(replicates))
    return assess_exponents(np.array(exponents), np.full(len(exponents), 1e-3), -100.0, report)


def test_dimension_uses_an_unconfirmed_exponent_only_if_it_is_insensitive():
    insensitive = assess_replicates([1, 0, -10], [1, 0, -20])
    sensitive = assess_replicates([1, 0, -2], [1, 0, -4])
    assert insensitive.reliable.tolist() == sensitive.reliable.tolist() == [True, True, False]
    assert (insensitive.usable_count, sensitive.usable_count) == (3, 2)
    assert "dimension uses λ3" in insensitive.notes[-1]


def test_small_positive_exponent_is_not_resolved_from_zero():
    deviations = assess_replicates([1, 0.6, 0.2], [1, 0.6, 0.2]).deviations
    assert deviations.tolist() == [0, 0, 0.1]


def test_exponents_beyond_the_replicates_are_not_reliable():
    assert assess_replicates([1, 0, -2], [1, 0]).reliable.tolist() == [True, True, False]
