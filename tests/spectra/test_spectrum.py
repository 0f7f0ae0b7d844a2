"""Spectra of flows and maps that are numerically difficult, against independent references."""

import numpy as np
import pytest
from helpers import LORENZ_EXPONENTS, assert_close, compute_lorenz_rhs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from echolyap import Flow, InputError, Map, spectrum
from echolyap._runtime.rng import make_rng
from echolyap.lyapunov.convergence import ConvergenceState, WorkBudget, converge_spectrum
from echolyap.spectra.spectrum import make_ensemble


def compute_toda_rhs(state):
    """Integrable, though it resembles the Hénon-Heiles system."""
    x, y, u, v = state
    plus, minus = np.exp(2 * y + 2 * 3**0.5 * x), np.exp(2 * y - 2 * 3**0.5 * x)
    return [u, v, 3**0.5 * (minus - plus) / 12, (2 * np.exp(-4 * y) - plus - minus) / 12]


def compute_rigid_body_rhs(w):
    return [w[1] * w[2], -2 * w[0] * w[2], 0.7 * w[0] * w[1]]


def compute_spherical_pendulum_rhs(state):
    """In angles and angular velocities, so that the Jacobian has a nonzero trace."""
    theta, theta_rate, phi_rate = state
    return [
        theta_rate,
        np.sin(theta) * (np.cos(theta) * phi_rate**2 - 1),
        -2 * theta_rate * phi_rate / np.tan(theta),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "system",
    [
        Flow(compute_toda_rhs, [0.1, 0.2, 0.3, 0]),
        Flow(compute_rigid_body_rhs, [1, 2, 3]),
        Flow(compute_spherical_pendulum_rhs, [1, 0, 2]),
    ],
)
def test_integrable_system_has_only_zero_exponents(system):
    result = spectrum(system)
    assert not result.exponents.any()
    assert result.errors.max() < 1e-3
    assert not result.remarks


@pytest.mark.slow
def test_hamiltonian_flow_conserves_energy_and_has_paired_exponents():
    def compute_rhs(state):
        x, y, u, v = state
        return [u, v, -x * y * y - 0.01 * x**3, -y * x * x - 0.01 * y**3]

    def compute_energy(state):
        x, y, u, v = state
        return (u * u + v * v + (x * y) ** 2) / 2 + (x**4 + y**4) / 400

    system = Flow(compute_rhs, [0.3, 0.5, 1, 0.4])
    ensemble = make_ensemble(system, 4, make_rng(0))
    result = converge_spectrum(ensemble, 0.015, WorkBudget())
    final_energies = compute_energy(ensemble.state.block[0])
    assert final_energies == pytest.approx(compute_energy(system.make_initial_state()), rel=1e-4)
    assert result.exponents[0] > 0.2
    assert result.exponents == pytest.approx(-result.exponents[::-1], abs=1e-3)


@pytest.mark.slow
def test_double_pendulum_converges_when_an_initial_derivative_cancels():
    def compute_rhs(state):
        a, b, u, v = state
        sin, cos = np.sin(a - b), np.cos(a - b)
        torque_a = -sin * (u * u * cos + v * v) - 2 * np.sin(a) + np.sin(b) * cos
        torque_b = sin * (2 * u * u + v * v * cos) + 2 * np.sin(a) * cos - 2 * np.sin(b)
        return [u, v, torque_a / (2 - cos**2), torque_b / (2 - cos**2)]

    result = spectrum(Flow(compute_rhs, [2, 2, 0, 0]))
    assert not result.remarks
    assert result.exponents[0] > 0.3
    assert_close(result, [result.exponents[0], 0, 0, -result.exponents[0]])


def test_logistic_map_has_exponent_log_two():
    result = spectrum(Map(lambda x, r=4.0: r * x * (1 - x) * (1 - 1e-12), [0.3]))
    assert_close(result, np.log(2), 1e-4)
    assert result.positive_sum == result.exponents[0]
    assert result.converged


@pytest.mark.slow
@settings(max_examples=8)
@given(st.lists(st.integers(-20, 20), min_size=3, max_size=3))
def test_exponents_are_invariant_under_scaling_of_the_variables(powers):
    units = 10.0 ** np.array(powers)
    system = Flow(lambda state: units * compute_lorenz_rhs(state / units), units * [1, 0, 20])
    assert_close(spectrum(system), LORENZ_EXPONENTS, 5e-4)


@pytest.mark.slow
@pytest.mark.parametrize("speed", [1e-7, 1e6])
def test_exponents_scale_with_the_unit_of_time(speed):
    result = spectrum(Flow(lambda state: speed * compute_lorenz_rhs(state), [1, 1, 20]))
    assert_close(result, speed * LORENZ_EXPONENTS, 0.002 * speed)


@pytest.mark.slow
def test_van_der_pol_exponent_equals_the_mean_divergence():
    def compute_rhs(x):
        return [x[1], 10 * (1 - x[0] ** 2) * x[1] - x[0]]

    orbit = solve_ivp(
        lambda t, x: [*compute_rhs(x), 10 * (1 - x[0] ** 2)],
        (0, 70), [2, 0, 0], "LSODA", events=lambda t, x: x[0], rtol=1e-10, atol=1e-10,
    )  # fmt: skip
    (divergence,) = np.diff(orbit.y_events[0][-2:, 2]) / np.diff(orbit.t_events[0][-2:])
    result = spectrum(Flow(compute_rhs, [2, 0]))
    assert_close(result, [0, divergence])
    assert result.kaplan_yorke == 1


