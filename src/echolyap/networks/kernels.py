"""The compiled time steps of a network, in open and closed loop.

A state has s = w + n entries: the w values of the delay window, newest first, then n activations.
Tangent vectors are the columns of an (s, k) matrix, with k padded to a multiple of FLOAT64_LANES.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import (
    FLOAT64_LANES,
    broadcast_float64,
    load_vector,
    multiply_add,
    store_vector,
)
from echolyap.networks.activation import apply_tanh

# Outputs that are computed together: with 8 lanes, as many as fit in the registers.
READOUT_BLOCK_SIZE = 6


class Reservoir(NamedTuple):
    """The n neurons, each with f incoming connections."""

    sources: Array  # (n, f): indices into the state
    weights: Array  # (n, f)
    bias: Array  # (n,)
    leak_rate: Array  # (n,), or empty if every rate is 1


class Readout(NamedTuple):
    """The affine map from the state to d outputs."""

    weights: Array  # (d, s), padded with zero rows to a multiple of READOUT_BLOCK_SIZE
    offset: Array  # (d,)
    bounds: Array  # (2, d): lower and upper limits of the output
    center: Array  # (d,): sample = center + scale * output
    scale: Array  # (d,)


@compile_inline
def _compute_activations(reservoir: Reservoir, state: Array, activations: Array) -> None:
    sources, weights, bias, _ = reservoir
    unrolled_count = sources.shape[1] // 4 * 4
    for i in range(len(bias)):
        activations[i] = bias[i]
    for j in range(0, unrolled_count, 4):
        for i in range(len(bias)):
            activations[i] += (
                weights[i, j] * state[sources[i, j]]
                + weights[i, j + 1] * state[sources[i, j + 1]]
                + weights[i, j + 2] * state[sources[i, j + 2]]
                + weights[i, j + 3] * state[sources[i, j + 3]]
            )
    for j in range(unrolled_count, sources.shape[1]):
        for i in range(len(bias)):
            activations[i] += weights[i, j] * state[sources[i, j]]
    apply_tanh(activations)


@compile_inline
def _update_activations(leak_rate: Array, new: Array, activations: Array) -> None:
    """activations = (1 - leak_rate) * activations + leak_rate * new"""
    if len(leak_rate) == 0:
        _copy_values(new, activations)
    for i in range(len(leak_rate)):
        activations[i] = (1 - leak_rate[i]) * activations[i] + leak_rate[i] * new[i]


@compile_inline
def _apply_leak_to_tangents(leak_rate: Array, old: Array, new: Array) -> None:
    """The derivative of `_update_activations`, in place in `new`. Both have shape (s, k)."""
    window_size, zero = len(old) - len(leak_rate), broadcast_float64(0.0)
    for i in range(window_size, len(old)):
        rate = leak_rate[i - window_size]
        for k in range(0, old.shape[1], FLOAT64_LANES):
            retained = multiply_add(zero, 1 - rate, load_vector(old, i, k))
            store_vector(new, i, k, multiply_add(retained, rate, load_vector(new, i, k)))


@compile_inline
def _apply_readout(weights: Array, state: Array, output: Array) -> None:
    """output = weights @ state"""
    for i in range(0, len(weights), READOUT_BLOCK_SIZE):
        sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = 0.0
        for j in range(len(state)):
            sum0 += weights[i, j] * state[j]
            sum1 += weights[i + 1, j] * state[j]
            sum2 += weights[i + 2, j] * state[j]
            sum3 += weights[i + 3, j] * state[j]
            sum4 += weights[i + 4, j] * state[j]
            sum5 += weights[i + 5, j] * state[j]
        output[i], output[i + 1], output[i + 2] = sum0, sum1, sum2
        output[i + 3], output[i + 4], output[i + 5] = sum3, sum4, sum5


@compile_inline
def _propagate_tangents(reservoir: Reservoir, activations: Array, old: Array, new: Array) -> None:
    """new = the Jacobian of the reservoir update @ old. Both have shape (s, k)."""
    sources, weights, _, _ = reservoir
    window_size, zero = len(old) - len(activations), broadcast_float64(0.0)
    for k in range(0, old.shape[1], FLOAT64_LANES):
        for i in range(window_size):
            store_vector(new, i, k, load_vector(old, i, k))
    # Two vectors at a time share the loads of the indices and weights.
    for k in range(0, old.shape[1] - FLOAT64_LANES, 2 * FLOAT64_LANES):
        next_k = k + FLOAT64_LANES
        for i in range(len(activations)):
            sum0, sum1, derivative = zero, zero, 1 - activations[i] ** 2
            for j in range(sources.shape[1]):
                sum0 = multiply_add(sum0, weights[i, j], load_vector(old, sources[i, j], k))
                sum1 = multiply_add(sum1, weights[i, j], load_vector(old, sources[i, j], next_k))
            store_vector(new, window_size + i, k, multiply_add(zero, derivative, sum0))
            store_vector(new, window_size + i, next_k, multiply_add(zero, derivative, sum1))
    if old.shape[1] // FLOAT64_LANES % 2:
        k = old.shape[1] - FLOAT64_LANES
        for i in range(len(activations)):
            sum0 = zero
            for j in range(sources.shape[1]):
                sum0 = multiply_add(sum0, weights[i, j], load_vector(old, sources[i, j], k))
            store_vector(new, window_size + i, k, multiply_add(zero, 1 - activations[i] ** 2, sum0))


@compile_inline
def _apply_readout_to_tangents(weights: Array, start: int, tangents: Array, output: Array) -> None:
    """output = weights[:, start:] @ tangents[start:]"""
    for i in range(0, len(weights), READOUT_BLOCK_SIZE):
        for k in range(0, tangents.shape[1], FLOAT64_LANES):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = broadcast_float64(0.0)
            for j in range(np.uint64(start), np.uint64(len(tangents))):
                vector = load_vector(tangents, j, k)
                sum0 = multiply_add(sum0, weights[i, j], vector)
                sum1 = multiply_add(sum1, weights[i + 1, j], vector)
                sum2 = multiply_add(sum2, weights[i + 2, j], vector)
                sum3 = multiply_add(sum3, weights[i + 3, j], vector)
                sum4 = multiply_add(sum4, weights[i + 4, j], vector)
                sum5 = multiply_add(sum5, weights[i + 5, j], vector)
            store_vector(output, i, k, sum0)
            store_vector(output, i + 1, k, sum1)
            store_vector(output, i + 2, k, sum2)
            store_vector(output, i + 3, k, sum3)
            store_vector(output, i + 4, k, sum4)
            store_vector(output, i + 5, k, sum5)


@compile_inline
def _copy_values(source: Array, destination: Array) -> None:
    """destination[: len(source)] = source. A slice assignment takes seconds to compile."""
    for i in range(len(source)):
        destination[i] = source[i]


@compile_inline
def _shift_window(window: Array, newest: Array) -> None:
    for i in range(len(window) - 1, len(newest) - 1, -1):
        window[i] = window[i - len(newest)]
    _copy_values(newest, window)


@compile_kernel
def multiply_upper_triangular(tangents: Array, triangular: Array) -> None:
    """tangents @= triangular, in place, which is safe from the last column to the first."""
    padded = np.zeros((len(triangular), tangents.shape[1]))
    for i in range(len(triangular)):
        _copy_values(triangular[i], padded[i])
    for k in range(tangents.shape[1] - FLOAT64_LANES, -1, -FLOAT64_LANES):
        for i in range(len(tangents)):
            total = broadcast_float64(0.0)
            for j in range(np.uint64(min(k + FLOAT64_LANES, len(triangular)))):
                total = multiply_add(total, tangents[i, j], load_vector(padded, j, k))
            store_vector(tangents, i, k, total)


@compile_kernel
def run_open_loop(reservoir: Reservoir, state: Array, inputs: Array, states: Array) -> None:
    """Advance `state`, (s,), on `inputs`, (T, d), and write each new state to `states`, (T, ≥s)."""
    window_size = len(state) - len(reservoir.bias)
    window, state_activations = state[:window_size], state[window_size:]
    for t in range(len(inputs)):
        _shift_window(window, inputs[t])
        activations = states[t, window_size : len(state)]
        _compute_activations(reservoir, state, activations)
        _copy_values(window, states[t])
        _update_activations(reservoir.leak_rate, activations, state_activations)
        if len(reservoir.leak_rate):
            _copy_values(state_activations, activations)


@compile_kernel
def run_closed_loop(
    reservoir: Reservoir,
    readout: Readout,
    state: Array,
    tangents: Array,
    forcing: Array,
    samples: Array,
) -> None:
    """Advance `state`, (s,), on its own output, and write that to `samples`, (T, d).

    `tangents`, (2, s, k), is a double buffer whose first half is current on entry and on exit.
    Unless it is empty, `forcing`, (≥T, c), replaces the first c outputs (teacher forcing).
    """
    weights, offset, bounds, center, scale = readout
    output_size, window_size = len(offset), len(state) - len(reservoir.bias)
    tangent_count = tangents.shape[2]
    activations, output = np.empty(len(reservoir.bias)), np.empty(len(weights))
    output_tangents = np.empty((len(weights), tangent_count))
    start = 0  # a network without a linear path skips the window
    while start < window_size and not weights[:, start].any():
        start += 1
    window, state_activations = state[:window_size], state[window_size:]
    newest = output[:output_size]
    for t in range(len(samples)):
        _compute_activations(reservoir, state, activations)
        _update_activations(reservoir.leak_rate, activations, state_activations)
        _apply_readout(weights, state, output)
        for i in range(output_size):
            is_forced = len(forcing) > 0 and i < forcing.shape[1]
            output[i] = forcing[t, i] if is_forced else output[i] + offset[i]
            if output[i] < bounds[0, i] or output[i] > bounds[1, i]:
                output[i] = bounds[int(output[i] > bounds[1, i]), i]
            samples[t, i] = center[i] + scale[i] * output[i]
        _shift_window(window, newest)
        if tangent_count:
            new = tangents[1 - t % 2]
            _propagate_tangents(reservoir, activations, tangents[t % 2], new)
            _apply_leak_to_tangents(reservoir.leak_rate, tangents[t % 2], new)
            _apply_readout_to_tangents(weights, start, new, output_tangents)
            _shift_window(new[:window_size].reshape(-1), output_tangents[:output_size].reshape(-1))
    if len(samples) % 2:
        _copy_values(tangents[1].reshape(-1), tangents[0].reshape(-1))
