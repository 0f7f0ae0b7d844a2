"""Generators of non-chaotic signals with random parameters, and their expected verdicts."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate

import numba
import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

TRANSIENT_STEPS = 5000
SUBSTEP_COUNT = 40  # integration steps per sample of the Van der Pol oscillator

type SignalGenerator = Callable[[int, Generator], np.ndarray]


def generate_white_noise(length: int, rng: Generator) -> np.ndarray:
    return rng.standard_normal(length) if rng.random() < 0.5 else rng.random(length)


def generate_colored_noise(length: int, rng: Generator) -> np.ndarray:
    """A power law between 1/f^0.5 and 1/f^2, flat below a corner frequency."""
    frequency = np.fft.rfftfreq(length) + rng.uniform(0.002, 0.02)
    amplitude = frequency ** -rng.uniform(0.25, 1)
    return np.fft.irfft(amplitude * np.fft.rfft(rng.standard_normal(length)), length)


def generate_arma(length: int, rng: Generator, *, ma: list[float], ar: list[float]) -> np.ndarray:
    """Gaussian white noise through the filter with numerator `ma` and denominator `ar`."""
    return lfilter(ma, ar, rng.standard_normal(length + TRANSIENT_STEPS))[TRANSIENT_STEPS:]


def generate_resonant_noise(length: int, rng: Generator) -> np.ndarray:
    pole_angle = 2 * np.pi / rng.uniform(8, 40)
    quality_factor = rng.uniform(3, 30)
    pole_radius = np.exp(-pole_angle / (2 * quality_factor))
    denominator = [1, -2 * pole_radius * np.cos(pole_angle), pole_radius**2]
    return generate_arma(length, rng, ma=[1], ar=denominator)


def generate_distorted_noise(length: int, rng: Generator) -> np.ndarray:
    """Colored or resonant noise through a static nonlinearity."""
    generate_noise = generate_resonant_noise if rng.random() < 0.6 else generate_colored_noise
    x = generate_noise(length, rng)
    x /= x.std()
    distortions = [np.tanh(1.5 * x), x**3, np.exp(0.7 * x), x + 0.4 * x**2, x**2]
    return distortions[rng.integers(len(distortions))]


def generate_periodic_signal(length: int, rng: Generator) -> np.ndarray:
    phase = 2 * np.pi * np.arange(length) / rng.uniform(10, 60)
    harmonics = [
        rng.uniform(0.5, 1) / order * np.sin(order * phase + 7 * rng.random())
        for order in range(1, rng.integers(2, 6))
    ]
    return np.sum(harmonics, axis=0)


def generate_quasi_periodic_signal(length: int, rng: Generator) -> np.ndarray:
    phase = 2 * np.pi * np.arange(length) / rng.uniform(15, 50)
    first, second = np.sin(phase), np.sin(rng.uniform(1.1, 1.9) * phase + 1)
    return first + rng.uniform(0.3, 1) * second + rng.uniform(0, 0.4) * first * second


def generate_sawtooth_wave(length: int, rng: Generator) -> np.ndarray:
    """A uniformly advancing phase in [0, 1)."""
    return (np.arange(length) / rng.uniform(12, 120) + rng.random()) % 1


def generate_square_wave(length: int, rng: Generator) -> np.ndarray:
    return np.sign(generate_sawtooth_wave(length, rng) - rng.uniform(0.3, 0.7))


# The flags affect rounding, and so the generated samples.
@numba.njit(fastmath={"contract", "reassoc", "nsz", "arcp"})
def _integrate_van_der_pol(growth_rate: float, step: float, noise: np.ndarray) -> np.ndarray:
    """Integrate x'' - (growth_rate - x²) x' + x = noise by the semi-implicit Euler method.

    `noise` has shape (sample, substep), and the result (sample,).
    """
    x, velocity = 0.1, 0.0
    samples = np.empty(len(noise))
    for index in range(len(noise)):
        for increment in noise[index]:
            velocity += step * ((growth_rate - x * x) * velocity - x) + np.sqrt(step) * increment
            x += step * velocity
        samples[index] = x
    return samples


def _simulate_van_der_pol(
    length: int, growth_rate: float, noise_std: float, rng: Generator
) -> np.ndarray:
    noise = noise_std * rng.standard_normal((length + TRANSIENT_STEPS, SUBSTEP_COUNT))
    step = rng.uniform(0.2, 0.6) / SUBSTEP_COUNT
    return _integrate_van_der_pol(growth_rate, step, noise)[TRANSIENT_STEPS:]


def generate_noisy_focus(length: int, rng: Generator) -> np.ndarray:
    """A stable focus below the Hopf bifurcation, driven by process noise."""
    return _simulate_van_der_pol(length, -rng.uniform(0.03, 0.3), rng.uniform(0.02, 0.15), rng)


def generate_noisy_limit_cycle(length: int, rng: Generator) -> np.ndarray:
    growth_rate = 10 ** rng.uniform(-1, 0.3)
    noise_std = min(growth_rate, 0.6) * rng.uniform(0.05, 0.6)
    return _simulate_van_der_pol(length, growth_rate, noise_std, rng)


def generate_noisy_relaxation_oscillation(length: int, rng: Generator) -> np.ndarray:
    return _simulate_van_der_pol(length, rng.uniform(2, 4), rng.uniform(0.1, 0.5), rng)


def _iterate_noisy_map(
    function: Callable[[float], float], initial: float, noise: np.ndarray
) -> np.ndarray:
    """Iterate x ← function(x) + noise[n], and discard the transient."""
    states = accumulate(noise, lambda x, increment: function(x) + increment, initial=initial)
    return np.array(list(states))[TRANSIENT_STEPS + 1 :]


def generate_noisy_logistic_cycle(
    length: int, rng: Generator, *, rate: float, noise_std: float
) -> np.ndarray:
    noise = rng.normal(0, noise_std, length + TRANSIENT_STEPS)
    return _iterate_noisy_map(lambda x: rate * x * (1 - x), 0.5, noise)


def generate_nonlinear_moving_average(length: int, rng: Generator) -> np.ndarray:
    noise = rng.random(length + 1)
    return 3 * noise[1:] + 4 * noise[:-1] * (1 - noise[1:])


def generate_noisy_sine_map(length: int, rng: Generator) -> np.ndarray:
    step_count = length + TRANSIENT_STEPS
    impulses = rng.uniform(-2, 2, step_count) * (rng.random(step_count) < 0.01)
    return _iterate_noisy_map(lambda x: 2.4 * np.sin(x), 1.0, impulses)


def generate_bounded_walk(length: int, rng: Generator) -> np.ndarray:
    noise = rng.normal(0, 0.4, length + TRANSIENT_STEPS)
    return _iterate_noisy_map(lambda x: x - 2 * np.exp(-15) * np.sinh(3 * x), 0.0, noise)


def generate_trending_walk(length: int, rng: Generator) -> np.ndarray:
    return np.cumsum(rng.standard_normal(length) + 0.01)


# The keys of these tables appear in config.yaml, and select random streams.
SIGNALS: dict[str, tuple[SignalGenerator, str]] = {
    "white": (generate_white_noise, "stochastic"),
    "coloured": (generate_colored_noise, "stochastic"),
    "resonant": (generate_resonant_noise, "stochastic"),
    "distorted": (generate_distorted_noise, "stochastic"),
    "below-hopf": (generate_noisy_focus, "stochastic"),
    "periodic": (generate_periodic_signal, "regular"),
    "quasi-periodic": (generate_quasi_periodic_signal, "regular"),
    "above-hopf": (generate_noisy_limit_cycle, "regular"),
    "square": (generate_square_wave, "regular"),
    "sawtooth": (generate_sawtooth_wave, "regular"),
    "shaken-relaxation": (generate_noisy_relaxation_oscillation, "regular"),
}
# Separate from SIGNALS, because a low-pass sensor would remove these cycles of period 2 and 4.
NOISY_CYCLES: dict[str, SignalGenerator] = {
    "shaken-two": partial(generate_noisy_logistic_cycle, rate=3.3, noise_std=0.01),
    "shaken-four": partial(generate_noisy_logistic_cycle, rate=3.5, noise_std=0.004),
}
# The stochastic processes of Toker, Sommer and D'Esposito (2020).
TOKER_PROCESSES: dict[str, SignalGenerator] = {
    "nonlinear-average": generate_nonlinear_moving_average,
    "kicked-sine": generate_noisy_sine_map,
    "bounded-walk": generate_bounded_walk,
    "ar2": partial(
        generate_arma,
        ma=[1],
        ar=[1, -2 * np.exp(-1 / 50) * np.cos(2 * np.pi / 10), np.exp(-2 / 50)],
    ),
    "arma": partial(generate_arma, ma=[1, 0.5], ar=[1, -0.99]),
    "walk": partial(generate_arma, ma=[1], ar=[1, -1]),
    "trending-walk": generate_trending_walk,
}
