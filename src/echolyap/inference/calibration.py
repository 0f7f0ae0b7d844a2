"""The constants that `make calibration` fits to time series with known exponents."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Calibration:
    """Coefficients of the confidence intervals, and thresholds of the classifier.

    `make calibration` fits every field on the calibration half of the scoreboard. The fitted
    values are ``InferenceConfig().calibration``. They affect the classification alone, not the
    networks or the test statistics.
    """

    #: Coefficient of an exponent's sampling error, in its confidence interval.
    record: float
    #: Coefficient of the scatter between networks.
    scatter: float
    #: Coefficient of the exponent times the measurement noise level.
    sensor: float
    #: Coefficient of the exponent times the process noise level.
    dynamical: float
    #: Coefficient of the exponent times λ1 per network step; networks smooth folds and kinks.
    stretching: float
    #: Coefficient of the magnitude of a negative exponent after λ1.
    later: float
    #: Largest ratio of a true λ1 to the recurrence entropy; bounds λ1 of a regular signal.
    bound: float
    #: Threshold of the `precision` test: interval half-width divided by λ1.
    widest: float
    #: Threshold of the `recurrence` test: ratio of entropy and the sum of positive exponents.
    disagreement: float
    #: Threshold of the `horizon` test: prediction horizon in Lyapunov times.
    horizon: float
    #: Threshold of the `tones`, `skeleton` and `locking` tests: fraction of the variance.
    sustained: float
    #: Threshold of the `repetition` test: recurrence length as a fraction of the series length.
    repeat: float


DEFAULT_CALIBRATION = Calibration(**json.loads(Path(__file__).with_suffix(".json").read_bytes()))
