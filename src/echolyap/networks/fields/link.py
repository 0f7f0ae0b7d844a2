"""The link: a learned, increasing function of one value, which undoes a nonlinear sensor.

Its slope is piecewise linear between knots, so it has an inverse in closed form. Arguments are
clipped to the outer knots, which keeps a closed loop bounded.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel

HALF = np.float32(0.5)
FORWARD, INVERSE = np.bool_(False), np.bool_(True)  # Python's booleans would be compiled separately


class Link(NamedTuple):
    """One function for each of c components, tabulated at K knots. All shapes are (c, K)."""

    knots: Array
    values: Array
    slopes: Array


@compile_kernel
def tabulate_link(knots: Array, log_slopes: Array) -> Link:
    """Integrate the slopes from the middle knot, which is a fixed point."""
    values, slopes = np.zeros_like(knots), np.empty_like(knots)
    component_count, knot_count = knots.shape
    for i in range(component_count):
        slopes[i, 0] = np.exp(log_slopes[0, i * knot_count])
        for k in range(1, knot_count):
            slopes[i, k] = np.exp(log_slopes[0, i * knot_count + k])
            mean_slope = HALF * (slopes[i, k - 1] + slopes[i, k])
            values[i, k] = values[i, k - 1] + mean_slope * (knots[i, k] - knots[i, k - 1])
        offset = knots[i, knot_count // 2] - values[i, knot_count // 2]
        for k in range(knot_count):
            values[i, k] += offset
    return Link(knots, values, slopes)


@compile_inline
def _locate_interval(table: Array, component: int, x: float) -> tuple[int, float]:
    """The interval of row `component` that holds `x`, and the offset of `x` within it."""
    index, last = 0, table.shape[1] - 1
    for k in range(1, last):
        index += x >= table[component, k]
    return index, min(max(x, table[component, 0]), table[component, last]) - table[component, index]


@compile_inline
def apply_link(link: Link, values: Array, is_inverse: np.bool_) -> tuple[Array, Array]:
    """Return the link, or its inverse, and the derivative at `values`, of shape (rows, c)."""
    results, derivatives = np.empty_like(values), np.empty_like(values)
    table = link.values if is_inverse else link.knots
    for row in range(values.shape[0]):
        for i in range(values.shape[1]):
            k, offset = _locate_interval(table, i, values[row, i])
            left = link.slopes[i, k]
            curvature = (link.slopes[i, k + 1] - left) / (link.knots[i, k + 1] - link.knots[i, k])
            if is_inverse:
                slope = np.sqrt(abs(left * left + (curvature + curvature) * offset))
                results[row, i] = link.knots[i, k] + offset / (HALF * (left + slope))
                derivatives[row, i] = np.float32(1) / slope
            else:
                slope = left + curvature * offset
                results[row, i] = link.values[i, k] + offset * HALF * (left + slope)
                derivatives[row, i] = slope
    return results, derivatives


@compile_inline
def add_link_gradient(
    link: Link, arguments: Array, adjoints: Array, factor: float, gradient: Array
) -> None:
    """Add the gradient of `factor` * sum(`adjoints` * link(`arguments`)) by the log slopes."""
    by_value, by_slope = np.zeros_like(link.knots), np.zeros_like(link.knots)
    component_count, knot_count = link.knots.shape
    for row in range(arguments.shape[0]):
        for i in range(component_count):
            k, offset = _locate_interval(link.knots, i, arguments[row, i])
            right_weight = HALF * offset * offset / (link.knots[i, k + 1] - link.knots[i, k])
            by_value[i, k] += adjoints[row, i]
            by_slope[i, k] += adjoints[row, i] * (offset - right_weight)
            by_slope[i, k + 1] += adjoints[row, i] * right_weight
    for i in range(component_count):
        # The integral over an interval enters the values on its far side from the middle knot.
        for k in range(knot_count - 1):
            total = 0.0
            if k < knot_count // 2:
                for j in range(k + 1):
                    total -= by_value[i, j]
            else:
                for j in range(k + 1, knot_count):
                    total += by_value[i, j]
            total *= HALF * (link.knots[i, k + 1] - link.knots[i, k])
            by_slope[i, k] += total
            by_slope[i, k + 1] += total
        for k in range(knot_count):
            gradient[0, i * knot_count + k] += factor * by_slope[i, k] * link.slopes[i, k]
