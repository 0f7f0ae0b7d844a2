"""Test cases of the scoreboard.

A subject, as in the `scoreboard.subjects` setting, is a system or a signal class named
`family/name`. It yields several cases, which differ in noise, length or sampling rate.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from echolyap import DivergenceError
from echolyap.lyapunov import compute_exponents, compute_kaplan_yorke

from . import dysts_flows, signals
from .scoreboard_systems import DECOY_SYSTEMS, MAPS, TOKER_SYSTEMS, ObservedSystem
from .sensors import NoiseModel, add_measurement_noise, apply_noise_model
from .simulation import simulate_states

SAMPLE_COUNT = 10_000
TRANSIENT_STEPS = 2000
REGULAR_TRANSIENT_STEPS = 50_000  # a regular system can have a long chaotic transient
TRAJECTORY_TOLERANCE = 1e-11

REFERENCE_RUN_COUNT = 5
REFERENCE_STEPS = 40_000
REFERENCE_WINDOW_STEPS = 20
REFERENCE_EXPONENT_COUNT = 6
REFERENCE_TOLERANCE = 1e-7

FLOW_NAMES = [*dysts_flows.CALIBRATION_FLOWS, *dysts_flows.TEST_FLOWS]
FLOW_NOISE_LEVELS = 0.01, 0.1, 0.3
FLOW_VARIANT_NOISE_LEVEL = 0.03
DECOY_SIGNALS = "square", "sawtooth", "shaken-relaxation"
SIGNAL_CASE_COUNT = 6  # per signal class and split
# The group, sample count and noise level of each case of a subject, by family.
ACQUISITIONS = {
    "toker": [("Toker's table", SAMPLE_COUNT, level) for level in (0, 0.1, 0.3)],
    "decoys": [("Decoys", SAMPLE_COUNT, level) for level in (0.01, 0.1, 0.3)],
    "maps": [
        ("Maps, 200 samples", 200, 0.01),
        ("Maps, 200 samples", 200, 0.05),
        ("Maps", 1000, 0.01),
        ("Maps", SAMPLE_COUNT, 0.01),
        ("Maps", SAMPLE_COUNT, 0.1),
    ],
}

CALIBRATION_MAPS = list(MAPS)[:5]
CALIBRATION_DECOYS = ["burster-1", "strange-logistic", "strange-odd", "shaken-four"]
CALIBRATION_TOKER = [
    "cubic-chaotic",
    "cubic-periodic",
    "cubic-strange-1",
    "logistic-3.5",
    "lorenz-30",
    "nonlinear-average",
    "ar2",
    "walk",
]


def _assign_splits(
    family: str, names: Iterable[str], calibration_names: Collection[str]
) -> dict[str, str]:
    return {
        f"{family}/{name}": "calibration" if name in calibration_names else "test" for name in names
    }


# A system belongs to one split. Signals have random parameters, drawn independently for each split.
SUBJECT_SPLITS = {
    **_assign_splits("flows", FLOW_NAMES, dysts_flows.CALIBRATION_FLOWS),
    **_assign_splits("maps", MAPS, CALIBRATION_MAPS),
    **_assign_splits("decoys", [*DECOY_SYSTEMS, *signals.NOISY_CYCLES], CALIBRATION_DECOYS),
    **_assign_splits("toker", [*TOKER_SYSTEMS, *signals.TOKER_PROCESSES], CALIBRATION_TOKER),
    **{f"calibration-signals/{name}": "calibration" for name in signals.SIGNALS},
    **{f"test-signals/{name}": "test" for name in signals.SIGNALS},
}


class LabeledSeries(NamedTuple):
    """A test case: a time series with its ground truth."""

    group: str  # the table row that it counts towards
    expected_verdict: str
    samples: np.ndarray
    exponents: np.ndarray = np.empty(0)  # per sample; only for chaotic cases
    dimension: float | None = None
    is_map: bool = False


def _simulate_subject(
    subject: ObservedSystem, rng: np.random.Generator, oversampling: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return states over 2 * SAMPLE_COUNT sampling steps, and reference exponents per step."""
    system, dt = subject.system, subject.dt
    is_chaotic = subject.expected_verdict == "chaotic"
    states = simulate_states(
        system,
        dt / oversampling,
        sample_count=oversampling * 2 * SAMPLE_COUNT,
        transient_steps=oversampling * (TRANSIENT_STEPS if is_chaotic else REGULAR_TRANSIENT_STEPS),
        rng=rng,
        tolerance=TRAJECTORY_TOLERANCE,
    )
    if not is_chaotic:
        return states, np.empty(0)
    exponent_count = min(REFERENCE_EXPONENT_COUNT, states.shape[1])
    spectra = []
    for _ in range(REFERENCE_RUN_COUNT):
        # A few flows have rare excursions that the integrator cannot resolve.
        with suppress(DivergenceError):
            solver = system.make_solver(exponent_count, dt, rng, tolerance=REFERENCE_TOLERANCE)
            run = compute_exponents(
                solver, REFERENCE_STEPS * dt, REFERENCE_WINDOW_STEPS * dt, TRANSIENT_STEPS * dt
            )
            spectra.append(run.exponents)
    return states, dt * np.mean(spectra, axis=0)


