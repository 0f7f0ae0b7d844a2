"""A methods paragraph with the numbers of one result, for use in a paper."""

from echolyap import __version__
from echolyap._runtime.formatting import format_p_value, format_share
from echolyap.inference.result import Inference
from echolyap.inference.statistics import TestStatistics

REFERENCES = {
    "Benettin et al. 1980": (
        "G. Benettin, L. Galgani, A. Giorgilli and J.-M. Strelcyn, Meccanica 15, 9 (1980)"
    ),
    "Eckmann et al. 1987": (
        "J.-P. Eckmann, S. Oliffson Kamphorst and D. Ruelle, Europhys. Lett. 4, 973 (1987)"
    ),
    "Grassberger and Procaccia 1983": "P. Grassberger and I. Procaccia, Physica D 9, 189 (1983)",
    "Kaplan and Yorke 1979": (
        "J. L. Kaplan and J. A. Yorke, Lecture Notes in Mathematics 730, 204 (1979)"
    ),
    "Ljung 1999": (
        "L. Ljung, System Identification: Theory for the User, 2nd ed., Prentice Hall (1999)"
    ),
    "Margazoglou and Magri 2023": "G. Margazoglou and L. Magri, arXiv:2303.03112 (2023)",
    "Rosenstein et al. 1993": (
        "M. T. Rosenstein, J. J. Collins and C. J. De Luca, Physica D 65, 117 (1993)"
    ),
    "Theiler et al. 1992": (
        "J. Theiler, S. Eubank, A. Longtin, B. Galdrikian and J. D. Farmer, Physica D 58, 77 (1992)"
    ),
}


def _describe_latent_model(result: Inference, statistics: TestStatistics) -> list[str]:
    sentences = [
        f"Nonlinearity was tested against {len(statistics.surrogate_error_ratios)} surrogates "
        "with the same power spectrum and distribution (Theiler et al. 1992), which gave "
        f"{format_p_value(statistics.p_value)}.",
        "The recurrences of the time series (Eckmann et al. 1987) gave a model-free entropy.",
        f"We fitted {len(result.networks)} neural state-space model(s) by the prediction-error "
        "method (Ljung 1999), which separates measurement noise from the dynamics.",
    ]
    if statistics.input_count:
        sentences.append("The measured inputs drove the networks.")
    if result.verdict == "regular" and statistics.oscillator and result.exponents.any():
        sentences.append(
            "The exponents are the Floquet exponents of a second-order oscillator with polynomial "
            "damping and stiffness, fitted to the harmonics of the response."
        )
    elif result.exponents.any():
        sentences.append(
            "The Lyapunov exponents come from the networks' Jacobians (Margazoglou and Magri 2023) "
            "by repeated orthonormalization (Benettin et al. 1980). Their 95% confidence intervals "
            "account for the length of the time series, the noise and the scatter between "
            "networks, with coefficients that were calibrated on simulated systems."
        )
    if result.verdict == "chaotic":
        sentences.append(
            "The dimension follows from them (Kaplan and Yorke 1979). We also show the divergence "
            "of nearest neighbors (Rosenstein et al. 1993) and the correlation sum (Grassberger "
            "and Procaccia 1983)."
        )
    return sentences


def describe_methods(result: Inference) -> str:
    """The paragraph. It is empty if preprocessing rejected the series."""
    if not (statistics := result.statistics):
        return ""
    sentences = [
        f"We analyzed {statistics.sample_count:,} samples of {result.recording.sensor_count:,} "
        f"channel(s) with echolyap {__version__}."
    ]
    if reduction := result.reduction:
        sentences.append(
            f"They were projected on their {reduction.mode_count} leading mode(s) of proper "
            f"orthogonal decomposition, which hold {format_share(reduction.variance_share)} of the "
            "variance."
        )
    if statistics.samples_per_step > 1:
        sentences.append(f"They were averaged in blocks of {statistics.samples_per_step}.")
    if isinstance(statistics, TestStatistics):
        sentences += _describe_latent_model(result, statistics)
    elif reduction:
        sentences.append(reduction.model_description)
        if result.verdict == "chaotic":
            sentences.append(
                "The iteration (Benettin et al. 1980) uses the networks' Jacobians (Margazoglou "
                "and Magri 2023). The dimension follows from the exponents (Kaplan and Yorke "
                "1979)."
            )
    sentences.append(
        f"A fixed decision table of {len(result.tests)} tests gave the verdict: {result.verdict}."
    )
    return " ".join(sentences)


def select_references(text: str) -> list[str]:
    """The references that `text` cites."""
    return [reference for citation, reference in REFERENCES.items() if citation in text]
