"""The network's kernels against dense NumPy and reservoirpy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from inputs import simulate_recording
from reservoirpy.nodes import Reservoir, Ridge
from scipy.sparse import csr_array, hstack
from timing import BenchmarkRow, compare_times, make_row

from echolyap._runtime.arrays import Array
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.exponents import compute_exponents
from echolyap.lyapunov.qr import iterate_qr_windows
from echolyap.networks import echo_state
from echolyap.networks.network import ClosedLoop, Network

DT, NOISE, WASHOUT, TIKHONOV = 0.05, 6e-4, 300, 1e-6


def get_dense_matrices(network: Network) -> tuple[Array, Array]:
    """The dense input and recurrent matrices."""
    dense = np.zeros((len(network.bias), len(network.state)))
    np.put_along_axis(dense, network.sources, network.weights, axis=1)
    return dense[:, : network.window_size], dense[:, network.window_size :]


def compute_dense_growth(network: Network, exponent_count: int, steps: int) -> Array:
    """The naive way: form the Jacobian and take a QR at each step. Returns the total growth."""
    input_weights, recurrent = get_dense_matrices(network)
    readout = network.readout[:, network.window_size :]
    closed_loop_weights, bias = (
        recurrent + input_weights @ readout,
        network.bias + input_weights @ network.offset,
    )
    loop = ClosedLoop(network, exponent_count)
    loop.advance(np.empty((1, network.channels)))
    neurons, tangents = loop.state[network.window_size :], loop.tangents[network.window_size :]
    growth = np.zeros(exponent_count)
    for _ in range(steps):
        neurons = np.tanh(closed_loop_weights @ neurons + bias)
        tangents, r = np.linalg.qr(((1 - neurons**2)[:, None] * closed_loop_weights) @ tangents)
        growth += np.log(np.abs(np.diag(r)))
    # Change to the norm of the readout, which the library uses.
    _, r = np.linalg.qr(network.scale[:, None] * readout @ tangents)
    return growth + np.log(np.abs(np.diag(r)))


def compute_sparse_growth(network: Network, exponent_count: int, steps: int) -> Array:
    """Competent NumPy: one sparse product for all vectors, a low-rank readout, few QRs."""
    input_weights, recurrent = map(csr_array, get_dense_matrices(network))
    readout, joint_weights = (
        network.readout[:, network.window_size :].copy(),
        hstack([input_weights, recurrent], "csr"),
    )
    loop = ClosedLoop(network, exponent_count)
    loop.advance(np.empty((1, network.channels)))
    block, growth = np.column_stack([loop.state, loop.tangents]), np.zeros(exponent_count)
    outputs, neurons = block[: network.window_size], block[network.window_size :]
    for step in range(1, steps + 1):
        preactivation = joint_weights @ block
        state = np.tanh(preactivation[:, 0] + network.bias)
        np.multiply(preactivation, (1 - state * state)[:, None], out=neurons)
        neurons[:, 0] = state
        np.matmul(readout, neurons, out=outputs)
        outputs[:, 0] += network.offset
        if step % 20 == 0:
            r = np.linalg.qr(network.scale[:, None] * outputs[:, 1:], "r")
            block[:, 1:] = block[:, 1:] @ np.linalg.inv(r)
            growth += np.log(np.abs(np.diag(r)))
    return growth


def _check_readouts(network: Network, model: Any, scaled: Array) -> None:
    """Both have learnt the same map, if their next samples agree to well within its error."""
    prediction = network.forecast(1, scaled[:-1] * network.scale)[0] / network.scale
    peer_prediction = model.run(scaled[-WASHOUT:-1])[-1]
    assert np.abs(prediction - peer_prediction).max() < 1e-3, np.abs(
        prediction - peer_prediction
    ).max()


def benchmark_network(
    data: Array, neurons: int, exponent_count: int, suffix: str = ""
) -> Iterator[BenchmarkRow]:
    reservoir = echo_state.make_reservoir(data, DT, neurons, 3, make_rng(7))
    untrained = echo_state.rescale_reservoir(reservoir, 5.0, 0.2)
    (network,) = echo_state.train_readouts(untrained, data, WASHOUT, [TIKHONOV])
    repeats = 5 if neurons * len(data) < 2e7 and neurons <= 400 else 1

    steps = max(20, min(5000, 200_000_000 // neurons**2))
    disagreement = np.abs(
        next(iterate_qr_windows(ClosedLoop(network, exponent_count), 21)).log_growth
        - compute_dense_growth(network, exponent_count, 20)
    ).max()
    assert disagreement < 1e-6, disagreement
    our_time, peer_time = compare_times(
        lambda: compute_exponents(ClosedLoop(network, exponent_count), 20 * steps * DT, 1.0, 0),
        lambda: compute_dense_growth(network, exponent_count, steps),
        repeats,
    )
    flops = 2 * (exponent_count + 1) * neurons * (network.channels + 4)
    yield make_row(
        "network_spectrum" + suffix, our_time / 20 / steps, "dense NumPy", peer_time / steps,
        unit="step", flops=flops, disagreement=disagreement,
    )  # fmt: skip
    exact = next(iterate_qr_windows(ClosedLoop(network, exponent_count), 21)).log_growth
    assert np.abs(exact - compute_sparse_growth(network, exponent_count, 20)).max() < 1e-3
    our_time, peer_time = compare_times(
        lambda: compute_exponents(ClosedLoop(network, exponent_count), 10_000 * DT, 1.0, 0),
        lambda: compute_sparse_growth(network, exponent_count, 10_000),
        repeats,
    )
    name, peer = "network_spectrum_sparse" + suffix, "sparse NumPy"
    yield make_row(name, our_time / 10_000, peer, peer_time / 10_000, unit="step", flops=flops)

    input_weights, recurrent = get_dense_matrices(untrained)
    scaled = data / untrained.scale
    # reservoirpy gets the same matrices, the input one in whichever form it runs faster.
    models = [
        Reservoir(W=csr_array(recurrent), Win=convert(input_weights), bias=untrained.bias)
        >> Ridge(TIKHONOV)
        for convert in (np.ascontiguousarray, csr_array)
    ]
    times = [
        compare_times(
            lambda: echo_state.train_readouts(untrained, data, WASHOUT, [TIKHONOV]),
            partial(model.fit, scaled[:-1], scaled[1:], warmup=WASHOUT),
            min(repeats, 3),
        )
        for model in models
    ]
    _check_readouts(network, models[0], scaled)
    our_time, peer_time = np.min(times, axis=0) / len(data)
    flops = (neurons + network.channels) ** 2
    yield make_row("fit" + suffix, our_time, "reservoirpy", peer_time, unit="sample", flops=flops)

    def run_peer_closed_loop(model: Any, steps: int = 5000) -> Array:
        sample = scaled[-1]
        for _ in range(steps):
            sample = model.step(sample)
        return sample

    assert (
        np.abs(run_peer_closed_loop(models[0], 5) - network.forecast(5)[-1] / network.scale).max()
        < 1e-2
    )

    times = [
        compare_times(lambda: network.forecast(5000), partial(run_peer_closed_loop, model), repeats)
        for model in models
    ]
    our_time, peer_time = np.min(times, axis=0) / 5000
    flops = 2 * neurons * (network.channels + 4)
    yield make_row(
        "closed_loop" + suffix, our_time, "reservoirpy", peer_time, unit="step", flops=flops
    )


def run_paper_size() -> Iterator[BenchmarkRow]:
    yield from benchmark_network(simulate_recording("rijke", DT, 30_769, NOISE), 400, 14)


def run_other_sizes() -> Iterator[BenchmarkRow]:
    for neurons, channels, exponent_count, samples in (
        (100, 1, 1, 1000), (100, 3, 2, 1_000_000), (1000, 100, 40, 10_000), (4000, 30, 14, 6000),
    ):  # fmt: skip
        data = simulate_recording("lorenz96", DT, samples, NOISE, variables=max(channels, 5))[
            :, :channels
        ]
        suffix = f", {neurons} / {channels} / {exponent_count} / {samples:,}"
        yield from benchmark_network(data, neurons, exponent_count, suffix)