@pytest.mark.slow
def test_stiff_fitzhugh_exponent_equals_the_mean_divergence():
    def compute_rhs(x):
        return [1e4 * (x[0] - x[0] ** 3 / 3 - x[1]), x[0] + 0.3]

    orbit = solve_ivp(
        lambda t, x: [*compute_rhs(x), 1e4 * (1 - x[0] ** 2)],
        (0, 6), [2, 0, 0], "LSODA", events=lambda t, x: x[0], rtol=1e-9, atol=1e-9,
    )  # fmt: skip
    (divergence,) = np.diff(orbit.y_events[0][[-3, -1], 2]) / np.diff(orbit.t_events[0][[-3, -1]])
    result = spectrum(Flow(compute_rhs, [2, 0]))
    assert result.exponents == pytest.approx([0, divergence], rel=2e-3)


@pytest.mark.slow
def test_fast_variable_adds_its_decay_rate_to_a_chaotic_spectrum():
    stiff = Flow(lambda x: [*compute_lorenz_rhs(x[:3]), 1e6 * (x[0] * x[1] - x[3])], [1, 1, 20, 0])
    assert_close(spectrum(stiff), [*LORENZ_EXPONENTS, -1e6], np.array([5e-4, 0, 0.02, 100]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        lambda t, x, rate=0.5: (np.cos(t) - rate) * x + 1,
        lambda x, t, rate=0.5: (np.cos(t) - rate) * x + 1,
        lambda x, rate=0.5, t=0: (np.sign(np.sin(3 * t)) - rate) * x + 1,
    ],
)
def test_time_adds_no_exponent_to_a_flow(function):
    assert_close(spectrum(Flow(function, [1])), [-0.5])


def test_time_counts_iterations_in_a_map():
    assert_close(spectrum(Map(lambda t, x: (0.2 + 0.6 * (t % 2)) * x + 1, [1])), np.log(0.4))


@pytest.mark.slow
def test_relay_oscillator_has_a_zero_exponent():
    """Each half period contracts perturbations by exp(-0.05 t)."""
    relay = Flow(lambda x: [x[1], 0.2 * np.sign(x[1]) - x[0] - 0.1 * x[1]], [1, 0])
    assert_close(spectrum(relay), [0, -0.05], 1e-4)


@pytest.mark.slow
def test_smoothed_relay_oscillator_has_a_zero_exponent():
    """The default steps skip a layer this thin, so they must be refined."""
    relay = Flow(lambda x: [x[1], 0.2 * np.tanh(1000 * x[1]) - x[0] - 0.1 * x[1]], [1, 0])
    assert_close(spectrum(relay, tolerance=0.1), [0, -0.05], 0.001)


@pytest.mark.slow
def test_saltation_matrix_accounts_for_a_jump_in_the_normal_velocity():
    """The radius relaxes at rate 1, and the angular velocity is 1 or 3, by half plane."""

    def compute_rhs(x):
        omega = 1 if x[1] > 0 else 3
        radial_rate = 1 / np.hypot(*x) - 1
        return [radial_rate * x[0] - omega * x[1], radial_rate * x[1] + omega * x[0]]

    assert_close(spectrum(Flow(compute_rhs, [1, 0.5])), [0, -1], 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "expected"),
    [
        (Flow(compute_lorenz_rhs, [0, 0, 5]), LORENZ_EXPONENTS),
        (Flow(compute_lorenz_rhs, [0, 0, 0]), LORENZ_EXPONENTS),
        (Flow(compute_lorenz_rhs, [72**0.5, 72**0.5, 27]), LORENZ_EXPONENTS),
        (Map(lambda x: 2 * x % 1, [0.25]), np.log(2)),
        (Map(lambda x: 1 - 2 * abs(x), [0]), np.log(2)),
        (Map(lambda x: 4 * x * (1 - x), [0.5]), np.log(2)),
    ],
)
def test_degenerate_initial_state_reaches_the_attractor(system, expected):
    result = spectrum(system)
    assert_close(result, expected, 5e-4)
    assert not result.remarks


@pytest.mark.slow
def test_fixed_point_has_its_eigenvalues_as_exponents_and_a_note():
    result = spectrum(Flow(compute_lorenz_rhs, [0, 0, 1]).set(rho=0.5))
    assert_close(result, np.sort([*np.roots([1, 11, 5]), -8 / 3])[::-1], 1e-4)
    assert "fixed point" in repr(result)


@pytest.mark.slow
def test_unreachable_tolerance_stops_at_the_work_limit_with_its_cause():
    ensemble = make_ensemble(Flow(compute_lorenz_rhs, [1, 1, 20]), 3, make_rng(0))
    result = converge_spectrum(ensemble, 1e-5, WorkBudget(0.01, 0.01, 0.2, 1))
    assert result.status is ConvergenceState.WORK_LIMIT
    assert "fluctuate" in result.notes[0]
    assert_close(result, LORENZ_EXPONENTS)


def test_max_work_limits_the_duration():
    short, long = (spectrum("henon", tolerance=1e-5, max_work=work) for work in (0.01, 0.15))
    assert not short.converged
    assert "work limit" in short.notes[0]
    assert short.duration < long.duration


@pytest.mark.parametrize("options", [{"tolerance": 0}, {"max_work": 0}, {"exponents": 0}])
def test_invalid_option_is_named(options):
    (name,) = options
    with pytest.raises(InputError, match=f"{name}.* not 0"):
        spectrum("henon", **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "message"),
    [
        (Flow(lambda x: x**2, [1]), "blows up"),
        (Flow(lambda x: x, [1]), "blew up"),
        (Map(lambda x: 5 * x * (1 - x), [0.3]), "blew up"),
        (Flow(lambda x: [x[1], -0.2 * np.sign(x[1]) - x[0]], [1, 0]), "sliding"),
    ],
)
def test_failed_integration_raises_input_error(system, message):
    with pytest.raises(InputError, match=message):
        spectrum(system)
