"""Decide which exponents of a network are those of the system that it was trained on."""

from typing import NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_list
from echolyap.lyapunov.block_statistics import ZERO_Z_SCORE
from echolyap.lyapunov.exponents import compute_kaplan_yorke
from echolyap.networks.report import TrainingReport
from echolyap.spectra.result import round_to_zero

# An exponent is the reservoir's unless it exceeds this multiple of the largest conditional one.
CONDITIONAL_MARGIN = 0.75
# The largest deviation of any replicate: of an exponent, relative to itself or to the first nonzero
# one if that is larger, and of the dimension.
EXPONENT_TOLERANCE, DIMENSION_TOLERANCE = 0.25, 0.05
# Data on the attractor barely constrain a negative exponent, so all replicates share a bias. This
# is its least relative standard error.
CONTRACTION_ERROR = 0.1


class Assessment(NamedTuple):
    """The fields of a `NetworkSpectrum`, and the `deviations` of the replicates."""

    spurious: Array
    reliable: Array
    usable_count: int
    deviations: Array
    notes: list[str]


def _mark_spurious(exponents: Array, conditional_exponent: float | None) -> tuple[Array, list[str]]:
    if conditional_exponent is None:
        return np.zeros(len(exponents), bool), []
    if conditional_exponent >= 0:
        return np.ones(len(exponents), bool), [
            f"The largest conditional exponent is {conditional_exponent:.3g}: the reservoir lacks "
            "the echo state property, so its exponents are not those of the system."
        ]
    spurious = exponents < CONDITIONAL_MARGIN * conditional_exponent
    note = (
        f"From λ{spurious.argmax() + 1} on, the exponents are not clearly above the largest "
        f"conditional exponent, {conditional_exponent:.3g}. They are taken as contraction rates of "
        "the reservoir, and not of the system."
    )
    return spurious, [note] if spurious.any() else []


def _is_dimension_confirmed(exponents: Array, replicates: Array) -> bool:
    dimension = compute_kaplan_yorke(exponents)
    dimensions = np.array([compute_kaplan_yorke(row) for row in replicates], float)
    return bool(dimension and np.all(np.abs(dimensions / dimension - 1) < DIMENSION_TOLERANCE))


def assess_exponents(
    exponents: Array,
    errors: Array,
    conditional_exponent: float | None,
    report: TrainingReport | None,
) -> Assessment:
    """Compare `exponents` with the reservoir's contraction rate, and with the replicates."""
    count, (spurious, notes) = len(exponents), _mark_spurious(exponents, conditional_exponent)
    deviations = np.zeros(count)
    if report and not report.accepted:
        return Assessment(spurious, np.zeros(count, bool), 0, deviations, [report.summary, *notes])
    if not (report and report.replicate_exponents):
        notes.append(
            "The errors describe this network, and not its distance from the system: it has no "
            "replicates."
        )
        return Assessment(spurious, ~spurious, int(np.sum(~spurious)), deviations, notes)

    replicates = np.array(report.replicate_exponents)
    shared_count = min(count, replicates.shape[1])
    differences = np.abs(replicates[:, :shared_count] - exponents[:shared_count])
    # The 95% interval spans the RMS difference twice, and at least every replicate.
    deviations[:shared_count] = np.maximum(
        np.sqrt(np.mean(differences**2, axis=0)), differences.max(axis=0) / 2
    )
    deviations = np.maximum(deviations, -CONTRACTION_ERROR * exponents)
    magnitudes = np.abs(round_to_zero(exponents, errors))
    leading = magnitudes[np.argmax(magnitudes > 0)]
    # All replicates can break a symmetry alike, which moves its zero exponent. An interval
    # that comes within the tolerance of zero is therefore extended to it.
    is_small = magnitudes - 2 * np.hypot(errors, deviations) < EXPONENT_TOLERANCE * leading
    deviations = np.maximum(deviations, is_small * magnitudes / 2)
    limits = EXPONENT_TOLERANCE * np.maximum(magnitudes, leading) + ZERO_Z_SCORE * errors
    reliable = np.zeros(count, bool)
    reliable[:shared_count] = (differences.max(axis=0) <= limits[:shared_count]) & ~spurious[
        :shared_count
    ]
    if names := [f"λ{index + 1}" for index in np.flatnonzero(~reliable & ~spurious)]:
        notes.append(
            f"The replicates (other seeds and hyperparameters) do not confirm {format_list(names)}."
        )
    usable_count = int(np.cumprod(reliable).sum())
    needs_next = compute_kaplan_yorke(exponents[:usable_count]) is None
    if (
        needs_next
        and usable_count < shared_count
        and _is_dimension_confirmed(exponents[: usable_count + 1], replicates)
    ):
        usable_count += 1
        notes.append(
            f"The Kaplan-Yorke dimension uses λ{usable_count}, but the replicate networks "
            f"reproduce it within {DIMENSION_TOLERANCE:.0%}."
        )
    return Assessment(spurious, reliable, usable_count, deviations, notes)
