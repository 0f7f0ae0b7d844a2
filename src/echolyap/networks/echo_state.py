"""The echo state network (ESN): a random sparse reservoir, and a readout by ridge regression."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigs

from echolyap._runtime.arrays import Array
from echolyap.networks.kernels import run_open_loop
from echolyap.networks.network import Network
from echolyap.signal.statistics import interpolate_missing

CHUNK_SIZE = 512  # reservoir states in memory at once
MAX_DENSE_EIGENVALUE_SIZE = 100
# A random matrix has many eigenvalues of nearly the largest modulus, which a power separates.
ARNOLDI_POWER, ARNOLDI_EIGENVALUE_COUNT = 32, 4


def compute_spectral_radius(matrix: csr_array) -> float:
    size = matrix.shape[0]
    if size <= MAX_DENSE_EIGENVALUE_SIZE:
        return float(np.abs(np.linalg.eigvals(matrix.toarray())).max())

    def apply_power(vector: Array) -> Array:
        for _ in range(ARNOLDI_POWER):
            vector = matrix @ vector
        return vector

    operator = LinearOperator(matrix.shape, apply_power, dtype=float)
    eigenvalues = eigs(
        operator, ARNOLDI_EIGENVALUE_COUNT, v0=np.ones(size), return_eigenvectors=False, rng=0
    )
    return float(np.abs(eigenvalues).max() ** (1 / ARNOLDI_POWER))


def count_valid_history(data: Array) -> Array:
    """For each row, the number of consecutive rows without NaN that end with it."""
    rows = np.arange(len(data))
    return rows - np.maximum.accumulate(np.where(np.isnan(data).any(axis=1), rows, -1))


def make_reservoir(
    data: Array,
    dt: float,
    neurons: int,
    connectivity: int,
    rng: np.random.Generator,
    *,
    exact_connectivity: bool = True,
    input_connectivity: int = 1,
) -> Network:
    """Draw an untrained ESN with unit input scaling and unit spectral radius.

    Parameters
    ----------
    data : ndarray, shape (T, channels)
        The training data. Each input is divided by its channel's range.
    dt : float
        The sampling interval.
    neurons : int
        The reservoir size.
    connectivity : int
        Recurrent connections per neuron.
    rng : numpy.random.Generator
    exact_connectivity : bool
        If false, `connectivity` is the mean in-degree of an Erdős-Rényi graph.
    input_connectivity : int
        Inputs per neuron, each drawn from the channels and a constant, which gives the bias. If
        there are several, the first is the constant.

    Returns
    -------
    Network
        With a zero readout.
    """
    channel_count = data.shape[1]
    input_indices = rng.integers(channel_count + 1, size=(neurons, input_connectivity))
    if input_connectivity > 1:  # without a bias, a neuron is an odd function of its inputs
        input_indices[:, 0] = channel_count
    is_bias = input_indices == channel_count
    input_weights = rng.uniform(-1, 1, input_indices.shape)
    degrees = np.full(neurons, connectivity)
    if not exact_connectivity:
        degrees = rng.binomial(neurons, connectivity / neurons, neurons)
    fan_in = max(1, degrees.max())
    neighbors = np.array([rng.choice(neurons, fan_in, replace=False) for _ in range(neurons)])
    recurrent_weights = rng.uniform(-1, 1, neighbors.shape) * (np.arange(fan_in) < degrees[:, None])
    row_offsets = fan_in * np.arange(neurons + 1)
    adjacency = csr_array(
        (recurrent_weights.ravel(), neighbors.ravel(), row_offsets), (neurons, neurons)
    )
    recurrent_weights /= compute_spectral_radius(adjacency) or 1.0
    sources = np.column_stack([input_indices % channel_count, neighbors + channel_count])
    return Network(
        sources=sources.astype(np.uint32),
        weights=np.column_stack([np.where(is_bias, 0, input_weights), recurrent_weights]),
        bias=np.sum(input_weights, axis=1, where=is_bias),
        readout=np.zeros((channel_count, channel_count + neurons)),
        offset=np.zeros(channel_count),
        centre=np.zeros(channel_count),
        scale=np.nanmax(data, axis=0) - np.nanmin(data, axis=0),
        dt=dt,
        state=np.zeros(channel_count + neurons),
    )


def rescale_reservoir(
    network: Network, input_scaling: float, spectral_radius: float, leak_rate: float = 1.0
) -> Network:
    """Set the hyperparameters of an untrained ESN.

    Parameters
    ----------
    network : Network
        A result of `make_reservoir`.
    input_scaling : float
        The factor on the input weights and biases.
    spectral_radius : float
        The factor on the recurrent weights.
    leak_rate : float
        The leak rate of every neuron.

    Returns
    -------
    Network
    """
    factors = np.where(network.sources < network.window_size, input_scaling, spectral_radius)
    return replace(
        network,
        weights=network.weights * factors,
        bias=network.bias * input_scaling,
        leak_rate=None if leak_rate == 1 else np.full(len(network.bias), float(leak_rate)),
    )


def train_readouts(
    network: Network,
    data: Array,
    washout: int,
    tikhonov: Sequence[float],
    noise: Array | float = 0.0,
) -> list[Network]:
    """Fit the readout of an ESN by ridge regression, in a single pass over the data.

    Parameters
    ----------
    network : Network
        An untrained ESN.
    data : ndarray, shape (T, channels)
        The training data, with NaN in gaps and between runs.
    washout : int
        Samples that only synchronize the reservoir, at the start and after each NaN.
    tikhonov : sequence of float
        Regularization parameters.
    noise : ndarray of shape (T, channels), optional
        Added to the inputs, but not to the targets.

    Returns
    -------
    list of Network
        One for each regularization parameter.
    """
    targets = (interpolate_missing(data) - network.centre) / network.scale
    inputs, channel_count = np.ascontiguousarray(targets + noise / network.scale), network.channels
    is_unused = count_valid_history(data)[1:] < washout + 2
    state = np.zeros_like(network.state)
    buffer = np.empty((CHUNK_SIZE, len(state) + 1))
    gram = np.zeros((len(state) + 1, len(state) + 1), order="F")
    for start in range(0, len(inputs) - 1, CHUNK_SIZE):
        chunk = buffer[: len(inputs) - 1 - start]
        rows = slice(start, start + len(chunk))
        run_open_loop(network.reservoir, state, inputs[rows], chunk)
        # With the targets in place of the inputs, one product gives both sides of the equations.
        chunk[:, :channel_count], chunk[:, -1] = targets[1:][rows], 1.0
        if is_unused[rows].any():
            chunk = chunk[~is_unused[rows]]
        if len(chunk):
            blas.dsyrk(1.0, chunk.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
    state[:channel_count] = targets[-1]
    return [
        replace(network, readout=solution[:-1].T.copy(), offset=solution[-1].copy(), state=state)
        for solution in _solve_normal_equations(gram, channel_count, tikhonov)
    ]


def _solve_normal_equations(
    gram: Array, target_count: int, tikhonov: Sequence[float]
) -> list[Array]:
    """Regress the first `target_count` variables of `gram` on the others, for each of `tikhonov`.

    `gram` holds its lower triangle, and is overwritten. The targets get zero coefficients.
    """
    right_hand_side = gram[:, :target_count].copy()
    right_hand_side[:target_count] = 0
    gram[:, :target_count] = np.eye(len(gram), target_count)
    diagonal, solutions = gram.diagonal().copy(), []
    for regularization in tikhonov:
        np.fill_diagonal(gram, diagonal + regularization)
        _, solution, status = lapack.dposv(gram, right_hand_side, lower=True)
        if status:  # at a regularization of 1e-12, rounding can leave the matrix indefinite
            solution = lapack.dgesv(gram + np.tril(gram, -1).T, right_hand_side)[2]
        solutions.append(solution)
    return solutions
