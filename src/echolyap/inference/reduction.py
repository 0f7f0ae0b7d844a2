"""What a result keeps of the reduction to POD modes, and the way back to the user's channels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_share
from echolyap.inference.excerpt import Excerpt, ModelRun
from echolyap.io.recording import Recording
from echolyap.lyapunov.exponents import LyapunovRun
from echolyap.networks.base import ClosedLoopModel
from echolyap.signal.pod import PodBasis
from echolyap.signal.reduction import ReducedRecording

MAX_SAMPLE_VALUE_COUNT = 2**22  # of a field's `Inference.samples`
MAX_HISTORY_STEPS, MODEL_RUN_STEPS = 200, 1000
NOISE_RCOND = 0.02  # relative singular value below which the sensors' noise levels are pooled


@dataclass(frozen=True, repr=False, eq=False)
class Reduction:
    """The POD of a recording of more than 8 sensors; available as ``Inference.reduction``."""

    #: All modes above the measurement noise.
    basis: PodBasis
    #: Their coefficients, followed by any inputs. The rows are those of the result's recording.
    series: Recording
    #: Number of leading modes that the model describes.
    mode_count: int
    #: The values of the space-time plots.
    excerpt: Excerpt
    #: Each full-state network's QR iteration along the filtered states, per unit of time.
    lyapunov_runs: tuple[LyapunovRun, ...] = ()
    #: Sentences on the form and the training of a full-state model.
    model_description: str = ""

    @property
    def variance_share(self) -> float:
        """Fraction of the variance that the first `mode_count` modes hold."""
        variance = self.basis.variances[: self.mode_count].sum()
        return min(1.0, float(variance / self.basis.total_variance))

    @property
    def amplitude(self) -> float:
        """RMS of the points' standard deviations, in the units of the data."""
        scales = self.basis.scale[self.basis.point_mask]
        return float(scales[0] * np.sqrt(self.basis.total_variance / len(scales)))

    def describe_modes(self) -> str:
        """State how many modes were kept, and their share of the variance."""
        sentence = (
            f"{np.count_nonzero(self.basis.point_mask):,} channels were reduced to "
            f"{self.mode_count:,} POD mode(s), which hold {format_share(self.variance_share)} "
            "of the variance."
        )
        if self.basis.noise_variance:
            noise = self.basis.noise_variance * np.count_nonzero(self.basis.point_mask)
            sentence += f" White noise accounts for {noise / self.basis.total_variance:.2%}."
        return sentence


def compute_channel_noise(
    reduced: ReducedRecording, mode_noise: Array, process_noise: Array
) -> dict[str, list[float]]:
    """Convert noise variances of the leading coefficients to levels by sensor, or by variable.

    The variance outside those modes counts as measurement noise.
    """
    basis, recording = reduced.basis.truncate(len(mode_noise)), reduced.recording
    if recording.layout:
        residual = max(basis.total_variance - basis.variances.sum(), 0)
        variance = residual + mode_noise.sum()
        levels = np.sqrt(np.array([variance, process_noise.sum()]) / basis.total_variance)
        sensor, dynamical = np.outer(levels, np.ones(len(recording.layout.variable_names)))
        return {"sensor": sensor.tolist(), "dynamical": dynamical.tolist()}
    scaled = (recording.data[:, : recording.sensor_count] - basis.mean) / basis.scale
    variances, weights = np.nanvar(scaled, axis=0), basis.modes**2
    # Independent noise of variances s has the variances weights.T @ s in the leading modes, and
    # complement**2 @ s in the residual.
    complement = np.eye(len(variances)) - basis.modes @ basis.modes.T
    residuals = np.nanvar(
        scaled - reduced.coefficients[:, : len(mode_noise)] @ basis.modes.T, axis=0
    )
    design, targets = np.vstack([complement**2, weights.T]), np.r_[residuals, mode_noise]
    pooled = np.full(len(variances), targets.sum() / design.sum())
    noise = pooled + np.linalg.lstsq(design, targets - design @ pooled, NOISE_RCOND)[0]
    return {
        "sensor": np.sqrt(np.clip(noise / variances, 0, 1)).tolist(),
        "dynamical": np.sqrt(weights @ process_noise / variances).tolist(),
    }


def make_network_basis(reduced: ReducedRecording, mode_count: int) -> PodBasis:
    """Return the basis that maps a network's channels to the user's. An input is its own mode."""
    basis = reduced.basis.truncate(mode_count)
    if not (input_count := len(reduced.recording.channel_names) - len(basis.mean)):
        return basis
    return replace(
        basis,
        space_shape=(len(basis.mean) + input_count,),
        mean=np.pad(basis.mean, (0, input_count)),
        scale=np.pad(basis.scale, (0, input_count), constant_values=1),
        modes=block_diag(basis.modes, np.eye(input_count)),
        variances=np.pad(basis.variances, (0, input_count)),
    )


def run_from_history(
    network: ClosedLoopModel, series: Recording, samples_per_step: int
) -> ModelRun:
    """Forecast from within the longest gapless segment of `series`."""
    samples = average_last_blocks(series, samples_per_step)
    is_break = np.isnan(samples).any(axis=1)
    restart_steps = (np.array(series.run_starts, int) - series.samples) // samples_per_step
    is_break[restart_steps.clip(min=-len(samples))] = True
    edges = np.flatnonzero(np.r_[True, is_break, True])
    index = np.argmax(np.diff(edges))
    first, length = edges[index], edges[index + 1] - edges[index] - 1
    history = np.nan_to_num(samples[first : first + np.clip(length // 4, 1, MAX_HISTORY_STEPS)])
    start_row = series.samples - (len(samples) - first - len(history)) * samples_per_step
    coefficients = network.forecast(MODEL_RUN_STEPS, history)[:, : series.sensor_count]
    return ModelRun(coefficients, int(start_row), samples_per_step)


def average_last_blocks(recording: Recording, block_length: int) -> Array:
    """Average the channels to a network's step. Of a field, only the end is returned."""
    channel_count = len(recording.channel_names)
    step_count = recording.samples // block_length
    if recording.layout:
        step_count = min(step_count, 1 + MAX_SAMPLE_VALUE_COUNT // channel_count // block_length)
    values = np.asarray(recording.data[recording.samples - step_count * block_length :])
    blocks = np.ma.masked_invalid(values).reshape(step_count, block_length, channel_count)
    return blocks.mean(axis=1).filled(np.nan)
