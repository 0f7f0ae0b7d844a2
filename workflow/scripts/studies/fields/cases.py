"""The cases of the `fields` study: a system, its sensor and noise, and the expected result."""

from collections.abc import Callable
from fnmatch import filter as filter_names
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.signal import resample

from ..sensors import add_measurement_noise

TUBE = "rijke"  # an entry of `sources`; every other system is an entry of `systems.SYSTEMS`
DEVELOPMENT_NOISE = 0.1


class FieldCase(NamedTuple):
    title: str
    system: str
    noise: float = 0
    observe_states: Callable[[np.ndarray], np.ndarray] = np.asarray
    expected_verdict: str = "chaotic"
    targets: dict[str, float] | None = None  # upper bounds, by the keys of `scores.score_case`


def interpolate_snapshots(snapshots: np.ndarray, point_count: int) -> np.ndarray:
    """Interpolate a periodic field spectrally, to `point_count` points on each space axis."""
    for axis in range(1, snapshots.ndim):
        snapshots = resample(snapshots, point_count, axis=axis)
    return snapshots


def _apply_cubic_sensor(states: np.ndarray) -> np.ndarray:
    normalized = states / states.std()
    return normalized + normalized**3 / 2


def _make_harmonic_wave(phases: np.ndarray) -> np.ndarray:
    return np.sin(np.linspace(0, 6 * np.pi, 64, endpoint=False) - phases[:, :1])


def _make_modulated_pulse(phases: np.ndarray) -> np.ndarray:
    offsets = np.linspace(0, 2 * np.pi, 128, endpoint=False) - phases[:, :1]
    return (1 + 0.3 * np.sin(phases[:, 1:])) * np.exp(40 * (np.cos(offsets) - 1))


def _make_development_cases(name: str, case: FieldCase, **targets: float) -> dict[str, FieldCase]:
    noisy_targets = {"exponent_error": 0.1, "dimension_error": 0.1}
    return {
        f"development/{name}": case._replace(targets=targets),
        f"development/{name}-noisy": case._replace(noise=DEVELOPMENT_NOISE, targets=noisy_targets),
    }


_FIVE_PERCENT = {"exponent_error": 0.05, "dimension_error": 0.05}
CASES = {
    **_make_development_cases(
        "ks22", FieldCase("KS, L = 22", "ks22"), **_FIVE_PERCENT, false_positive_count=0
    ),
    **_make_development_cases(
        "ks22-1024",
        FieldCase(
            "KS, L = 22, 1,024 points", "ks22", 0, partial(interpolate_snapshots, point_count=1024)
        ),
        **_FIVE_PERCENT,
        false_positive_count=0,
    ),
    **_make_development_cases(
        "ks60", FieldCase("KS, L = 60", "ks60"), **_FIVE_PERCENT, positive_count_error=1
    ),
    **_make_development_cases(
        "ks100", FieldCase("KS, L = 100", "ks100"), exponent_error=0.1, dimension_error=0.05
    ),
    **_make_development_cases(
        "lorenz96",
        FieldCase("Lorenz-96", "lorenz96"),
        exponent_error=0.03,
        dimension_error=0.02,
        unlisted_count=0,
        rms_error=0.05,
    ),
    **_make_development_cases(
        "rijke",
        FieldCase("Rijke tube", TUBE),
        exponent_error=0.03,
        dimension_error=0.01,
        negative_error=0.02,
    ),
    "held-out/ginzburg-landau": FieldCase("Ginzburg-Landau", "ginzburg-landau", 0.01),
    "held-out/kolmogorov": FieldCase(
        "Kolmogorov flow", "kolmogorov", 0.01, partial(interpolate_snapshots, point_count=32)
    ),
    "held-out/brusselator": FieldCase("Brusselator", "brusselator"),
    "held-out/thomas": FieldCase("Thomas ring, cubic sensor", "thomas", 0.01, _apply_cubic_sensor),
    "held-out/rate-network": FieldCase("Rate network", "rate-network", 0.03),
    "held-out/sine-lattice": FieldCase("Sine map lattice", "sine-lattice"),
    "held-out/harmonic-wave": FieldCase(
        "Harmonic wave", "torus", 0.03, _make_harmonic_wave, "regular"
    ),
    "held-out/pulse": FieldCase("Modulated pulse", "torus", 0, _make_modulated_pulse, "regular"),
    "held-out/damped-advection": FieldCase(
        "Damped advection", "damped-advection", 0.01, expected_verdict="stochastic"
    ),
    "held-out/swift-hohenberg": FieldCase(
        "Swift-Hohenberg", "swift-hohenberg", expected_verdict="stochastic"
    ),
    "held-out/undersampled": FieldCase(
        "Thomas ring, undersampled", "thomas-undersampled", 0.01, expected_verdict="undetermined"
    ),
}


def check_case_pattern(pattern: str) -> str:
    if not filter_names(CASES, pattern):
        raise ValueError(f"{pattern!r} matches none of {', '.join(CASES)}")
    return pattern


def observe_record(case: FieldCase, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the noisy snapshots of one record.

    The noise is relative to the field's RMS fluctuation. The tube's variables have different
    units, so there it is relative to each channel's own.
    """
    clean = case.observe_states(states)
    if case.system == TUBE:
        return add_measurement_noise(clean, case.noise, rng)
    return rng.normal(clean, case.noise * np.sqrt(clean.var(axis=0).mean()))
