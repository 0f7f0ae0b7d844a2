"""Explain the decision on a field, and its model, in sentences."""

from echolyap.inference.fields.classifier import CHAOS_TESTS, FieldDecision
from echolyap.inference.reasons import TEST_DESCRIPTIONS, TestDescription
from echolyap.networks.fields.model import FieldModel

FIELD_TEST_DESCRIPTIONS = {
    "determinism": TestDescription(
        "Does one snapshot determine the next?",
        "Each snapshot determines the next: the model error is {statistic:.1%} of a linear "
        "model's.",
        "The snapshots could not be predicted: the model error is {statistic:.0%} of a linear "
        "model's.",
    ),
    "closed_loop": TestDescription(
        "Does a noise-free run of the model resemble the data?",
        "Noise-free runs of the model resemble the data.",
        "No noise-free run of the model resembles the data.",
    ),
    "long_range": TestDescription(
        "Can the field be forecast far ahead?",
        "Linear forecasts over a large part of the record explain {statistic:.1%} of the variance.",
    ),
    "no_error_growth": TestDescription(
        "Are long-range forecasts as accurate as one-step forecasts?",
        "Their errors do not grow with the lead.",
    ),
    "no_divergence": TestDescription(
        "Do nearby trajectories stay close?", "Nearby trajectories of the model do not diverge."
    ),
    "no_memory": TestDescription(
        "Is each snapshot independent of the last?", "No snapshot predicts the next."
    ),
    "no_correlation": TestDescription(
        "Are the channels uncorrelated?", "The channels are uncorrelated, as in white noise."
    ),
    "resolution": TestDescription(
        "Does the sampling resolve the dynamics?",
        "The sampling resolves the dynamics: one step is {statistic:.0%} predictable.",
    ),
    "whiteness": TestDescription(
        "Are the innovations white?",
        "The innovations are white, as those of process noise are.",
        "The innovations are correlated in time, as if part of the state were not observed.",
    ),
    "stability": TestDescription(
        "Does the model decay without process noise?",
        "Without process noise, the model decays to a steady state.",
    ),
    "linearity": TestDescription(
        "Does a linear model predict as well as the network?",
        "A linear model predicts as well as the network.",
    ),
    "normality": TestDescription("Are the modes Gaussian?", "The modes are Gaussian."),
}
ADVICE = (
    "A model needs the whole state at a step that resolves its dynamics: a higher sampling rate, "
    "further variables or a longer record may help."
)


def explain_field_decision(decision: FieldDecision) -> tuple[str, ...]:
    """The tests that led to the verdict, or the first that withholds one."""
    descriptions = TEST_DESCRIPTIONS | FIELD_TEST_DESCRIPTIONS
    tests = {test.name: test for test in decision.tests}
    if names := decision.rule.required_tests:
        return tuple(descriptions[name].if_passed.format_map(vars(tests[name])) for name in names)
    failed = [next(name for name in CHAOS_TESTS if not tests[name].passed)]
    if failed == ["determinism"] and not tests["whiteness"].passed:
        failed.append("whiteness")
    return *(descriptions[name].if_failed.format_map(vars(tests[name])) for name in failed), ADVICE


def describe_model(model: FieldModel, network_count: int) -> str:
    """Sentences for the methods paragraph."""
    form = "of all modes"
    if model.site_count > 1:
        form = f"of a stencil, with weights shared by {model.site_count} sites"
    return (
        f"The map from one step to the next was modeled by {network_count} two-layer network(s) "
        f"{form}; this form was selected on held-out data. They were trained on states filtered "
        "by the model itself, with different levels of input noise. Exponents were computed by QR "
        "iteration along the filtered states and in closed loop."
    )
