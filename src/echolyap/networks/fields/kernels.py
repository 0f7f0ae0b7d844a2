"""One step of a field network, its gradient and its tangent map, in single precision.

Shapes use B states of r modes, S sites with c components, w entries in a stencil, d inputs and
n neurons in each layer. A *row* is one site of one state.
"""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap.networks.fields.link import (
    FORWARD,
    INVERSE,
    Link,
    add_link_gradient,
    apply_link,
    tabulate_link,
)
from echolyap.networks.optimizer import ONE, add_scaled


class Layout(NamedTuple):
    """The fixed maps between the state and the inputs and outputs of the sites."""

    encoder: Array  # (r, S c): state to grid
    grid_mean: Array  # (S c,)
    knots: Array  # (c, K), of the link
    #: (S, w) indices into the linked grid, followed by its c scaled spatial means and a zero.
    stencil: Array
    input_whitening: Array  # (w, d); its columns for the site features are zero
    site_inputs: Array  # (S, d): the site features, and the offset that centers the other inputs
    output_coloring: Array  # (c, c)
    decoder: Array  # (S c, r): grid to state


class Weights(NamedTuple):
    """The trained arrays, or their scores. Each layer sees the inputs and all earlier layers."""

    output: Array  # (d + 2 n, c)
    second: Array  # (d + n, 2 n)
    first: Array  # (d, 2 n)
    log_slopes: Array  # (1, c K), of the link
    embeddings: Array  # (S, e): added to the last inputs, to hold a forcing or a medium that varies


class Activations(NamedTuple):
    """What the backward pass needs of the forward pass. Each array has B S rows."""

    grid: Array  # (c,): the input values
    input_slopes: Array  # (c,): the derivative of the link
    inputs: Array  # (d,)
    first: Array  # (d + n,)
    first_derivatives: Array  # (2 n,)
    second: Array  # (d + 2 n,)
    second_derivatives: Array  # (2 n,)
    next_grid: Array  # (c,): the output values
    output_slopes: Array  # (c,): the derivative of the inverse link


@compile_inline
def _apply_layer(inputs: Array, weights: Array) -> tuple[Array, Array]:
    """Append gated neurons, softsign(a) b, which represent products as well as saturations."""
    derivatives = inputs @ weights  # holds a and b until they are used
    size, neuron_count = inputs.shape[1], weights.shape[1] // 2
    outputs = np.empty((len(inputs), size + neuron_count), np.float32)
    for row in range(len(inputs)):
        for j in range(size):
            outputs[row, j] = inputs[row, j]
        gates, values = derivatives[row, :neuron_count], derivatives[row, neuron_count:]
        neurons = outputs[row, size:]
        for j in range(neuron_count):
            a, b = gates[j], values[j]
            factor = ONE / np.sqrt(ONE + a * a)
            neurons[j] = a * factor * b
            gates[j], values[j] = factor * factor * factor * b, a * factor
    return outputs, derivatives


