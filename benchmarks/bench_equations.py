"""Spectra from equations against clvlib and jitcdde.

At equal length two runs have equal statistical error. So a peer runs for a share of the length
that `spectrum` chose, its time is scaled up, and its exponents must agree within their errors.
clvlib is handed a stored trajectory, and factorises as seldom as it safely can.
"""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir
from typing import Any

import clvlib
import jitcdde
import numpy as np
from inputs import simulate_recording
from timing import BenchmarkRow, compare_times, make_row, measure_seconds

import echolyap
from echolyap._runtime.arrays import Array
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.exponents import (
    compute_batch_means,
    compute_exponents,
    compute_standard_error,
)
from echolyap.systems import BUILTIN_SYSTEMS, rijke
from echolyap.systems.ensemble import CompiledSystem


def benchmark_rijke() -> BenchmarkRow:
    """RK4 at the paper's step. clvlib gets the equations and Jacobian in matrix form."""
    linear = np.array([rijke.compute_advection_rhs(column, beta=0) for column in np.eye(30)]).T
    forcing = np.array(rijke.compute_acoustic_rates(np.zeros(30), 7.0, 0.2) + [0.0] * 10)

    def evaluate_field(_: float, x: Array) -> Array:
        return linear @ x + forcing * rijke.compute_heat_release(x[-1])

    def evaluate_jacobian(_: float, x: Array) -> Array:
        slope = (
            rijke.compute_heat_release(x[-1] + 1e-7) - rijke.compute_heat_release(x[-1] - 1e-7)
        ) / 2e-7
        matrix = linear.copy()
        matrix[:, -1] += slope * forcing
        return matrix

    trajectory, times = simulate_recording("rijke", 0.01, 20_001, 0), np.arange(20_001) * 0.01
    solver = BUILTIN_SYSTEMS["rijke"].make_solver(14, 1.0, make_rng(7), step=0.01)

    def run_peer() -> Any:
        return clvlib.lyap_exp(
            evaluate_field, evaluate_jacobian, trajectory, times, k_step=100, n_lyap=14
        )

    _check_agreement(compute_exponents(solver, 8000, 1.0, 100), _get_growth_rates(run_peer(), 1.0))
    our_time, peer_time = compare_times(lambda: compute_exponents(solver, 800, 1.0, 0), run_peer)
    return make_row("rijke_spectrum", our_time / 80_000, "clvlib", peer_time / 20_000, unit="step")


def _get_growth_rates(peer_result: Any, qr_interval: float) -> Array:
    """From the R of each of clvlib's factorisations."""
    return np.log(np.abs(np.diagonal(peer_result[3], axis1=1, axis2=2))[1:]) / qr_interval


