"""Dynamical systems defined by a Python function: `Flow`, `Map` and `Delay`."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array
from echolyap.autodiff.namespace import make_traceable
from echolyap.autodiff.tape import Tape
from echolyap.autodiff.tracing import TracedFunction, trace_function
from echolyap.errors import InputError
from echolyap.integrate.solvers import ZERO_PERTURBATION, FlowSolver, MapSolver

DEFAULT_RELATIVE_TOLERANCE = 1e-5  # of a single trajectory
MAX_EXPONENT_COUNT, MAX_DIMENSION = 200, 1000
DEFAULT_EXPONENT_COUNT = 14
EXTRA_DELAY_EXPONENTS = 5  # by default, beyond the number of variables
RELATIVE_JITTER = 1e-6


@lru_cache(maxsize=64)  # a sweep calls this several times at every point
def _get_arguments(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


@dataclass(frozen=True)
class System:
    """The immutable base class of `Flow`, `Map` and `Delay`.

    Parameters
    ----------
    function : callable
        The right-hand side: a function of the state, shape (dimension,), that returns
        `dimension` real values. Its arguments with default values are the system's parameters.
        An argument named ``t`` receives the time, which starts at 0 and adds no exponent.
    initial : array_like of shape (dimension,), or callable
        The initial state, or a function of some of the parameters that returns it. The dimension
        is at most 1000.
    overrides : mapping of str to float, optional
        Parameter values that replace the defaults. `set` also validates their names.
    jitter : float, optional
        The standard deviation of the Gaussian perturbation of `initial` that makes trajectories
        independent. By default each variable moves toward zero by about 1e-6 of its value.

    Notes
    -----
    `function` is traced, differentiated and compiled. It may use arithmetic, the elementary
    functions of `math`, `cmath` and NumPy, matrix products, loops of fixed length, helper
    functions, complex intermediate values, and ``if`` on the state with up to 4096 paths. It may
    not use random numbers, loops whose length depends on the state, or ``float()`` of the state.
    """

    function: Callable[..., Any]
    initial: ArrayLike | Callable[..., ArrayLike]
    overrides: Mapping[str, float] = field(default_factory=dict, kw_only=True)
    jitter: float | None = field(default=None, kw_only=True)

    @property
    def default_delays(self) -> dict[str, float]:
        """The default value of each delay, by parameter name. Empty for a flow or a map."""
        return {}

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The current value of each parameter, delays included, by name."""
        defaults = {
            name: argument.default
            for name, argument in _get_arguments(self.function).items()
            if argument.default is not argument.empty and name != "t"
        }
        return defaults | self.default_delays | dict(self.overrides)

    def set(self, **values: float) -> Self:
        """Return a copy with other parameter values.

        Parameters
        ----------
        **values : float
            New values, by parameter name.

        Returns
        -------
        System
            A system of the same class.

        Raises
        ------
        InputError
            If a name is not in `parameters`.
        """
        if unknown_names := values.keys() - self.parameters.keys():
            names = ", ".join(self.parameters) or "none"
            raise InputError(f"Unknown parameter {min(unknown_names)!r}. This system has: {names}.")
        return replace(self, overrides={**self.overrides, **values})

    def make_initial_state(self, rng: np.random.Generator | None = None) -> Array:
        """Return the initial state.

        Parameters
        ----------
        rng : numpy.random.Generator, optional
            If given, the state is perturbed as `jitter` specifies.

        Returns
        -------
        ndarray of shape (dimension,)
        """
        initial = self.bind_parameters(self.initial)() if callable(self.initial) else self.initial
        if np.iscomplexobj(initial):
            raise InputError(
                "`initial` is complex. Split each variable into its real and imaginary parts."
            )
        state = np.atleast_1d(np.array(initial, dtype=float))
        if state.ndim != 1 or not state.size or not np.isfinite(state).all():
            raise InputError(f"`initial` must be a flat list of finite numbers, not {state}.")
        if state.size > MAX_DIMENSION:
            raise InputError(f"`initial` has {state.size} variables; the limit is {MAX_DIMENSION}.")
        return state if rng is None else self.perturb_states(state, rng)

    def perturb_states(self, states: Array, rng: np.random.Generator) -> Array:
        """Perturb `states` off any fixed point, axis or symmetry subspace.

        Without `jitter`, no nonzero variable grows in magnitude or changes sign.
        """
        noise = rng.standard_normal(states.shape)
        if self.jitter is not None:
            return states + self.jitter * noise
        scale = np.where(states == 0, ZERO_PERTURBATION, -RELATIVE_JITTER * states)
        return states + np.abs(noise) * scale

    def resolve_exponent_count(self, exponents: int | None = None) -> int:
        """Validate the number of `exponents` to compute, or return the default for None."""
        dimension = len(self.make_initial_state())
        if exponents is None:
            extra_count = EXTRA_DELAY_EXPONENTS if self.default_delays else 0
            return min(DEFAULT_EXPONENT_COUNT, dimension + extra_count)
        if not isinstance(exponents, int | np.integer) or not 1 <= exponents <= MAX_EXPONENT_COUNT:
            raise InputError(
                f"The number of exponents must be an integer from 1 to {MAX_EXPONENT_COUNT}, "
                f"not {exponents}."
            )
        if exponents > dimension and not self.default_delays:
            raise InputError(
                f"{exponents} exponents were requested, but the system has {dimension} variable(s)."
            )
        return int(exponents)

    def bind_parameters(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Bind the values of those parameters that `function` declares."""
        arguments = _get_arguments(function)
        return partial(function, **{k: v for k, v in self.parameters.items() if k in arguments})

    def bind_arguments(
        self, function: Callable[..., Any], time: Any, **values: Any
    ) -> Callable[..., Any]:
        """Bind `time` and the parameters, so that only the current and delayed states remain.

        `function` is this system's function or its traceable copy.
        """
        arguments = _get_arguments(self.function)
        keywords = {k: v for k, v in (self.parameters | values).items() if k in arguments}
        unbound = [arguments[name] for name in arguments.keys() - {*keywords, "t"}]
        is_variadic = any(a.kind in (a.VAR_POSITIONAL, a.VAR_KEYWORD) for a in unbound)
        if len(unbound) != 1 + len(self.default_delays) and not is_variadic:
            raise TypeError(
                f"it must take the state and {len(self.default_delays)} delayed state(s), "
                "and otherwise only `t` and parameters with default values"
            )
        if "t" not in arguments:
            return partial(function, **keywords)
        index = list(arguments).index("t")
        if index > len(self.default_delays):
            return partial(function, **keywords, t=time)
        return lambda *states: function(*states[:index], time, *states[index:], **keywords)

    def trace_rhs(self, free_parameters: Sequence[str] = ()) -> TracedFunction:
        """Record the function on a tape, with `free_parameters` as run-time inputs."""
        dimension, tape = len(self.make_initial_state()), Tape()
        time: Any = tape.record_operation("input", 0, dimension)
        tracers = {
            name: tape.record_operation("parameter", index)
            for index, name in enumerate(free_parameters)
        }
        try:
            function = self.bind_arguments(make_traceable(self.function, memo={}), time, **tracers)
            outputs = trace_function(function, tape, dimension, 1 + len(self.default_delays))
            if len(outputs) != dimension:
                raise TypeError(f"it returns {len(outputs)} values for {dimension} variables")
        except InputError, OSError:
            raise
        except Exception as error:
            name = getattr(self.function, "__name__", "The function")
            raise InputError(f"{name} cannot be compiled: {error.__cause__ or error}.") from error
        if any(node is time for node in tape.find_dependencies(outputs)):
            # Make the system autonomous, with time as one more variable.
            outputs.append(time + 1 if isinstance(self, Map) else 1.0)
        return TracedFunction(tape, outputs, dimension)

    def make_solver(
        self,
        tangent_count: int,
        dt: float,
        rng: np.random.Generator,
        tolerance: float = DEFAULT_RELATIVE_TOLERANCE,
        step: float | None = None,
    ) -> MapSolver:
        """Create a solver that advances one trajectory and its tangent vectors.

        Parameters
        ----------
        tangent_count : int
            The number of tangent vectors, or 0 for the trajectory alone.
        dt : float
            The sampling interval, in the system's unit of time. It must be 1 for a `Map`.
        rng : numpy.random.Generator
            Perturbs the initial state and draws the initial tangent vectors.
        tolerance : float, default 1e-5
            The relative tolerance of adaptive steps. A `Map` ignores it.
        step : float, optional
            A fixed step size, which replaces adaptive steps. A `Map` ignores it.

        Returns
        -------
        TangentMap
            A solver at time 0, for `compute_trajectory`, `compute_exponents` or
            `compute_covariant_vectors` of `echolyap.lyapunov`.
        """
        if isinstance(self, Map) and dt != 1:
            raise InputError(f"A map is sampled at every iteration: dt must be 1, not {dt}.")
        delays = np.array([self.parameters[name] for name in self.default_delays], dtype=float)
        if not np.all((delays > 0) & np.isfinite(delays)):
            raise InputError(f"`delays` must be positive and finite, not {delays.tolist()}.")
        traced, state = self.trace_rhs(), self.make_initial_state(rng)
        if traced.is_forced:
            state = np.append(state, 0.0)
        if isinstance(self, Map):
            return MapSolver(traced, state, tangent_count, 1.0, rng)
        return FlowSolver(traced, state, tangent_count, float(dt), rng, delays, tolerance, step)


@dataclass(frozen=True)
class Flow(System):
    """An ordinary differential equation, dx/dt = function(x).

    Parameters
    ----------
    function : callable
        Maps the state, shape (dimension,), to its time derivative. Arguments with default values
        are the parameters. A forced system also takes ``t``, before or after the state.
    initial : array_like of shape (dimension,), or callable
        The initial state, or a function of some of the parameters that returns it.
    jitter : float, optional
        The standard deviation of the random perturbation of `initial`.

    See Also
    --------
    System : The shared methods, and the operations that `function` may use.

    Examples
    --------
    >>> def duffing(t, x, force=0.5):
    ...     return [x[1], -0.3 * x[1] + x[0] - x[0] ** 3 + force * np.cos(1.2 * t)]
    >>> Flow(duffing, initial=[0.1, 0]).set(force=0.3).parameters
    {'force': 0.3}
    """


@dataclass(frozen=True)
class Map(System):
    """A discrete map, x[n + 1] = function(x[n]). Its exponents are per iteration.

    Parameters
    ----------
    function : callable
        Maps the state, shape (dimension,), to the next state. Arguments with default values are
        the parameters. An argument named ``t`` receives the iteration number n.
    initial : array_like of shape (dimension,), or callable
        The initial state, or a function of some of the parameters that returns it.
    jitter : float, optional
        The standard deviation of the random perturbation of `initial`.

    See Also
    --------
    System : The shared methods, and the operations that `function` may use.

    Examples
    --------
    >>> Map(lambda x, r=4.0: r * x * (1 - x), initial=[0.3]).parameters
    {'r': 4.0}
    """


@dataclass(frozen=True)
class Delay(System):
    """A delay differential equation, dx/dt = function(x(t), x(t - delays[0]), ...).

    Parameters
    ----------
    function : callable
        Maps the current state and one delayed state per delay, all of shape (dimension,), to the
        time derivative. It must be continuous. Arguments with default values are the parameters.
        A forced system also takes ``t``.
    initial : array_like of shape (dimension,), or callable
        The constant history for t <= 0, or a function of some of the parameters that returns it.
    delays : float, sequence of float, or mapping of str to float
        Positive delays, in the system's unit of time. They become parameters, named ``delay``
        if there is one, ``delay1``, ``delay2``, ... if there are several, or by the mapping's keys.
    jitter : float, optional
        The standard deviation of the random perturbation of `initial`.

    See Also
    --------
    System : The shared methods, and the operations that `function` may use.

    Examples
    --------
    >>> def ikeda(x, delayed, gain=6.0):
    ...     return -x + gain * np.sin(delayed)
    >>> Delay(ikeda, initial=[0.5], delays=2).parameters
    {'gain': 6.0, 'delay': 2}
    """

    delays: float | Sequence[float] | Mapping[str, float]

    @property
    def default_delays(self) -> dict[str, float]:
        """The default value of each delay, by parameter name."""
        if isinstance(self.delays, Mapping):
            return dict(self.delays)
        delays = np.atleast_1d(self.delays).tolist()
        if len(delays) == 1:
            return {"delay": delays[0]}
        return {f"delay{number}": delay for number, delay in enumerate(delays, start=1)}