@compile_inline
def _pull_back_layer(adjoints: Array, weights: Array, derivatives: Array) -> tuple[Array, Array]:
    """Return the adjoints of a layer's inputs and preactivations.

    `adjoints` may hold several consecutive rows for each row of `derivatives`.
    """
    size, neuron_count = len(weights), weights.shape[1] // 2
    repeat_count = len(adjoints) // len(derivatives)
    preactivations = np.empty((len(adjoints), 2 * neuron_count), np.float32)
    for row in range(len(adjoints)):
        neurons = adjoints[row, size:]
        for start in (0, neuron_count):
            source, target = derivatives[row // repeat_count, start:], preactivations[row, start:]
            for j in range(neuron_count):
                target[j] = neurons[j] * source[j]
    inputs = preactivations @ weights.T
    for row in range(len(adjoints)):
        for j in range(size):
            inputs[row, j] += adjoints[row, j]
    return inputs, preactivations


@compile_inline
def _get_mean_weight(layout: Layout) -> np.float32:
    """The spatial means are scaled so that white noise has the same size in them as at a site."""
    return np.float32(len(layout.stencil) ** -0.5)


@compile_kernel
def gather_stencils(layout: Layout, grid: Array) -> Array:
    """Map the linked `grid`, (B S, c), to the stencil entries, (B S, w)."""
    site_count, width = layout.stencil.shape
    component_count, mean_weight = grid.shape[1], _get_mean_weight(layout)
    size = site_count * component_count
    entries, patches = (
        np.zeros(size + component_count + 1, np.float32),
        np.empty((len(grid), width), np.float32),
    )
    for start in range(0, len(grid), site_count):
        for i in range(component_count):
            total = np.float32(0)
            for site in range(site_count):
                entries[site * component_count + i] = grid[start + site, i]
                total += grid[start + site, i]
            entries[size + i] = mean_weight * total
        for site in range(site_count):
            for j in range(width):
                patches[start + site, j] = entries[layout.stencil[site, j]]
    return patches


@compile_inline
def _scatter_stencils(layout: Layout, patches: Array) -> Array:
    """The transpose of `gather_stencils`."""
    site_count, width = layout.stencil.shape
    component_count, mean_weight = len(layout.knots), _get_mean_weight(layout)
    size, grid = site_count * component_count, np.empty((len(patches), component_count), np.float32)
    for start in range(0, len(grid), site_count):
        entries = np.zeros(size + component_count + 1, np.float32)
        for j in range(width):
            for site in range(site_count):
                entries[layout.stencil[site, j]] += patches[start + site, j]
        for site in range(site_count):
            for i in range(component_count):
                mean_adjoint = mean_weight * entries[size + i]
                grid[start + site, i] = entries[site * component_count + i] + mean_adjoint
    return grid


@compile_inline
def _add_periodically(values: Array, offsets: Array, factor: float) -> None:
    """Add `factor` times the tiled vector `offsets` to the vector `values`."""
    for start in range(0, len(values), len(offsets)):
        block = values[start:]
        for i in range(len(offsets)):
            block[i] += np.float32(factor) * offsets[i]


@compile_kernel
def _run_forward(
    layout: Layout, weights: Weights, link: Link, states: Array
) -> tuple[Array, Activations]:
    """Return the successors of `states`, (B, r)."""
    grid = (states @ layout.encoder).reshape(-1, len(link.knots))
    _add_periodically(grid.reshape(-1), layout.grid_mean, 1.0)
    linked, input_slopes = apply_link(link, grid, FORWARD)
    inputs = gather_stencils(layout, linked) @ layout.input_whitening
    _add_periodically(inputs.reshape(-1), layout.site_inputs.reshape(-1), 1.0)
    site_count, embedding_size = weights.embeddings.shape
    for row in range(len(inputs)):
        for j in range(embedding_size):
            inputs[row, j - embedding_size] += weights.embeddings[row % site_count, j]
    first, first_derivatives = _apply_layer(inputs, weights.first)
    second, second_derivatives = _apply_layer(first, weights.second)
    outputs = second @ weights.output @ layout.output_coloring
    next_grid, output_slopes = apply_link(link, outputs, INVERSE)
    deviations = next_grid.copy()
    _add_periodically(deviations.reshape(-1), layout.grid_mean, -1.0)
    return deviations.reshape(len(states), -1) @ layout.decoder, Activations(
        grid,
        input_slopes,
        inputs,
        first,
        first_derivatives,
        second,
        second_derivatives,
        next_grid,
        output_slopes,
    )


@compile_inline
def _run_backward(
    weights: Weights, activations: Activations, adjoints: Array
) -> tuple[Array, Array, Array]:
    """From the adjoints of the last layer, return those of the inputs and the preactivations."""
    adjoints, second = _pull_back_layer(adjoints, weights.second, activations.second_derivatives)
    adjoints, first = _pull_back_layer(adjoints, weights.first, activations.first_derivatives)
    return adjoints, first, second


def run_forward(layout: Layout, weights: Weights, states: Array) -> tuple[Array, Activations]:
    """Return the successors of `states`, (B, r), and the activations."""
    return _run_forward(layout, weights, tabulate_link(layout.knots, weights.log_slopes), states)


def compute_scores(
    layout: Layout, weights: Weights, states: Array, targets: Array, precision: Array
) -> Weights:
    """The gradient of the log likelihood of `targets`, (B, r).

    `precision`, (r, S c), is the errors' inverse covariance times the transposed decoder.
    """
    # Two calls, since a kernel that calls another compiles it again.
    link = tabulate_link(layout.knots, weights.log_slopes)
    predictions, activations = _run_forward(layout, weights, link, states)
    adjoints = ((targets - predictions) @ precision).reshape(activations.next_grid.shape)
    return _backpropagate_adjoints(
        layout, weights, link, activations, adjoints * activations.output_slopes
    )


@compile_kernel
def _backpropagate_adjoints(
    layout: Layout, weights: Weights, link: Link, activations: Activations, linked_adjoints: Array
) -> Weights:
    adjoints = linked_adjoints @ layout.output_coloring.T
    inputs, first, second = _run_backward(weights, activations, adjoints @ weights.output.T)
    embedding_score = np.zeros_like(weights.embeddings)
    site_count, embedding_size = embedding_score.shape
    for row in range(len(inputs)):
        for j in range(embedding_size):
            embedding_score[row % site_count, j] += inputs[row, j - embedding_size]
    patches = inputs @ layout.input_whitening.T
    link_score = np.zeros_like(weights.log_slopes)
    add_link_gradient(link, activations.next_grid, linked_adjoints, -1.0, link_score)
    add_link_gradient(link, activations.grid, _scatter_stencils(layout, patches), 1.0, link_score)
    return Weights(
        activations.second.T @ adjoints,
        activations.first.T @ second,
        activations.inputs.T @ first,
        link_score,
        embedding_score,
    )


@compile_inline
def _apply_jacobian(
    layout: Layout, input_slopes: Array, rows: Array, output_slopes: Array, grid: Array
) -> Array:
    """Advance tangents on the `grid`, (S c, k). `rows`, (S c, w), are the stencils' derivatives."""
    width = layout.stencil.shape[1]
    (size, tangent_count), component_count = grid.shape, len(layout.knots)
    entries, mean_weight = (
        np.zeros((size + component_count + 1, tangent_count)),
        _get_mean_weight(layout),
    )
    for point in range(size):
        site, component = divmod(point, component_count)
        for k in range(tangent_count):
            entries[point, k] = input_slopes[site, component] * grid[point, k]
        for k in range(tangent_count):
            entries[size + component, k] += mean_weight * entries[point, k]
    results = np.zeros_like(grid)
    for point in range(size):
        site, component = divmod(point, component_count)
        for j in range(width):
            factor = rows[point, j] / output_slopes[site, component]
            index = layout.stencil[site, j]
            for k in range(tangent_count):
                results[point, k] += factor * entries[index, k]
    return results


@compile_kernel
def run_closed_loop(
    layout: Layout,
    weights: Weights,
    tangent_maps: tuple[Array, Array, Array],
    state: Array,
    tangents: Array,
    guide: Array,
    outputs: Array,
) -> None:
    """Advance `state`, (1, r), and `tangents`, (r, k), by one step for each row of `outputs`.

    While `guide`, (T, r), lasts, its rows replace the successive states. `tangent_maps` holds the
    transposed encoder and decoder in double precision, and the derivatives of the S c outputs by
    the last layer.
    """
    link = tabulate_link(layout.knots, weights.log_slopes)
    to_grid, to_state, output_rows = tangent_maps
    for step in range(len(outputs)):
        successor, activations = _run_forward(layout, weights, link, state)
        next_grid = activations.next_grid
        if step < len(guide):
            # The link's slopes cancel along a trajectory only if both are taken at the same state.
            add_scaled(successor, -1.0, guide[step : step + 1])
            add_scaled(next_grid.reshape(1, -1), -1.0, successor @ layout.encoder)
            successor = guide[step : step + 1]
        if tangents.size:
            output_slopes = apply_link(link, next_grid, FORWARD)[1]
            rows = _run_backward(weights, activations, output_rows)[0] @ layout.input_whitening.T
            grid = _apply_jacobian(
                layout, activations.input_slopes, rows, output_slopes, to_grid @ tangents
            )
            np.dot(to_state, grid, tangents)
        for i in range(state.shape[1]):
            outputs[step, i] = state[0, i] = successor[0, i]
