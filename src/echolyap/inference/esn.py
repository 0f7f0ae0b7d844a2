"""`train_esn`: read and prepare a recording, and train the paper's network on it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.parallel import Mapper, open_worker_pool
from echolyap.errors import InputError, NetworkWarning
from echolyap.inference.options import Columns, InferenceOptions
from echolyap.io.recording import Recording
from echolyap.io.runs import split_runs, trim_missing
from echolyap.networks.esn_trainer import EchoStateTrainer, train_network
from echolyap.networks.network import Network
from echolyap.networks.tuning import Bounds, EchoStateConfig, check_integer
from echolyap.signal.channels import drop_constant_channels
from echolyap.signal.config import DEFAULT_SIGNAL_CONFIG
from echolyap.signal.downsampling import measure_time_scale
from echolyap.signal.pod import PodBasis
from echolyap.signal.preprocessing import MIN_SAMPLE_COUNT, preprocess_recording
from echolyap.signal.reduction import ReducedRecording, reduce_field, reduce_table
from echolyap.signal.statistics import extract_valid_rows

Hyperparameter = float | tuple[float, float] | None

MIN_RESERVOIR_SIZE, MAX_RESERVOIR_SIZE = 10, 10_000
MAX_SEED_COUNT = 1000
MAX_MAGNITUDE = 1e100  # squares stay within the floating-point range
MAX_FIT_OPERATIONS = 1e13  # reservoir_size² × steps: several minutes for one fit
# For each hyperparameter: its default search bounds, and its valid range.
SEARCH_SPACE = {
    "input_scaling": ((0.1, 5.0), (1e-6, 1e6)),
    "spectral_radius": ((0.1, 1.0), (0.0, 1e3)),
    "leak_rate": ((1.0, 1.0), (1e-6, 1.0)),
    "input_noise": ((1e-3, 1e-3), (0.0, 10.0)),
}
TIKHONOV_CANDIDATES = 1e-6, 1e-8, 1e-10, 1e-12
# Data with more samples per correlation time than the first are averaged down to the second.
MAX_CORRELATION_STEPS, TARGET_CORRELATION_STEPS = 16, 4
# The settings that are tried if the paper's fail. Inputs per neuron are half the channels, within
# limits.
FALLBACK_CONNECTIVITY_LIMITS, FALLBACK_INPUT_NOISE = (4, 16), 0.03
MAX_INPUT_CONNECTIVITY = 1000
# More channels are replaced by POD modes, of which the network takes one for this many neurons.
MAX_CHANNEL_COUNT, NEURONS_PER_MODE = 32, 10
DEFAULT_ECHO_STATE_CONFIG = EchoStateConfig()


class TrainingSeries(NamedTuple):
    """The steps of a network, shape (T, channels), with one row of NaN for each gap or new run."""

    data: Array
    stride: int
    correlation_time: float  # in steps


def _resolve_bounds(name: str, value: Hyperparameter) -> Bounds:
    default, (minimum, maximum) = SEARCH_SPACE[name]
    try:
        low, high = np.broadcast_to(np.asarray(default if value is None else value, float), 2)
    except TypeError, ValueError:
        low = high = np.nan
    if not minimum <= low <= high <= maximum or low == 0 < high:
        raise InputError(
            f"`{name}={value!r}` must be a number from {minimum:g} to {maximum:g}, or positive "
            "search bounds (low, high) in that range."
        )
    return float(low), float(high)


def _resolve_tikhonov(value: float | Sequence[float] | None) -> list[float]:
    candidates = np.ravel(TIKHONOV_CANDIDATES if value is None else value)
    is_numeric = candidates.size and candidates.dtype.kind in "fiu"
    if not (is_numeric and np.all(np.isfinite(candidates) & (candidates > 0))):
        raise InputError(f"`tikhonov={value!r}` must be a positive number, or several.")
    return candidates.astype(float).tolist()


def _select_modes(reduced: ReducedRecording, max_mode_count: int) -> tuple[Recording, PodBasis]:
    basis = reduced.basis.truncate(max_mode_count)
    count, share = len(basis.variances), basis.variance_share
    note = f"The network predicts {count} POD modes, with {share:.2%} of the variance."
    notes = filter(None, [reduced.rejection_reason, note])
    return reduced.select_modes(count).add_notes(*notes), basis


def _prepare_recording(
    recording: Recording,
    notches: Sequence[float],
    preprocess: bool,
    max_mode_count: int,
    mapper: Mapper,
) -> tuple[Recording, PodBasis | None]:
    """Clean and reduce as `infer` does, in the data's units. A rejection becomes a note."""
    if recording.layout:
        if recording.input_names:
            raise InputError("`inputs` is not supported for a field.")
        return _select_modes(reduce_field(recording, notches, mapper=mapper), max_mode_count)
    recording = drop_constant_channels(recording)
    if not preprocess:
        if notches:
            raise InputError("`notch` requires `config.preprocess`.")
        return trim_missing(recording), None
    preprocessed = preprocess_recording(recording, notches)
    cleaned, reason = preprocessed.recording, preprocessed.rejection_reason
    if cleaned.sensor_count > MAX_CHANNEL_COUNT and not (reason or cleaned.input_names):
        reduced = reduce_table(preprocessed, mapper=mapper)
        # Without a lower rank, modes would only mix channels that may interact locally.
        if len(reduced.basis.variances) < cleaned.sensor_count:
            return _select_modes(reduced, max_mode_count)
    return cleaned.add_notes(*filter(None, [reason]), data=cleaned.data * preprocessed.scales), None


