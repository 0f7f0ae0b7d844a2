"""Explain a decision in sentences."""

from typing import NamedTuple

from echolyap.inference.classifier import Decision
from echolyap.inference.statistics import TestStatistics
from echolyap.signal.stationarity import NONSTATIONARITY_ADVICE

# These select the wording of the advice, and affect no verdict or number.
HIGH_NOISE_LEVEL = 0.15
AMPLE_LYAPUNOV_TIMES = 100
AMPLE_STEP_COUNT = 3000
MIN_SAMPLES_PER_LYAPUNOV_TIME = 5
MIN_NOTABLE_TONAL_FRACTION = 0.02


class TestDescription(NamedTuple):
    """The sentences are format strings over the fields of a `TestOutcome`."""

    question: str
    if_passed: str
    if_failed: str = ""


TEST_DESCRIPTIONS = {
    "surrogates": TestDescription(
        "Is the time series nonlinear?",
        "The time series is nonlinear: it is more predictable than its surrogates.",
        "The time series is no more predictable than linear noise with the same spectrum.",
    ),
    "divergence": TestDescription(
        "Does the time series span enough Lyapunov times?",
        "Nearby trajectories diverge: the time series spans {statistic:.0f} Lyapunov times.",
        "No divergence is detected: that requires {threshold:g} Lyapunov times of data.",
    ),
    "precision": TestDescription(
        "Is the confidence interval of λ1 narrow enough to report?",
        "The networks determine λ1 to within {statistic:.0%}.",
        "λ1 is uncertain by {statistic:.0%}, so it is withheld.",
    ),
    "recurrence": TestDescription(
        "Does the recurrence entropy match the positive exponents?",
        "The model-free recurrence entropy confirms that rate.",
        "The recurrence entropy contradicts the networks' exponents, so λ1 is withheld.",
    ),
    "horizon": TestDescription(
        "Does divergence, rather than noise, limit the prediction horizon?",
        "Divergence, not noise, limits the prediction horizon: {statistic:.1f} Lyapunov times.",
        "Noise limits the prediction horizon to {statistic:.1f} Lyapunov times.",
    ),
    "agreement": TestDescription(
        "Do the networks agree closely on λ1?",
        "The networks agree closely on λ1, to within {statistic:.0%}.",
    ),
    "bands": TestDescription(
        "Is the prediction horizon many Lyapunov times long?",
        "The prediction horizon is {statistic:.0f} Lyapunov times, so the chaos lies in narrow "
        "bands around an oscillation. The recurrences cannot resolve its entropy.",
    ),
    "repetition": TestDescription(
        "Does the time series repeat itself?",
        "The time series repeats itself: recurrences typically last {statistic:.0%} of its length.",
    ),
    "tones": TestDescription(
        "Is most of the power in steady tones?",
        "{statistic:.0%} of the power is in tones of steady amplitude, which noise alone does not "
        "sustain.",
        "Only {statistic:.0%} of the power is in steady tones.",
    ),
    "skeleton": TestDescription(
        "Does the model oscillate without process noise?",
        "Without process noise, the model keeps oscillating.",
        "Without process noise, the model retains only {statistic:.0%} of the variance.",
    ),
    "locking": TestDescription(
        "Is the response locked to its inputs?",
        "The response is locked to its inputs, which alone reproduce {statistic:.0%} of its "
        "variance.",
    ),
    "noise": TestDescription(
        "Is much of the power linear broadband noise?",
        "{statistic:.0%} of the power is broadband noise, with negligible nonlinearity.",
    ),
    "growth": TestDescription(
        "Is the amplitude still growing at the end?",
        "The time series is not stationary: its amplitude has grown {statistic:.1f}-fold, and "
        "still rises.",
    ),
}
# By decision rule: the other tests whose failure is reported
RELEVANT_FAILURES = {
    "sustained_divergence": ("precision", "recurrence", "horizon"),
    "predictable_divergence": ("precision", "recurrence"),
    "precise_divergence": ("recurrence", "horizon", "skeleton"),
    "steady_tones": ("divergence",),
    "nonlinear_oscillation": ("divergence", "tones"),
    "no_determinism": ("surrogates", "skeleton", "tones"),
}


def _suggest_improvement(statistics: TestStatistics, lyapunov_times: float) -> str:
    noise_level = max(statistics.measurement_noise)
    step_count = statistics.sample_count / statistics.samples_per_step
    if noise_level > HIGH_NOISE_LEVEL:
        return f"Less measurement noise would help most: it is {noise_level:.0%}."
    if lyapunov_times < AMPLE_LYAPUNOV_TIMES or step_count < AMPLE_STEP_COUNT:
        return "A longer time series would help most."
    if statistics.sample_count / lyapunov_times < MIN_SAMPLES_PER_LYAPUNOV_TIME:
        return "If this is a flow, a higher sampling rate would help most."
    return "A sensor on another state variable would help most."


def _interpret_rule(decision: Decision, statistics: TestStatistics) -> str | None:
    match decision.rule.name:
        case "locked_response" if not len(decision.estimate.exponents):
            return "It is too steady to show the decay of perturbations. Add noise to the forcing."
        case "locked_response" if statistics.oscillator:
            return (
                "The exponents are those of a second-order oscillator that reproduces all "
                f"{statistics.oscillator['harmonic_count']} harmonics of its waveform."
            )
        case "broadband_noise" if statistics.tonal_power_fraction > MIN_NOTABLE_TONAL_FRACTION:
            return "A tone in it may be interference, or an oscillation too weak to classify."
        case "growth" | "growth_in_noise":
            return NONSTATIONARITY_ADVICE
        case "precise_divergence":
            return "It may be high-dimensional chaos."
        case "nonlinear_oscillation":
            return "It may be a noisy limit cycle or weak chaos."
        case "no_determinism":
            return "High-dimensional chaos can look the same."
    return None


def explain_decision(decision: Decision, statistics: TestStatistics) -> tuple[str, ...]:
    """The tests that led to the verdict, its interpretation, and what would resolve it."""
    rule, tests = decision.rule, {test.name: test for test in decision.tests}
    sentences = [
        TEST_DESCRIPTIONS[name].if_passed.format_map(vars(tests[name]))
        for name in rule.required_tests
    ]
    sentences += [
        TEST_DESCRIPTIONS[name].if_failed.format_map(vars(tests[name]))
        for name in RELEVANT_FAILURES.get(rule.name, ())
        if not tests[name].passed
    ]
    if interpretation := _interpret_rule(decision, statistics):
        sentences.append(interpretation)
    if decision.verdict == "undetermined" and "growth" not in rule.required_tests:
        sentences.append(_suggest_improvement(statistics, tests["divergence"].statistic))
    return tuple(sentences)
