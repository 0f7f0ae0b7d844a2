"""The tests on a field, and the decision table that maps their outcomes to a verdict.

Every verdict needs positive evidence, so a field that no network fits is undetermined.
"""

from dataclasses import dataclass

import numpy as np

from echolyap.inference.classifier import DecisionRule, TestOutcome, check_above, check_below
from echolyap.inference.estimators import SpectrumEstimate
from echolyap.inference.fields import estimators
from echolyap.inference.fields.config import FieldConfig
from echolyap.inference.fields.estimators import PooledSpectrum
from echolyap.inference.fields.statistics import FieldStatistics

CHAOS_TESTS = "determinism", "closed_loop", "divergence", "horizon", "precision"

# The first rule whose required tests all pass gives the verdict.
FIELD_RULES = (
    DecisionRule("long_range_order", "regular", ("long_range", "no_error_growth")),
    DecisionRule("chaos", "chaotic", CHAOS_TESTS),
    # Near a boundary crisis, the least model error lets a closed loop escape.
    DecisionRule("precise_chaos", "chaotic", ("determinism", "divergence", "horizon", "agreement")),
    DecisionRule(
        "neutral_model", "regular", ("long_range", "determinism", "closed_loop", "no_divergence")
    ),
    DecisionRule("white_noise", "stochastic", ("no_memory", "no_correlation")),
    # White innovations at a fine step are no effect of hidden variables, which vary smoothly.
    DecisionRule("resolved_noise", "stochastic", ("resolution", "whiteness", "stability")),
    # At a coarse step chaos has white innovations too, but is not Gaussian.
    DecisionRule(
        "linear_noise", "stochastic", ("linearity", "normality", "whiteness", "stability")
    ),
    DecisionRule("no_model", "undetermined", ()),
)


@dataclass(frozen=True)
class FieldDecision:
    """The result of `classify_field`. Rates are per sample."""

    #: The first rule whose tests all pass, with its ``verdict``.
    rule: DecisionRule
    #: The outcome of every test.
    tests: tuple[TestOutcome, ...]
    #: The exponents that the verdict supports.
    estimate: SpectrumEstimate


def _run_tests(
    statistics: FieldStatistics, pooled: PooledSpectrum, config: FieldConfig
) -> tuple[TestOutcome, ...]:
    lambda1 = pooled.values[0]
    relative_half_width = min(pooled.half_widths[0], 1) / max(lambda1, 1 / statistics.sample_count)
    accepted_share = np.mean([bool(exponents) for exponents, _ in statistics.closed_loop])
    error_floor = statistics.innovation_share + config.long_range_tolerance
    remaining_variance = statistics.variance_ratio if lambda1 < 0 else 1.0
    return (
        check_below("determinism", statistics.model_error, config.max_model_error),
        check_above("closed_loop", accepted_share, 0),
        check_above("divergence", lambda1 * statistics.sample_count, config.min_lyapunov_times),
        check_above("horizon", lambda1 * statistics.horizon, config.min_horizon),
        check_below(
            "precision",
            relative_half_width,
            config.max_relative_half_width,
        ),
        check_below("agreement", relative_half_width, config.max_open_loop_half_width),
        check_above(
            "long_range", 1 - statistics.long_range_error_share, config.min_long_range_share
        ),
        check_below(
            "no_error_growth",
            statistics.long_range_error_share / error_floor,
            config.max_error_growth,
        ),
        check_below("no_divergence", lambda1 * statistics.sample_count, config.min_lyapunov_times),
        check_below("no_memory", statistics.explained_share, config.max_white_share),
        check_below("no_correlation", statistics.variance_spread, config.max_white_variance_spread),
        check_above("resolution", statistics.explained_share, config.min_resolved_share),
        check_below(
            "whiteness",
            statistics.innovation_autocorrelation,
            config.max_innovation_autocorrelation,
        ),
        check_below("stability", remaining_variance, config.max_decayed_variance),
        check_above("linearity", statistics.prediction_error_ratio, config.min_linear_error_ratio),
        check_below(
            "normality", abs(np.log(statistics.kurtosis_ratio)), config.max_kurtosis_mismatch
        ),
    )


def classify_field(statistics: FieldStatistics, config: FieldConfig) -> FieldDecision:
    """Derive the verdict and the exponents of a full-state model, without refitting.

    Parameters
    ----------
    statistics : FieldStatistics
        The ``statistics`` of such a result of `echolyap.infer`.
    config : FieldConfig
        The ``fields`` section of its configuration, with any changes to the thresholds.

    Returns
    -------
    FieldDecision
    """
    pooled = estimators.pool_field_exponents(statistics, config)
    tests = _run_tests(statistics, pooled, config)
    passed = {test.name for test in tests if test.passed}
    rule = next(rule for rule in FIELD_RULES if passed.issuperset(rule.required_tests))
    match rule.verdict:
        case "chaotic":
            estimate = estimators.estimate_chaotic_field(statistics, pooled, config)
        case "regular":
            estimate = estimators.estimate_regular_field(statistics)
        case _:
            estimate = SpectrumEstimate()
    return FieldDecision(rule, tests, estimate)