def _generate_flow_cases(name: str, rng: np.random.Generator) -> list[LabeledSeries]:
    """Return a case for each noise level, and one of four variants of the acquisition."""
    flow, dt = dysts_flows.load_flow(name)
    verdict = "regular" if name in dysts_flows.REGULAR_FLOWS else "chaotic"
    states, exponents = _simulate_subject(ObservedSystem(flow, verdict, dt), rng, oversampling=2)
    dimension = compute_kaplan_yorke(exponents, complete=True) if len(exponents) == 3 else None

    def make_case(group: str, samples: np.ndarray, sampling_rate: float = 1.0) -> LabeledSeries:
        group = group if verdict == "chaotic" else "Decoys"
        return LabeledSeries(group, verdict, samples, exponents / sampling_rate, dimension)

    first, second = states[::2][:SAMPLE_COUNT, :2].T
    level = FLOW_VARIANT_NOISE_LEVEL
    colored_noise = lfilter([0.6], [1, -0.8], rng.standard_normal(SAMPLE_COUNT))  # unit variance
    variants = [
        make_case("Flows, second variable", add_measurement_noise(second, level, rng)),
        make_case(
            "Flows, twice the rate", add_measurement_noise(states[:SAMPLE_COUNT, 0], level, rng), 2
        ),
        make_case("Flows, half the rate", add_measurement_noise(states[::4, 0], level, rng), 0.5),
        make_case("Flows, coloured noise", first + level * first.std() * colored_noise),
    ]
    cases = [
        make_case(f"Flows, {level:.0%} noise", add_measurement_noise(first, level, rng))
        for level in FLOW_NOISE_LEVELS
    ]
    return [*cases, variants[FLOW_NAMES.index(name) % len(variants)]]


def generate_signal_case(
    name: str, index: int, sample_count: int, rng: np.random.Generator, group: str
) -> LabeledSeries:
    """Draw from the signal class `name`. The noise model cycles with `index`."""
    generate_signal, verdict = signals.SIGNALS[name]
    samples = apply_noise_model(generate_signal(sample_count, rng), index % len(NoiseModel), rng)
    return LabeledSeries(group, verdict, samples)


def generate_cases(subject: str, rng: np.random.Generator) -> list[LabeledSeries]:
    family, name = subject.split("/")
    if family == "flows":
        return _generate_flow_cases(name, rng)
    if family.endswith("signals"):
        group = "Decoys" if name in DECOY_SIGNALS else "Signals without chaos"
        return [
            generate_signal_case(name, index, SAMPLE_COUNT, rng, group)
            for index in range(SIGNAL_CASE_COUNT)
        ]
    exponents, is_map = np.empty(0), False
    if name in signals.TOKER_PROCESSES:
        clean, verdict = signals.TOKER_PROCESSES[name](SAMPLE_COUNT, rng), "stochastic"
    elif name in signals.NOISY_CYCLES:
        clean, verdict = signals.NOISY_CYCLES[name](SAMPLE_COUNT, rng), "regular"
    else:
        observed = (TOKER_SYSTEMS | MAPS | DECOY_SYSTEMS)[name]
        states, exponents = _simulate_subject(observed, rng)
        clean, verdict = observed.sensor(states), observed.expected_verdict
        is_map = observed.dt == 1
    return [
        LabeledSeries(
            group,
            verdict,
            add_measurement_noise(clean[:sample_count], level, rng),
            exponents,
            is_map=is_map,
        )
        for group, sample_count, level in ACQUISITIONS[family]
    ]
