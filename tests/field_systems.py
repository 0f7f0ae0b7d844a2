"""Small fields for the tests. Each returns snapshots with time first."""

import numpy as np

from echolyap import make_rng

TRANSIENT_LENGTH = 500


def iterate_map(advance_state, state, sample_count):
    states = []
    for _ in range(TRANSIENT_LENGTH + sample_count):
        state = advance_state(state)
        states.append(state)
    return np.array(states[TRANSIENT_LENGTH:])


def simulate_lorenz96(size, sample_count, dt=0.05, forcing=8):
    """By RK4."""
    substep_count = round(dt / 0.025)
    h, sites = dt / substep_count, np.arange(size)

    def compute_rates(x):
        return (x[sites + 1 - size] - x[sites - 2]) * x[sites - 1] - x + forcing

    def advance_state(x):
        for _ in range(substep_count):
            a = compute_rates(x)
            b = compute_rates(x + h / 2 * a)
            c = compute_rates(x + h / 2 * b)
            x = x + h / 6 * (a + 2 * b + 2 * c + compute_rates(x + h * c))
        return x

    return iterate_map(advance_state, make_rng(0, "lorenz96").standard_normal(size), sample_count)


def simulate_kuramoto_sivashinsky(length, size, sample_count):
    """With zero mean at dt = 0.5, by a second-order exponential integrator."""
    k, h = 2 * np.pi * np.fft.rfftfreq(size, length / size)[1:], 0.05
    z = h * (k**2 - k**4)
    growth, first, second = np.exp(z), h * np.expm1(z) / z, h * (np.expm1(z) - z) / z**2

    def compute_advection(v):
        return -0.5j * k * np.fft.rfft(np.fft.irfft(np.r_[0, v]) ** 2)[1:]

    def advance_state(v):
        for _ in range(10):
            advection = compute_advection(v)
            v = growth * v + first * advection
            v = v + second * (compute_advection(v) - advection)
        return v

    start = np.fft.rfft(make_rng(0, "ks").standard_normal(size))[1:] * (k < 1) / 10
    return np.fft.irfft(np.pad(iterate_map(advance_state, start, sample_count), ((0, 0), (1, 0))))


def couple_neighbors(values, strength):
    """Diffusive coupling on a torus over the last two axes."""
    neighbors = sum(np.roll(values, shift, axis) for shift in (1, -1) for axis in (-1, -2))
    return (1 - strength) * values + strength * neighbors / 4
