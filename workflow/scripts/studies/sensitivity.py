"""How often an ensemble drawn from a pool of networks reaches the paper's accuracy."""

from typing import Any

import numpy as np

from echolyap.lyapunov import compute_kaplan_yorke

DRAW_COUNT = 2000
ENSEMBLE_SIZE = 5
ORACLE_DRAW_SIZE = 20  # networks among which the selection by the target's λ1 chooses
MAX_DIMENSION_ERROR = 9.99  # replaces infinity, which JSON cannot represent
# Relative errors, except for λ2, which is zero. "negative" is the mean from λ3 on.
PAPER_ERRORS = {"first": 0.047, "second": 0.008, "negative": 0.082, "kaplan_yorke": 0.027}
PAPER_ESTIMATES = {"first": 0.124, "second": 0.008, "kaplan_yorke": 3.46}


def compute_errors(exponents: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the errors of `exponents`, in the order of PAPER_ERRORS."""
    relative_errors = np.abs(exponents / reference - 1)
    dimension = compute_kaplan_yorke(exponents) or np.inf
    reference_dimension = compute_kaplan_yorke(reference) or np.nan
    dimension_error = min(abs(dimension / reference_dimension - 1), MAX_DIMENSION_ERROR)
    return np.array(
        [relative_errors[0], abs(exponents[1]), relative_errors[2:].mean(), dimension_error]
    )


def estimate_success_rates(
    pool: list[dict[str, Any]], reference: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """For each selection rule, return the median errors and how often each meets the paper's."""
    spectra = np.array([network["exponents"] for network in pool])
    validation_errors = np.array([network["score"] for network in pool])
    resembling = np.flatnonzero([network["resembles"] for network in pool])
    accepted = np.flatnonzero([network["accepted"] for network in pool])
    all_indices = np.arange(len(pool))
    # The candidates, how many are drawn, and the cost by which a draw is cut to an ensemble.
    selection_rules = {
        "none": (all_indices, ENSEMBLE_SIZE, validation_errors),
        "resemblance": (resembling, ENSEMBLE_SIZE, validation_errors),
        "acceptance": (accepted, ENSEMBLE_SIZE, validation_errors),
        "validation": (resembling, max(ENSEMBLE_SIZE, len(resembling) // 2), validation_errors),
    }
    if "selection_exponent" in pool[0]:
        distances = np.abs([network["selection_exponent"] - reference[0] for network in pool])
        selection_rules["oracle"] = all_indices, min(ORACLE_DRAW_SIZE, len(pool)), distances
    results = {}
    for name, (candidates, draw_size, costs) in selection_rules.items():
        if len(candidates) < ENSEMBLE_SIZE:
            continue
        errors = np.empty((DRAW_COUNT, len(PAPER_ERRORS)))
        for index in range(DRAW_COUNT):
            draw = rng.choice(candidates, draw_size, replace=False)
            members = draw[np.argsort(costs[draw])[:ENSEMBLE_SIZE]]
            errors[index] = compute_errors(spectra[members].mean(axis=0), reference)
        successes = errors <= list(PAPER_ERRORS.values())
        results[name] = {
            "networks": len(candidates),
            "draw_size": draw_size,
            "errors": dict(zip(PAPER_ERRORS, np.median(errors, axis=0), strict=True)),
            "reached": dict(zip(PAPER_ERRORS, successes.mean(axis=0), strict=True)),
            "all": successes.all(axis=1).mean(),
        }
    return results