def _make_training_series(recording: Recording, stride: int | None) -> TrainingSeries:
    magnitudes = np.nanmax(np.abs(recording.data), axis=0)
    if not np.all((magnitudes > 1 / MAX_MAGNITUDE) & (magnitudes < MAX_MAGNITUDE)):
        raise InputError(
            f"Each channel's magnitude must be from {1 / MAX_MAGNITUDE:g} to {MAX_MAGNITUDE:g}. "
            "Change the unit of the data."
        )
    lag, _ = measure_time_scale(
        extract_valid_rows(recording.data)[1], DEFAULT_SIGNAL_CONFIG.downsampling
    )
    if stride is None:
        stride = lag // TARGET_CORRELATION_STEPS if lag > MAX_CORRELATION_STEPS else 1
    channel_count, blocks = recording.data.shape[1], []
    for run in split_runs(recording):
        samples = run.data[run.samples % stride :].reshape(-1, stride, channel_count)
        with np.errstate(invalid="ignore"):
            blocks.append(np.nansum(samples, axis=1) / np.isfinite(samples).sum(axis=1))
        blocks.append(np.full((1, channel_count), np.nan))
    data = np.vstack(blocks)[:-1]
    is_valid = ~np.isnan(data).any(axis=1)
    return TrainingSeries(
        data[is_valid | np.r_[False, is_valid[:-1]]], stride, max(1, lag / stride)
    )