def _check_agreement(result: Any, rates: Array) -> None:
    batches = compute_batch_means(rates[len(rates) // 20 :])
    tolerance = (
        5 * np.hypot(result.errors, compute_standard_error(batches)) + 0.02 * result.exponents[0]
    )
    assert np.all(np.abs(batches.mean(axis=0) - result.exponents) < tolerance), batches.mean(axis=0)


def _measure_compile_time(variable_count: int) -> float:
    """For a system's own code, with a forcing that was not compiled before."""
    return measure_seconds(
        lambda: CompiledSystem(
            BUILTIN_SYSTEMS["lorenz96"].set(variables=variable_count, forcing=8.1)
        )
    )


def benchmark_mackey_glass() -> BenchmarkRow:
    """Both control the step to a relative error of 1e-5."""
    y, t, exponent_count, qr_interval = jitcdde.y, jitcdde.t, 5, 100.0
    evaluate_field = [0.2 * y(0, t - 17) / (1 + y(0, t - 17) ** 10) - 0.1 * y(0)]
    peer = jitcdde.jitcdde_lyap(evaluate_field, n_lyap=exponent_count, max_delay=17, verbose=False)
    # It builds with setuptools, which must not find this project's files.
    with (
        tempfile.TemporaryDirectory() as empty_directory,
        chdir(empty_directory),
        warnings.catch_warnings(action="ignore"),
    ):
        compile_time = measure_seconds(peer.compile_C)
    peer.set_integration_parameters(rtol=1e-5, atol=1e-5)
    peer.constant_past([0.8])
    peer.step_on_discontinuities()
    rates: list[Array] = []

    def run_peer() -> None:
        rates.extend(peer.integrate(peer.t + qr_interval)[1] for _ in range(200))

    result = echolyap.spectrum("mackey-glass", exponent_count)
    our_time, peer_time = compare_times(
        lambda: echolyap.spectrum("mackey-glass", exponent_count), run_peer, 3
    )
    _check_agreement(result, np.array(rates))
    note = f"the peer compiles for {compile_time:.1f} s"
    peer_time *= result.duration / (200 * qr_interval)
    return make_row("mackey_glass_spectrum", our_time, "jitcdde", peer_time, note=note)


def benchmark_lorenz96(variable_count: int = 10, name: str = "lorenz96_spectrum") -> BenchmarkRow:
    """clvlib takes RK4 steps of 0.04, four times the usual length."""
    i = np.arange(variable_count)
    next_index, previous_index, second_previous_index = (i + 1) % variable_count, i - 1, i - 2

    def evaluate_field(_: float, x: Array) -> Array:
        return (x[next_index] - x[second_previous_index]) * x[previous_index] - x + 8

    def evaluate_jacobian(_: float, x: Array) -> Array:
        matrix = -np.eye(variable_count)
        matrix[i, next_index], matrix[i, second_previous_index] = (
            x[previous_index],
            -x[previous_index],
        )
        matrix[i, previous_index] = x[next_index] - x[second_previous_index]
        return matrix

    trajectory, times = (
        simulate_recording("lorenz96", 0.04, 10_001, 0, variables=variable_count),
        np.arange(10_001) * 0.04,
    )

    def run_echolyap() -> Any:
        return echolyap.spectrum(
            "lorenz96", variable_count, parameters={"variables": variable_count}
        )

    def run_peer() -> Any:
        return clvlib.lyap_exp(evaluate_field, evaluate_jacobian, trajectory, times, k_step=25)

    _check_agreement(result := run_echolyap(), _get_growth_rates(run_peer(), 1.0))
    our_time, peer_time = compare_times(run_echolyap, run_peer, 3)
    note = f"compiling takes {_measure_compile_time(variable_count):.2f} s"
    return make_row(name, our_time, "clvlib", peer_time * result.duration / times[-1], note=note)


def benchmark_covariant_vectors() -> BenchmarkRow:
    """Three vectors of Lorenz-63 at 40,000 times, one of clvlib's steps apart."""

    def evaluate_field(_: float, s: Array) -> Array:
        return np.array([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]])

    def evaluate_jacobian(_: float, s: Array) -> Array:
        return np.array([[-10, 10, 0], [28 - s[2], -1, -s[0]], [s[1], s[0], -8 / 3]])

    trajectory, times = simulate_recording("lorenz63", 0.025, 40_001, 0), np.arange(40_001) * 0.025

    def run_echolyap() -> Any:
        return echolyap.covariant_vectors("lorenz63", 3, samples=40_000, dt=0.025)

    def run_peer() -> Any:
        return clvlib.lyap_analysis(evaluate_field, evaluate_jacobian, trajectory, times)

    # The mean cosine between the first two vectors
    cosines = [
        np.abs(np.sum(v[..., 0] * v[..., 1], axis=1)).mean()
        for v in (run_echolyap().vectors, run_peer()[4])
    ]
    assert abs(np.diff(cosines)) < 0.02, cosines
    our_time, peer_time = compare_times(run_echolyap, run_peer, 2)
    return make_row("covariant_vectors", our_time, "clvlib", peer_time)


def run_benchmarks() -> Iterator[BenchmarkRow]:
    yield benchmark_rijke()
    yield benchmark_mackey_glass()
    yield benchmark_lorenz96()
    yield benchmark_lorenz96(40, "lorenz96_spectrum, 40 exponents")
    yield benchmark_covariant_vectors()
