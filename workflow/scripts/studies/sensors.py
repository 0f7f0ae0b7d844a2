"""Sensor models: observation functions and measurement noise."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np
from scipy.signal import butter, lfilter

from echolyap.systems import rijke

# The observation function of each sensor type. It takes the states and the `at` setting.
SENSORS: dict[str, Callable[[np.ndarray, list[Any]], np.ndarray]] = {
    "variable": lambda states, indices: states[:, [int(index) for index in indices]],
    "microphone": rijke.compute_pressure,
}


class NoiseModel(IntEnum):
    WHITE = 0
    COLORED = 1  # an AR(1) process
    LOW_PASS = 2  # white noise, then a Butterworth filter on signal and noise


def add_measurement_noise(clean: np.ndarray, level: float, rng: np.random.Generator) -> np.ndarray:
    """Add white Gaussian noise of `level` times each channel's standard deviation."""
    return clean + level * clean.std(axis=0) * rng.standard_normal(clean.shape)


def apply_noise_model(clean: np.ndarray, model: int, rng: np.random.Generator) -> np.ndarray:
    """Apply a `NoiseModel` to one channel, at a log-uniform noise level from 1% to 20%."""
    level = 10 ** rng.uniform(-2, -0.7)
    noise = rng.standard_normal(len(clean))
    if model == NoiseModel.COLORED:
        noise = lfilter([1], [1, -rng.uniform(0.5, 0.95)], noise)
    noisy = clean + level * clean.std() * noise / noise.std()
    if model == NoiseModel.LOW_PASS:
        numerator, denominator = butter(4, rng.uniform(0.25, 0.5))
        return lfilter(numerator, denominator, noisy - noisy[0])
    return noisy