def train_esn(
    data: Any,
    dt: float | None = None,
    reservoir_size: int = 400,
    seed: int | np.random.Generator = 0,
    *,
    input_scaling: Hyperparameter = None,
    spectral_radius: Hyperparameter = None,
    tikhonov: float | Sequence[float] | None = None,
    leak_rate: Hyperparameter = None,
    input_noise: Hyperparameter = None,
    input_connectivity: int | None = None,
    seeds: int = 5,
    washout: int | None = None,
    horizon: int | None = None,
    stride: int | None = None,
    columns: Columns = None,
    time: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    inputs: Columns = None,
    start: float | None = None,
    stop: float | None = None,
    notch: float | Sequence[float] | None = None,
    config: EchoStateConfig = DEFAULT_ECHO_STATE_CONFIG,
    progress: bool = False,
) -> Network:
    """Train an echo state network (ESN) to predict a time series.

    A hyperparameter is a number, or the bounds ``(low, high)`` within which it is tuned by recycle
    validation and Bayesian optimization.

    Parameters
    ----------
    data : array_like, Series, DataFrame, path-like, or a list of these
        The time series, as for `infer`. A list holds several runs.
    dt : float, optional
        The sampling interval. By default it comes from the data.
    reservoir_size : int, default 400
        The number of neurons, from 10 to 10,000.
    seed : int or numpy.random.Generator, default 0
        Selects the reservoirs, whatever the hyperparameters.
    input_scaling : float or (float, float), default (0.1, 5)
        The factor on the input weights. Each channel is divided by its range.
    spectral_radius : float or (float, float), default (0.1, 1)
        The spectral radius of the recurrent weights.
    tikhonov : float or sequence of float, default (1e-6, 1e-8, 1e-10, 1e-12)
        The ridge parameter, or candidates of which validation selects one.
    leak_rate : float or (float, float), default 1
        The weight of the update in a neuron's next activation.
    input_noise : float or (float, float), default 0.001
        The noise on the training inputs, in standard deviations of each channel.
    input_connectivity : int, optional
        The inputs of a neuron, by default 1 as in the paper.
    seeds : int, default 5
        The number of reservoirs that are trained with the tuned hyperparameters. The result is
        the accepted one with the least validation error. If most of several are rejected, tuning
        is repeated with more inputs per neuron, and then more input noise, unless these are given.
    washout, horizon : int, optional
        The open-loop and closed-loop lengths of a validation fold, in samples. By default they
        come from the correlation time, and from the valid prediction time of a pilot network.
    stride : int, optional
        The number of samples that are averaged into one step of the network. The default is 1,
        unless the correlation time exceeds 16 samples.
    columns, time, separator, decimal, start, stop, notch : optional
        As for `infer`.
    inputs : sequence of str or int, optional
        Channels that force the system. The network predicts them like the others.
    config : EchoStateConfig, optional
        The connectivity, and the settings of the search and the validation.
    progress : bool, default False
        Whether to show progress bars.

    Returns
    -------
    Network
        With the hyperparameters, the tuning history and the validation in ``training``.

    Raises
    ------
    InputError
        If the data or an option cannot be used.

    Warns
    -----
    NetworkWarning
        If no reservoir gives a closed loop that resembles the data.

    References
    ----------
    Racca and Magri (2021).
    """
    if not isinstance(config, EchoStateConfig):
        raise InputError(f"`config` must be an EchoStateConfig, not {type(config).__name__}.")
    check_integer("reservoir_size", reservoir_size, MIN_RESERVOIR_SIZE, MAX_RESERVOIR_SIZE)
    check_integer("seeds", seeds, 1, MAX_SEED_COUNT)
    check_integer("connectivity", config.connectivity, 1, reservoir_size)
    for name, length in {"washout": washout, "horizon": horizon, "stride": stride}.items():
        if length is not None:
            check_integer(name, length, 1)
    if input_connectivity is not None:
        check_integer("input_connectivity", input_connectivity, 1, MAX_INPUT_CONNECTIVITY)
    given = input_scaling, spectral_radius, leak_rate, input_noise
    bounds = {
        name: _resolve_bounds(name, value) for name, value in zip(SEARCH_SPACE, given, strict=True)
    }
    candidates = _resolve_tikhonov(tikhonov)
    options = InferenceOptions(dt, columns, time, separator, decimal, inputs, start, stop, notch)
    recording = options.read_runs(data)
    if recording.samples < MIN_SAMPLE_COUNT * (stride or 1):
        raise InputError(
            f"The data are too short: {recording.samples // (stride or 1)} steps; at least "
            f"{MIN_SAMPLE_COUNT} are required."
        )
    with open_worker_pool(progress) as mapper:
        max_mode_count = reservoir_size // NEURONS_PER_MODE
        recording, basis = _prepare_recording(
            recording, options.notch, config.preprocess, max_mode_count, mapper
        )
        series = _make_training_series(recording, stride)
        if reservoir_size**2 * len(series.data) > MAX_FIT_OPERATIONS:
            raise InputError(
                f"`reservoir_size={reservoir_size}` allows "
                f"{MAX_FIT_OPERATIONS // reservoir_size**2:,.0f} steps, and the data have "
                f"{len(series.data):,}. Select a segment with `start` and `stop`."
            )
        # The paper's network comes first, unless the channels are modes, which all interact.
        wide = int(np.clip(series.data.shape[1] // 2, *FALLBACK_CONNECTIVITY_LIMITS))
        stages = [(int(input_connectivity or (wide if basis else 1)), bounds)]
        if seeds > 1 and not (input_connectivity or basis):
            stages.append((wide, bounds))
        if seeds > 1 and input_noise is None:
            stages.append((stages[-1][0], bounds | {"input_noise": (FALLBACK_INPUT_NOISE,) * 2}))
        trainers = (
            EchoStateTrainer(
                data=series.data,
                dt=recording.dt * series.stride,
                correlation_time=series.correlation_time,
                reservoir_size=reservoir_size,
                input_connectivity=stage_connectivity,
                bounds=stage_bounds,
                tikhonov=candidates,
                washout=-(-int(washout or 0) // series.stride),
                horizon=-(-int(horizon or 0) // series.stride),
                seed=seed,
                config=config,
                shares_unit=basis is not None,
            )
            for stage_connectivity, stage_bounds in stages
        )
        network = train_network(trainers, int(seeds), mapper)
    if series.stride > 1:
        recording = recording.add_notes(
            f"One step of the network is the mean of {series.stride} samples: dt={network.dt:g}."
        )
    assert network.training
    report = replace(network.training, channel_names=recording.channels, notes=[*recording.notes])
    if not report.accepted:
        warnings.warn(report.summary, NetworkWarning, stacklevel=2)
    return replace(network, training=report, basis=basis)
