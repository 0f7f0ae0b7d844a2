"""Hyperparameter search for the echo state network (ESN), scored by recycle validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper, map_serially
from echolyap.errors import InputError
from echolyap.lyapunov.qr import compute_trajectory
from echolyap.networks.bayesian import propose_point
from echolyap.networks.echo_state import count_valid_history
from echolyap.networks.network import ClosedLoop, Network

Trial = dict[str, float]
Bounds = tuple[float, float]

GRID_AXIS_COUNT = 2
MSE_LIMITS = 1e-30, 1e6  # keep the score of an exact or a divergent prediction finite


@dataclass(frozen=True)
class EchoStateConfig:
    """The settings of `train_esn` that are not hyperparameters."""

    #: Recurrent connections per neuron.
    connectivity: int = 3
    #: If false, `connectivity` is the mean in-degree of an Erdős-Rényi graph.
    exact_connectivity: bool = True
    #: Whether each channel's mean is subtracted. The paper only divides by the range.
    center: bool = True
    #: Whether the data are cleaned as in `infer`: outliers, drift, transients, redundant channels.
    preprocess: bool = True
    #: Closed-loop predictions in recycle validation.
    folds: int = 20
    #: Points per axis of the initial grid.
    grid: int = 6
    #: Whether the spectral radius is searched on a linear scale. The default is logarithmic.
    linear_spectral_radius: bool = False
    #: Trials of Bayesian optimization after the grid, for each two tuned hyperparameters.
    bayesian_steps: int = 5
    #: Of the trials within this many decades of the least validation error, the one with the least
    #: spectral radius is selected, since memory masks strong contraction. The paper's value is 0.
    score_tolerance: float = 0.5
    #: Length of the closed-loop run that is compared with the data, in steps.
    validation_steps: int = 40_000

    def __post_init__(self) -> None:
        minima = {"connectivity": 1, "folds": 1, "grid": 2, "bayesian_steps": 0}
        for name, minimum in (minima | {"validation_steps": 1000}).items():
            check_integer(name, getattr(self, name), minimum)
        if not self.score_tolerance >= 0:
            raise InputError(f"`score_tolerance={self.score_tolerance}` must not be negative.")


def check_integer(name: str, value: object, minimum: int, maximum: int = 10**9) -> None:
    if not isinstance(value, int | np.integer) or not minimum <= value <= maximum:
        raise InputError(f"`{name}={value!r}` must be an integer from {minimum} to {maximum:,}.")


def compute_prediction_errors(
    networks: Sequence[Network], data: Array, washout: int, horizon: int, folds: int
) -> Array:
    """Return squared errors of shape (networks, folds, horizon), as in `run_recycle_validation`."""
    starts = np.flatnonzero(count_valid_history(data) >= washout + horizon) + 1 - horizon
    errors = np.empty((len(networks), folds, horizon))
    for fold, start in enumerate(starts[np.linspace(0, len(starts) - 1, folds).astype(int)]):
        state = networks[0].estimate_state(data[start - washout : start])
        for index, network in enumerate(networks):
            prediction = compute_trajectory(ClosedLoop(network, state=state), horizon)
            residuals = (prediction - data[start : start + horizon]) / network.scale
            errors[index, fold] = np.mean(residuals**2, axis=1)
    return np.nan_to_num(errors, nan=np.inf).clip(*MSE_LIMITS)


def run_recycle_validation(
    networks: Sequence[Network], data: Array, washout: int, horizon: int, folds: int
) -> Array:
    """Score closed-loop predictions on the training data.

    Parameters
    ----------
    networks : sequence of Network
        ESNs that differ only in their readout.
    data : ndarray, shape (T, channels)
        Their training data. No prediction spans a NaN.
    washout, horizon : int
        The numbers of open-loop and closed-loop steps of each prediction.
    folds : int
        The number of predictions, evenly spaced over `data`.

    Returns
    -------
    ndarray, shape (len(networks),)
        The mean over the folds of log10 of the mean squared error.

    References
    ----------
    Racca and Magri (2021).
    """
    errors = compute_prediction_errors(networks, data, washout, horizon, folds)
    return np.log10(errors.mean(axis=2)).mean(axis=1)


def search_hyperparameters(
    run_trial: Callable[[Trial], Trial],
    bounds: Mapping[str, Bounds],
    config: EchoStateConfig,
    rng: np.random.Generator,
    mapper: Mapper = map_serially,
) -> list[Trial]:
    """Minimize the ``score`` that `run_trial` returns: on a grid, then by Bayesian optimization.

    Equal `bounds` fix a hyperparameter. The grid spans the first two others, and the rest are
    sampled at random. Returns all trials.
    """
    names = [name for name, (low, high) in bounds.items() if low < high]

    def evaluate_point(point: Array) -> Trial:
        values = {name: low for name, (low, _) in bounds.items()}
        for name, fraction in zip(names, point.tolist(), strict=True):
            low, high = bounds[name]
            is_linear = name == "spectral_radius" and config.linear_spectral_radius
            values[name] = (
                low + fraction * (high - low) if is_linear else low * (high / low) ** fraction
            )
        return run_trial(values)

    axis = np.linspace(0, 1, config.grid)
    grid = np.array(list(product(axis, repeat=min(len(names), GRID_AXIS_COUNT))))
    points = [*np.hstack([grid, rng.random((len(grid), len(names) - grid.shape[1]))])]
    trials = mapper("Grid search", evaluate_point, points)

    def run_bayesian_step(_: int) -> None:
        scores = np.array([trial["score"] for trial in trials])
        points.append(propose_point(np.array(points), scores, rng))
        trials.append(evaluate_point(points[-1]))

    for step in range(config.bayesian_steps * -(-len(names) // GRID_AXIS_COUNT)):
        mapper(f"Bayesian optimization, step {step + 1}", run_bayesian_step, [step])
    return [trial | {"bayesian": index >= len(grid)} for index, trial in enumerate(trials)]
