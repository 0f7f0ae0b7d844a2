"""Floquet exponents of an exactly periodic response, from a harmonic-balance fit.

Such a series never leaves its orbit, so it shows no decay of perturbations. But the orbit can have
many more harmonics than there are coefficients in

    x'' + (c0 + c1 x + c2 x²) x' + k0 + k1 x + k2 x² + k3 x³ + k4 x⁴ + k5 x⁵ = b u

If that equation fits all harmonics to within their noise, its Floquet exponents are reported.
Frequencies are in cycles per sample. `channels` has shape (sample, 2): response x and forcing u.
"""

from typing import TypedDict

import numpy as np
from numpy.polynomial import Polynomial
from scipy.linalg import expm
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc

from echolyap._runtime.arrays import Array
from echolyap.inference.config import OscillatorConfig
from echolyap.signal.power_spectrum import PowerSpectrum

MAX_SAMPLE_COUNT = 20_000
MAX_HARMONIC_FREQUENCY = 0.48  # just below the Nyquist frequency
COLLOCATION_POINT_COUNT = 256  # per period
COVARIANCE_DRAW_COUNT = 200  # bootstrap draws for the covariance of the residuals
EXPONENT_DRAW_COUNT = 20  # those of them that give the scatter of the exponents
REWEIGHTING_COUNT = 4
RIDGE = 1e-9
MIN_RESIDUAL_VARIANCE = 1e-6
# The search for the forcing frequency, in units of the frequency resolution
SEARCH_RADIUS = 4
SEARCH_SPACING = 0.25
SEARCH_TOLERANCE = 1e-6


class OscillatorFit(TypedDict):
    """The two Floquet exponents per sample, and the number of significant harmonics."""

    exponents: list[float]
    half_widths: list[float]
    harmonic_count: int


def _fit_fourier_series(
    channels: Array, frequency: float, config: OscillatorConfig
) -> tuple[Array, Array]:
    """The complex coefficients (harmonic, 2), and the residual variance of each channel."""
    harmonic_count = min(config.max_harmonic_count, int(MAX_HARMONIC_FREQUENCY / frequency))
    phases = (
        2 * np.pi * frequency * np.outer(np.arange(len(channels)), np.arange(1, harmonic_count + 1))
    )
    basis = np.c_[np.ones(len(channels)), np.cos(phases), np.sin(phases)]
    weights = np.linalg.solve(
        basis.T @ basis + RIDGE * np.eye(2 * harmonic_count + 1), basis.T @ channels
    )
    mean, cosines, sines = np.split(weights, [1, harmonic_count + 1])
    return np.vstack([mean, (cosines - 1j * sines) / 2]), (channels - basis @ weights).var(axis=0)


def _estimate_fundamental(
    channels: Array, peak_frequency: float, config: OscillatorConfig
) -> float:
    """The highest subharmonic of the forcing frequency at which the response is periodic."""
    sample_count = len(channels)
    tapered_forcing, times = channels[:, 1] * np.hanning(sample_count), np.arange(sample_count)

    def compute_negative_amplitude(frequency: float) -> float:
        return -float(abs(tapered_forcing @ np.exp(2j * np.pi * frequency * times)))

    offsets = np.arange(-SEARCH_RADIUS, SEARCH_RADIUS + SEARCH_SPACING, SEARCH_SPACING)
    nearest = min(peak_frequency + offsets / sample_count, key=compute_negative_amplitude)
    forcing_frequency = minimize_scalar(
        compute_negative_amplitude,
        bounds=nearest + np.array([-SEARCH_SPACING, SEARCH_SPACING]) / sample_count,
        options={"xatol": SEARCH_TOLERANCE / sample_count},
    ).x
    subharmonics = forcing_frequency / np.arange(1, config.max_period_multiple + 1)
    residuals = np.array(
        [_fit_fourier_series(channels, frequency, config)[1][0] for frequency in subharmonics]
    )
    return subharmonics[np.argmax(residuals < config.period_tolerance * residuals.min())]


def _build_harmonic_balance(
    spectra: Array, frequency: float, damping_count: int, stiffness_count: int
) -> tuple[Array, Array]:
    """From Fourier coefficients (draw, harmonic, 2), the equation's terms and the orbits.

    The terms have shape (draw, real harmonic, term), with x'' last. The orbits hold x and x',
    with shape (draw, 2, collocation point).
    """

    def synthesize_waveform(coefficients: Array) -> Array:
        return np.fft.irfft(coefficients, COLLOCATION_POINT_COUNT, norm="forward")

    derivative = 2j * np.pi * frequency * np.arange(spectra.shape[1])
    position, velocity, acceleration = (
        synthesize_waveform(spectra[..., 0] * derivative**order) for order in range(3)
    )
    terms = [velocity * position**power for power in range(damping_count)]
    terms += [position**power for power in range(stiffness_count)]
    terms += [synthesize_waveform(spectra[..., 1]), acceleration]
    harmonics = np.fft.rfft(np.stack(terms, axis=-1), axis=1)[:, : spectra.shape[1]]
    real_harmonics = np.concatenate([harmonics.real, harmonics[:, 1:].imag], axis=1)
    return real_harmonics, np.stack([position, velocity], axis=1)


