"""The Butcher tableaus, against the order conditions of rooted trees."""

from functools import cache
from math import prod

import numpy as np
import pytest

from echolyap.integrate.tableaus import DOP853, DOPRI5, RK4, SDIRK4


@cache
def enumerate_trees(order):
    """The rooted trees with `order` nodes, each as the sorted tuple of its subtrees."""
    if order == 1:
        return {()}
    return {
        tuple(sorted([*trunk, branch]))
        for branch_order in range(1, order)
        for branch in enumerate_trees(branch_order)
        for trunk in enumerate_trees(order - branch_order)
    }


def count_nodes(tree):
    return 1 + sum(map(count_nodes, tree))


def compute_density(tree):
    return count_nodes(tree) * prod(map(compute_density, tree))


def compute_stage_weights(a, tree):
    return prod((a @ compute_stage_weights(a, subtree) for subtree in tree), start=np.ones(len(a)))


def measure_order(tableau, weights, theta=1.0):
    """The order at the fraction `theta` of a step, for `weights` that include the final slope."""
    a = np.pad(np.vstack([tableau.a, tableau.b]), ((0, 0), (0, 1)))
    order = 1
    while all(
        weights @ compute_stage_weights(a, tree)
        == pytest.approx(theta**order / compute_density(tree), rel=0, abs=1e-12)
        for tree in enumerate_trees(order)
    ):
        order += 1
    return order - 1


def test_tree_enumeration_is_complete():
    assert [len(enumerate_trees(order)) for order in range(1, 9)] == [1, 1, 2, 4, 9, 20, 48, 115]


@pytest.mark.parametrize(
    ("tableau", "order", "embedded_orders"),
    [(RK4, 4, []), (DOPRI5, 5, [4]), (DOP853, 8, [5, 3]), (SDIRK4, 4, [3])],
)
def test_solution_and_embedded_methods_have_their_order(tableau, order, embedded_orders):
    b = np.append(tableau.b, 0)
    assert measure_order(tableau, b) == tableau.order == order
    assert [measure_order(tableau, b - error) for error in tableau.error_weights] == embedded_orders


@pytest.mark.parametrize(("tableau", "order"), [(RK4, 3), (DOPRI5, 4)])
def test_dense_output_has_its_order_and_is_continuous(tableau, order):
    for theta in (0.2, 0.7):
        weights = theta ** np.arange(1, 5) @ tableau.dense_weights
        assert measure_order(tableau, weights, theta) == order
    assert sum(tableau.dense_weights) == pytest.approx(np.append(tableau.b, 0), abs=1e-14)


def test_sdirk_method_is_l_stable():
    def compute_amplification(z):
        stages = np.linalg.solve(np.eye(len(SDIRK4.a)) - z * SDIRK4.a, np.ones(len(SDIRK4.a)))
        return abs(1 + z * SDIRK4.b @ stages)

    assert np.all(np.diag(SDIRK4.a)[1:] == 1 / 4)  # so all poles lie in the right half-plane
    assert max(compute_amplification(1j * y) for y in np.logspace(-2, 4, 200)) <= 1 + 1e-12
    assert compute_amplification(-1e8) < 1e-6
