"""Textbook chaotic systems, written as a user would write them."""

from typing import Any

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap.systems.system import Delay, Flow, Map


def compute_lorenz63_rhs(
    state: Array, sigma: float = 10, rho: float = 28, beta: float = 8 / 3
) -> list[Any]:
    """The Lorenz system, built in as ``"lorenz63"``.

    Parameters
    ----------
    state : ndarray of shape (3,)
        The variables x, y and z.
    sigma, rho, beta : float
        The Prandtl number, the scaled Rayleigh number and the geometric factor.

    Returns
    -------
    list of 3 floats
        The time derivative ``(sigma (y - x), x (rho - z) - y, x y - beta z)``.
    """
    x, y, z = state
    return [sigma * (y - x), x * (rho - z) - y, x * y - beta * z]


def compute_rossler_rhs(state: Array, a: float = 0.2, b: float = 0.2, c: float = 5.7) -> list[Any]:
    """The Rössler system, built in as ``"rossler"``.

    Parameters
    ----------
    state : ndarray of shape (3,)
        The variables x, y and z.
    a, b, c : float
        Dimensionless coefficients.

    Returns
    -------
    list of 3 floats
        The time derivative ``(-y - z, x + a y, b + z (x - c))``.
    """
    x, y, z = state
    return [-y - z, x + a * y, b + z * (x - c)]


def iterate_henon_map(state: Array, a: float = 1.4, b: float = 0.3) -> list[Any]:
    """The Hénon map, built in as ``"henon"``.

    Parameters
    ----------
    state : ndarray of shape (2,)
        The variables x and y.
    a, b : float
        The strength of the nonlinearity, and the factor by which areas contract.

    Returns
    -------
    list of 2 floats
        The next state ``(1 - a x**2 + y, b x)``.
    """
    x, y = state
    return [1 - a * x**2 + y, b * x]


def compute_lorenz96_rhs(x: Array, forcing: float = 8, variables: int = 10) -> Array:
    """The Lorenz 96 model on a periodic lattice, built in as ``"lorenz96"``.

    Parameters
    ----------
    x : ndarray of shape (variables,)
        The state.
    forcing : float
        The constant forcing.
    variables : int
        The number of lattice sites, which sets the length of the initial state.

    Returns
    -------
    ndarray of shape (variables,)
        The time derivative ``(x[i + 1] - x[i - 2]) x[i - 1] - x[i] + forcing``.
    """
    return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing


def compute_mackey_glass_rhs(
    x: Array, delayed: Array, beta: float = 0.2, gamma: float = 0.1, n: float = 10
) -> Array:
    """The Mackey-Glass equation, built in as ``"mackey-glass"`` with ``delay=17``.

    Parameters
    ----------
    x, delayed : ndarray of shape (1,)
        The state at times ``t`` and ``t - delay``.
    beta, gamma : float
        The production and decay rates, per unit of time.
    n : float
        The Hill exponent.

    Returns
    -------
    ndarray of shape (1,)
        The time derivative ``beta delayed / (1 + delayed**n) - gamma x``.
    """
    return beta * delayed / (1 + delayed**n) - gamma * x


lorenz63 = Flow(compute_lorenz63_rhs, initial=[1, 1, 20], jitter=0.1)
rossler = Flow(compute_rossler_rhs, initial=[1, -5, 0.1], jitter=0.01)
henon = Map(iterate_henon_map, initial=[0.1, 0.1], jitter=0.01)
lorenz96 = Flow(compute_lorenz96_rhs, initial=lambda variables: np.ones(int(variables)), jitter=0.5)
mackey_glass = Delay(compute_mackey_glass_rhs, initial=[0.8], delays=17, jitter=0.05)
