"""The named tests, and the decision table that maps their outcomes to a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from echolyap.inference import estimators
from echolyap.inference.config import DEFAULT_CONFIG, InferenceConfig
from echolyap.inference.estimators import PooledExponents, SpectrumEstimate
from echolyap.inference.screening import estimate_linear_noise_fraction
from echolyap.inference.statistics import TestStatistics

Verdict = Literal["chaotic", "regular", "stochastic", "undetermined"]
Estimator = Callable[[TestStatistics, PooledExponents, InferenceConfig], SpectrumEstimate]


@dataclass(frozen=True)
class TestOutcome:
    """The outcome of one named test."""

    #: Name of the test.
    name: str
    #: Value of its statistic.
    statistic: float
    #: Threshold on the p-value if there is one, and otherwise on the statistic.
    threshold: float
    #: Whether the property that the test looks for is present.
    passed: bool
    #: The p-value, for a hypothesis test.
    p_value: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that have a value."""
        return {key: value for key, value in vars(self).items() if value is not None}


class DecisionRule(NamedTuple):
    name: str
    verdict: Verdict
    required_tests: tuple[str, ...]
    estimator: Estimator | None = None


# The first rule whose required tests all pass gives the verdict.
DECISION_RULES = (
    DecisionRule("locked_response", "regular", ("locking",), estimators.estimate_locked_spectrum),
    DecisionRule("growth_in_noise", "undetermined", ("noise", "growth")),
    DecisionRule("broadband_noise", "stochastic", ("noise",)),
    DecisionRule(
        "chaos",
        "chaotic",
        ("surrogates", "divergence", "precision", "recurrence", "horizon"),
        estimators.estimate_chaotic_spectrum,
    ),
    # Recurrences cannot resolve narrow-band chaos, so the networks must agree closely.
    DecisionRule(
        "narrow_band_chaos",
        "chaotic",
        ("surrogates", "divergence", "agreement", "bands"),
        estimators.estimate_chaotic_spectrum,
    ),
    DecisionRule(
        "recurrent_orbit", "regular", ("repetition",), estimators.estimate_regular_spectrum
    ),
    DecisionRule("sustained_divergence", "undetermined", ("surrogates", "divergence", "skeleton")),
    DecisionRule("predictable_divergence", "undetermined", ("surrogates", "divergence", "horizon")),
    DecisionRule("precise_divergence", "undetermined", ("surrogates", "divergence", "precision")),
    DecisionRule("steady_tones", "regular", ("tones",), estimators.estimate_regular_spectrum),
    DecisionRule("nonlinear_oscillation", "undetermined", ("surrogates", "skeleton")),
    DecisionRule("growth", "undetermined", ("growth",)),
    DecisionRule("no_determinism", "stochastic", ()),
)


@dataclass(frozen=True)
class Decision:
    """The result of `classify_statistics`. Rates are per sample."""

    #: ``"chaotic"``, ``"regular"``, ``"stochastic"`` or ``"undetermined"``.
    verdict: Verdict
    #: The first rule of the decision table whose tests all pass.
    rule: DecisionRule
    #: The outcome of every test.
    tests: tuple[TestOutcome, ...]
    #: The exponents that the verdict supports.
    estimate: SpectrumEstimate
    #: All exponents of the ensemble, whether or not they are reliable.
    pooled: PooledExponents


def check_above(name: str, statistic: float, threshold: float) -> TestOutcome:
    return TestOutcome(name, float(statistic), threshold, bool(statistic > threshold))


def check_below(name: str, statistic: float, threshold: float) -> TestOutcome:
    return TestOutcome(name, float(statistic), threshold, bool(statistic < threshold))


def run_tests(
    statistics: TestStatistics, pooled: PooledExponents, config: InferenceConfig
) -> tuple[TestOutcome, ...]:
    """Compare each test statistic with its threshold."""
    calibration, thresholds = config.calibration, config.classifier
    lambda1 = pooled.values[0]
    resolution = 1 / statistics.sample_count  # the smallest rate that the series can resolve
    relative_half_width = pooled.compute_half_widths(calibration)[0] / max(resolution, lambda1)
    pesin_entropy = max(resolution, np.maximum(pooled.values, 0).sum())
    entropy_ratio = statistics.recurrence_entropy / pesin_entropy
    mismatch = max(entropy_ratio / thresholds.entropy_excess_tolerance, 1 / entropy_ratio, 1)
    horizon = lambda1 * np.median(statistics.horizons)
    variance_ratio = float(np.median(statistics.deterministic_variance_ratios))
    locked_variance = statistics.input_explained_variance if lambda1 < 0 else 0.0
    noise_fraction = estimate_linear_noise_fraction(statistics, thresholds)
    significance_level = config.signal.surrogates.significance_level
    surrogate_test = TestOutcome(
        name="surrogates",
        statistic=statistics.prediction_error_ratio,
        threshold=significance_level,
        passed=statistics.p_value < significance_level,
        p_value=statistics.p_value,
    )
    return (
        surrogate_test,
        check_above("divergence", lambda1 * statistics.sample_count, thresholds.min_lyapunov_times),
        check_below("precision", relative_half_width, calibration.widest),
        check_below("recurrence", mismatch, calibration.disagreement),
        check_above("horizon", horizon, calibration.horizon),
        check_below("agreement", relative_half_width, thresholds.max_relative_half_width),
        check_above("bands", horizon, thresholds.min_narrow_band_horizon),
        check_above("repetition", statistics.recurrence_length, calibration.repeat),
        check_above("tones", statistics.tonal_power_fraction, calibration.sustained),
        check_above("skeleton", variance_ratio, calibration.sustained),
        check_above("locking", locked_variance, calibration.sustained),
        check_above("noise", noise_fraction, thresholds.max_noise_fraction),
        check_above("growth", statistics.amplitude_growth, thresholds.max_amplitude_growth),
    )


def classify_statistics(
    statistics: TestStatistics, config: InferenceConfig = DEFAULT_CONFIG
) -> Decision:
    """Derive the verdict and the exponents from test statistics, without refitting.

    This is the classification stage of `echolyap.infer`. Call it to see how a verdict depends on
    the thresholds, or to calibrate them.

    Parameters
    ----------
    statistics : TestStatistics
        The ``statistics`` of a result of `echolyap.infer`.
    config : InferenceConfig, optional
        The configuration that produced `statistics`, with any changes to its sections
        ``classifier``, ``estimator`` and ``calibration``.

    Returns
    -------
    Decision
        The verdict, the test outcomes and the exponents, per sample.
    """
    pooled = estimators.pool_exponents(statistics, config)
    tests = run_tests(statistics, pooled, config)
    passed = {test.name for test in tests if test.passed}
    rule = next(rule for rule in DECISION_RULES if passed.issuperset(rule.required_tests))
    estimate = rule.estimator(statistics, pooled, config) if rule.estimator else SpectrumEstimate()
    return Decision(rule.verdict, rule, tests, estimate, pooled)
