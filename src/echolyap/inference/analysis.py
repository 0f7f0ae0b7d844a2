"""`infer`: read, preprocess, reduce, fit, compute statistics, classify, present."""

from collections.abc import Sequence
from typing import Any

from echolyap._runtime.parallel import Mapper, open_worker_pool
from echolyap.inference.config import DEFAULT_CONFIG, InferenceConfig
from echolyap.inference.latent_analysis import analyze_latent_state
from echolyap.inference.modal_analysis import analyze_modes
from echolyap.inference.options import Columns, InferenceOptions
from echolyap.inference.result import Inference
from echolyap.io.recording import Recording
from echolyap.io.snapshots import MAX_UNREDUCED_CHANNEL_COUNT
from echolyap.signal.channels import drop_constant_channels
from echolyap.signal.preprocessing import preprocess_recording
from echolyap.signal.reduction import reduce_field, reduce_table


def infer(
    data: Any,
    dt: float | None = None,
    *,
    columns: Columns = None,
    time: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    inputs: Columns = None,
    start: float | None = None,
    stop: float | None = None,
    notch: float | Sequence[float] | None = None,
    seed: int = 0,
    config: InferenceConfig = DEFAULT_CONFIG,
    progress: bool = False,
) -> Inference:
    """Decide whether a time series is chaotic, and estimate its Lyapunov exponents.

    Parameters
    ----------
    data : array_like, Series, DataFrame, path-like, or a list of these
        The time series, shape (sample,) or (sample, channel), or the snapshots of a field, with
        time first and up to three space axes. More than 8 channels are reduced to POD modes. A
        list holds several runs at one operating condition, which are pooled.
    dt : float, optional
        Sampling interval. By default it comes from a time column or index; without one, rates
        are per sample.
    columns : sequence of str or int, optional
        The sensors, by label or by number from 1, or the variables of a field. A label takes
        precedence over a number.
    time : str or int, optional
        The time column, if it is not detected.
    separator, decimal : str, optional
        Field separator and decimal mark of a text file, if they are not detected.
    inputs : sequence of str or int, optional
        The channels that force the system. The exponents are then those of the response.
    start, stop : float, optional
        The interval to analyze, in time since the first sample.
    notch : float or sequence of float, optional
        Frequencies of tones to subtract with their harmonics, in cycles per unit of time.
    seed : int, default 0
        Master seed. The same seed gives the same result on any number of cores.
    config : InferenceConfig, optional
        Tunable parameters. The intervals are calibrated for the defaults.
    progress : bool, default False
        Show progress bars.

    Returns
    -------
    Inference
        The verdict and its reasons, the exponents with 95% confidence intervals, and the networks.

    Raises
    ------
    InputError
        If the data or an option cannot be used. It is a `ValueError`.
    """
    options = InferenceOptions(
        dt=dt,
        columns=columns,
        time=time,
        separator=separator,
        decimal=decimal,
        inputs=inputs,
        start=start,
        stop=stop,
        notch=notch,
        seed=seed,
        config=config,
    )
    recording = options.read_runs(data)
    with open_worker_pool(progress) as mapper:
        return analyze_recording(recording, options, mapper)


def analyze_recording(recording: Recording, options: InferenceOptions, mapper: Mapper) -> Inference:
    """Run every stage of `infer` after reading."""
    config = options.config.signal
    if recording.layout:
        reduced = reduce_field(recording, options.notch, config, mapper)
        return analyze_modes(reduced, None, options, mapper)
    preprocessed = preprocess_recording(drop_constant_channels(recording), options.notch, config)
    is_narrow = preprocessed.recording.sensor_count <= MAX_UNREDUCED_CHANNEL_COUNT
    if is_narrow or preprocessed.rejection_reason:
        return analyze_latent_state(preprocessed, options, mapper)
    return analyze_modes(reduce_table(preprocessed, config, mapper), preprocessed, options, mapper)
