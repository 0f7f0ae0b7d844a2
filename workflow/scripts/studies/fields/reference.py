"""Reference spectra by QR iteration on the equations, with finite-difference tangents."""

import numpy as np

from .systems import FieldSystem, simulate_snapshots

PERTURBATION_NORM = 1e-7
ALIGNMENT_SNAPSHOT_COUNT = 500  # discarded while the tangents converge to the Lyapunov basis
RUN_COUNT = 8
# By system: the exponent count, and the snapshots per run that give λ1 a standard error near 1%.
REFERENCE_SIZES = {
    "ks22": (14, 50_000),
    "ks60": (28, 16_000),
    "ks100": (44, 10_000),
    "lorenz96": (40, 15_000),
    "ginzburg-landau": (24, 15_000),
    "kolmogorov": (26, 5000),
    "brusselator": (18, 20_000),
    "thomas": (16, 30_000),
    "rate-network": (16, 14_000),
    "sine-lattice": (24, 10_000),
}


def compute_reference_spectra(
    system: FieldSystem, exponent_count: int, snapshot_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the exponents of independent runs, shape (RUN_COUNT, exponent_count)."""
    states = simulate_snapshots(system, RUN_COUNT, 1, rng).reshape(RUN_COUNT, 1, -1)
    basis = np.linalg.qr(rng.normal(size=(RUN_COUNT, states.shape[2], exponent_count))).Q
    log_growth = np.zeros((RUN_COUNT, exponent_count))
    for index in range(-ALIGNMENT_SNAPSHOT_COUNT, snapshot_count):
        advanced = system.advance_states(np.hstack([states, states + PERTURBATION_NORM * basis.mT]))
        states = advanced[:, :1]
        basis, r = np.linalg.qr((advanced[:, 1:] - states).mT / PERTURBATION_NORM)
        if index >= 0:
            log_growth += np.log(np.abs(np.linalg.diagonal(r)))
    return log_growth / (snapshot_count * system.dt)
