"""The ensemble kernel, against exact solutions."""

import numpy as np
import pytest

from echolyap import Flow
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.integrate.ensemble_kernels import integrate_flow_ensemble
from echolyap.integrate.ensemble_state import Equations, allocate_state, allocate_workspace
from echolyap.integrate.events import allocate_event_state
from echolyap.integrate.stage_sums import compile_tableau
from echolyap.integrate.status import SUCCESS
from echolyap.integrate.tableaus import DOP853, SDIRK4
from echolyap.systems.ensemble import CompiledSystem

pytestmark = pytest.mark.slow  # compiles the integration kernel


def integrate_lanes(flow, tableau, first_steps, tolerance, step_count):
    """Start with the first unit vector as the tangent, and a scale that no step exceeds.

    Returns the elapsed times (lanes,), and the states and unnormalized tangents (size, lanes).
    """
    compiled, size, scale = CompiledSystem(flow), len(flow.initial), 1e6
    equations = Equations(compiled.rhs.address, compiled.surfaces_address, np.empty(0), size)
    state = allocate_state(size, 1)
    state.block[0], state.block[1, 0] = np.array(flow.initial)[:, None], scale
    state.scale[:], state.proposed_step[:], state.tolerance[:] = scale, first_steps, tolerance
    workspace = allocate_workspace(size, 1, len(tableau.b))
    events = allocate_event_state(size, 1, compiled.surface_count)
    status = integrate_flow_ensemble(
        equations, compile_tableau(tableau), state, workspace, events, step_count
    )
    assert status == SUCCESS
    return state.elapsed[0], state.block[0], state.block[1] / scale * np.exp(state.log_growth[0])


@pytest.mark.parametrize(("tableau", "max_step"), [(DOP853, 0.6), (SDIRK4, 0.06)])
def test_local_error_has_order_of_tableau(tableau, max_step):
    def compute_rhs(x):
        """A rotation whose rate is the squared radius."""
        return (x @ x) * np.array([-x[1], x[0]])

    steps = max_step * np.geomspace(0.25, 1, FLOAT64_LANES)
    times, states, tangents = integrate_lanes(Flow(compute_rhs, [1, 0]), tableau, steps, 1, 1)
    assert times == pytest.approx(steps)
    radial = np.array([np.cos(steps), np.sin(steps)])
    azimuthal = np.array([-np.sin(steps), np.cos(steps)])
    for error in (states - radial, tangents - radial - 2 * steps * azimuthal):
        slope = np.polyfit(np.log(steps), np.log(np.linalg.norm(error, axis=0)), 1)[0]
        assert slope == pytest.approx(tableau.order + 1, abs=0.4)


def test_saltation_matrix_gives_exact_tangent():
    """The surface x = 0 is crossed at t = 1, after which x moves three times as fast as y."""
    flow = Flow(lambda x: [3.0, 1.0] if x[0] > 0 else [1.0, 2.0], [-1, 0])
    first_steps = np.geomspace(0.01, 1, FLOAT64_LANES)
    times, states, tangents = integrate_lanes(flow, DOP853, first_steps, 1e-10, 16)
    assert np.all(times > 1)
    assert states == pytest.approx(np.array([3 * (times - 1), times + 1]), rel=1e-8)
    assert pytest.approx(np.tile([3, -1], (FLOAT64_LANES, 1))) == tangents.T
