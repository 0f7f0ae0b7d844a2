"""Test cases of the `sensors` study: the systems and signals that `infer` was developed on."""

from typing import Any

import numpy as np

from echolyap import Map, make_rng
from echolyap.lyapunov import compute_kaplan_yorke

from .scoreboard_cases import LabeledSeries, generate_signal_case
from .sensors import SENSORS, add_measurement_noise
from .simulation import make_system, simulate_source


def generate_chaotic_cases(
    name: str,
    source_exponents: np.ndarray,
    seed: int,
    *,
    acquisition: dict[str, Any],
    source: dict[str, Any],
    case_count: int,
    noise_level: float,
) -> list[LabeledSeries]:
    """Simulate `source` as `acquisition`, the entry `name` of `sensors.cases`, describes."""
    unobservable_indices = np.array(acquisition["unseen"], int) - 1
    exponents = acquisition["dt"] * np.delete(source_exponents, unobservable_indices)
    dimension = compute_kaplan_yorke(exponents)
    is_map = isinstance(make_system(source), Map)
    cases = []
    for index in range(case_count):
        rng = make_rng(seed, "sensors", name, index)
        states = simulate_source(source, acquisition["dt"], acquisition["samples"], rng)
        clean = SENSORS[acquisition["sensor"]](states, acquisition["at"])
        samples = add_measurement_noise(clean, noise_level, rng)
        cases.append(LabeledSeries(name, "chaotic", samples, exponents, dimension, is_map))
    return cases


def generate_signal_cases(
    name: str, seed: int, *, case_count: int, sample_count: int
) -> list[LabeledSeries]:
    cases = []
    for index in range(case_count):
        rng = make_rng(seed, "signals", name, index)
        cases.append(generate_signal_case(name, index, sample_count, rng, group=name))
    return cases