def _solve_harmonic_balance(terms: Array) -> tuple[Array, float]:
    """Iteratively reweighted least squares: coefficients (draw, term), and the first draw's χ²."""
    whitening: Array = np.eye(terms.shape[1])
    for _ in range(REWEIGHTING_COUNT):
        weighted = whitening @ terms
        coefficients = -np.linalg.pinv(weighted[..., :-1]) @ weighted[..., -1:]
        residuals = (terms[..., :-1] @ coefficients[0] + terms[..., -1:])[..., 0]
        whitening = np.linalg.inv(np.linalg.cholesky(np.cov(residuals[1:].T)))
    return coefficients[..., 0], np.sum((whitening @ residuals[0]) ** 2)


def _compute_floquet_exponents(
    coefficients: Array, orbit: Array, period: float, damping_count: int
) -> Array:
    position, velocity = orbit
    damping = Polynomial(coefficients[:damping_count])
    stiffness = Polynomial(coefficients[damping_count:-1])
    jacobians = np.zeros((COLLOCATION_POINT_COUNT, 2, 2))
    jacobians[:, 0, 1] = 1
    jacobians[:, 1, 0] = -stiffness.deriv()(position) - damping.deriv()(position) * velocity
    jacobians[:, 1, 1] = -damping(position)
    monodromy = np.eye(2)
    for propagator in expm(jacobians * period / COLLOCATION_POINT_COUNT):
        monodromy = propagator @ monodromy
    lambda1 = np.log(np.abs(np.linalg.eigvals(monodromy)).max()) / period
    # By Liouville's formula, the exponents sum to the mean trace of the Jacobian.
    return np.array([lambda1, -damping(position).mean() - lambda1])


def fit_oscillator(
    channels: Array, rng: np.random.Generator, config: OscillatorConfig
) -> OscillatorFit | None:
    """Fit the simplest adequate oscillator, if there is one. `channels` must have no gaps."""
    channels = (channels[-MAX_SAMPLE_COUNT:] - channels.mean(axis=0)) / channels.std(axis=0)
    peak_frequency = PowerSpectrum.from_samples(channels[:, 1:]).peak_frequency
    if not config.min_period_count / len(channels) < peak_frequency < config.max_forcing_frequency:
        return None
    frequency = _estimate_fundamental(channels, peak_frequency, config)
    spectrum, residual_variances = _fit_fourier_series(channels, frequency, config)
    if residual_variances.max() > config.max_residual_variance:
        return None
    errors = np.sqrt(np.maximum(residual_variances, MIN_RESIDUAL_VARIANCE) / len(channels))
    harmonic_count = int(np.sum(np.abs(spectrum[1:, 0]) > config.min_harmonic_snr * errors[0]))
    # A parametric bootstrap, whose first draw is the measured spectrum itself
    noise = rng.standard_normal((COVARIANCE_DRAW_COUNT, *spectrum.shape, 2)) @ [1, 1j]
    spectra = np.concatenate([spectrum[None], spectrum + errors * noise / np.sqrt(2)])
    for damping_count, stiffness_count in config.model_orders:
        parameter_count = damping_count + stiffness_count
        if 2 * harmonic_count < parameter_count + config.min_degrees_of_freedom:
            return None
        terms, orbits = _build_harmonic_balance(spectra, frequency, damping_count, stiffness_count)
        coefficients, chi_square = _solve_harmonic_balance(terms)
        p_value = chdtrc(terms.shape[1] - parameter_count - 1, chi_square / config.overdispersion)
        if p_value > config.significance_level:
            break
    else:
        return None
    draws = [
        _compute_floquet_exponents(coefficients[draw], orbits[draw], 1 / frequency, damping_count)
        for draw in range(EXPONENT_DRAW_COUNT)
    ]
    exponents = draws[0]
    # Where x'' is negligible, any sufficiently strong damping fits.
    if not -exponents[1] < 2 * np.pi * frequency * harmonic_count:
        return None
    bootstrap_errors = config.coverage_factor * np.std(draws, axis=0)
    half_widths = bootstrap_errors + config.model_error * np.abs(exponents)
    return OscillatorFit(
        exponents=exponents.tolist(),
        half_widths=half_widths.tolist(),
        harmonic_count=harmonic_count,
    )
