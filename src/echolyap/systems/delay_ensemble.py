"""A delay equation as a `TrajectoryEnsemble`, whose lanes are segments of two trajectories."""

from typing import cast

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.integrate.solvers import ZERO_PERTURBATION, FlowSolver
from echolyap.integrate.tableaus import DOPRI5
from echolyap.lyapunov.qr import iterate_qr_windows
from echolyap.lyapunov.sampling import FINE_LANE_MASK, REFINEMENT_RATIO
from echolyap.signal.peaks import find_maxima
from echolyap.systems.system import System
from echolyap.systems.transient import STEPS_PER_SAMPLE, discard_transient, sample_motion

COARSE_TOLERANCE, MIN_TOLERANCE = 3e-5, 1e-14
TOLERANCE_RATIO = REFINEMENT_RATIO**DOPRI5.order  # divides the step size by REFINEMENT_RATIO
PEAK_SAMPLE_COUNT = 4000
# An empirical model of one step in all lanes, in vector operations.
COST_PER_STEP, COST_PER_BLOCK_ELEMENT = 3600.0, 90.0


def _estimate_units(system: System, rng: np.random.Generator) -> Array | None:
    """The magnitude of each variable in a pilot run, or None for a scalar equation."""
    initial_magnitudes = np.abs(system.make_initial_state())
    if len(initial_magnitudes) == 1:
        return None
    pilot = cast(FlowSolver, discard_transient(system, 1, rng, COARSE_TOLERANCE))
    if (states := sample_motion(pilot)) is None:
        return pilot.scale[: pilot.channel_count]
    return np.maximum(np.maximum(initial_magnitudes, np.abs(states).max(axis=0)), ZERO_PERTURBATION)


class DelayEnsemble:
    """The `TrajectoryEnsemble` of a delay equation.

    The lanes in `FINE_LANE_MASK` are consecutive segments of a trajectory with fine steps, and
    the others of one with coarse steps.
    """

    is_diverging = False  # the solvers raise DivergenceError themselves

    def __init__(self, system: System, tangent_count: int, rng: np.random.Generator) -> None:
        units = _estimate_units(system, rng)
        self._coarse, self._fine = (
            cast(FlowSolver, discard_transient(system, tangent_count, rng, tolerance, units))
            for tolerance in (COARSE_TOLERANCE, COARSE_TOLERANCE / TOLERANCE_RATIO)
        )
        self.refinement_level = 0
        self.has_zero_exponent = not system.trace_rhs().is_forced
        self.step_cost = COST_PER_STEP + COST_PER_BLOCK_ELEMENT * self._fine.block.size

    def advance_block(self, step_count: int) -> tuple[Array, Array, bool]:
        sample_count = step_count // STEPS_PER_SAMPLE
        coarse = iterate_qr_windows(self._coarse, sample_count)
        fine = iterate_qr_windows(self._fine, sample_count)
        log_growth = [
            next(fine if is_fine else coarse).log_growth.copy() for is_fine in FINE_LANE_MASK
        ]
        elapsed = sample_count * np.where(FINE_LANE_MASK, self._fine.dt, self._coarse.dt)
        return np.array(log_growth), elapsed, True

    def refine_steps(self) -> bool:
        self.refinement_level += 1
        for solver in (self._coarse, self._fine):
            solver.tolerance /= TOLERANCE_RATIO
            solver.dt /= REFINEMENT_RATIO
        return self._fine.tolerance > MIN_TOLERANCE

    def replace_outliers(self, outlier_mask: Array) -> bool:
        return False

    @property
    def is_at_fixed_point(self) -> bool:
        return sample_motion(self._coarse) is None

    def compute_peaks(self) -> Array:
        return find_maxima(next(iterate_qr_windows(self._fine, PEAK_SAMPLE_COUNT)).samples[:, 0])
