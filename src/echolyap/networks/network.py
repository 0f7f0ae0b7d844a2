"""The record of weights that all networks share, and its closed loop as a tangent map."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from echolyap._runtime.arrays import Array, allocate_aligned
from echolyap._runtime.files import PathLike
from echolyap._runtime.simd import FLOAT64_LANES
from echolyap.errors import InputError
from echolyap.networks import conversion, kernels, storage
from echolyap.networks.base import MAX_HISTORY_LENGTH, PERTURBATION_STD, ClosedLoopModel
from echolyap.networks.fields.network import FieldNetwork
from echolyap.networks.kalman import StateSpaceModel
from echolyap.networks.report import TrainingReport
from echolyap.networks.smoother import smooth_series
from echolyap.signal.pod import PodBasis

PREDICTION_CHUNK_SIZE = 4096  # rows


@dataclass(frozen=True)
class Observation:
    """The observation equation of a latent state y: sample = level + unit * (sensors @ y + noise).

    The attributes are named as the arrays of a saved network.

    Attributes
    ----------
    sensors : ndarray, shape (p, d)
        The observation matrix, for p channels and d state variables.
    level, unit : ndarray, shape (p,)
        The offset and the scale of each channel, in the data's units.
    sensor_noise : ndarray, shape (p,)
        The measurement noise variances, in standardized units.
    model_noise : ndarray, shape (d, d)
        The process noise covariance of one step.
    state_range : ndarray, shape (2, d)
        The lower and upper bounds to which a closed-loop state is clipped.
    sample_range : ndarray, shape (2, p)
        The same for the samples.
    """

    sensors: Array
    level: Array
    unit: Array
    sensor_noise: Array
    model_noise: Array
    state_range: Array
    sample_range: Array

    def observe_states(self, states: Array) -> Array:
        """Map `states`, of shape (T, d), to noise-free samples of shape (T, p)."""
        low, high = self.sample_range
        samples = self.level + self.unit * states.dot(self.sensors.T)
        return np.minimum(np.maximum(samples, low), high)  # faster than np.clip on small arrays


@dataclass(frozen=True, repr=False)
class Network(ClosedLoopModel):
    """A recurrent network that predicts a time series one step ahead.

    With ``y = (sample - centre) / scale`` and ``state = [y(t), y(t - dt), ..., activations]``,
    one step is::

        update = tanh(sum(weights * state[sources], axis=1) + bias)
        activations = (1 - leak_rate) * activations + leak_rate * update
        y(t + dt) = readout @ state + offset

    The attributes are named as the arrays of a saved network.

    Attributes
    ----------
    sources : ndarray of uint32, shape (n, f)
        For each of n neurons, the indices of its f inputs in the state.
    weights : ndarray, shape (n, f)
        The weights of those inputs.
    bias : ndarray, shape (n,)
        The neurons' biases.
    readout : ndarray, shape (d, s)
        The output weights, for d outputs and a state of length s.
    offset : ndarray, shape (d,)
        The outputs' biases.
    centre, scale : ndarray, shape (d,)
        The standardization of the samples.
    dt : float
        The time step, in the data's unit of time.
    state : ndarray, shape (s,)
        The state at the end of the training data.
    observation : Observation or None
        If given, y is a latent state, and the samples are noisy observations of it.
    leak_rate : ndarray of shape (n,), or None
        The neurons' leak rates. None stands for 1.
    training : TrainingReport or None
        The hyperparameters, tuning history and validation of a result of `train_esn`.
    basis : PodBasis or None
        For a field: the modes whose coefficients are the network's channels.
    """

    sources: Array
    weights: Array
    bias: Array
    readout: Array
    offset: Array
    centre: Array
    scale: Array
    dt: float
    state: Array
    observation: Observation | None = None
    leak_rate: Array | None = None
    training: TrainingReport | None = None
    basis: PodBasis | None = None

    def __repr__(self) -> str:
        memory = (
            f"variables={self.window_size}" if self.observation else f"delays={self.delay_count}"
        )
        sizes = f"neurons={len(self.bias)}, channels={self.channels}, {memory}"
        summary = f"Network({sizes}, dt={self.dt:g})"
        return f"{summary}\n{self.training}" if self.training else summary

    def to_dict(self) -> dict[str, Any]:
        """Return ``neurons``, ``channels``, ``dt`` and the fields of `training`, for JSON."""
        sizes = {"neurons": len(self.bias), "channels": self.channels, "dt": self.dt}
        return sizes | (self.training.to_dict() if self.training else {})

    @property
    def channels(self) -> int:
        """The number of channels of a sample."""
        return len(self.observation.level if self.observation else self.offset)

    @property
    def window_size(self) -> int:
        """The number of state entries that are not activations."""
        return len(self.state) - len(self.bias)

    @property
    def delay_count(self) -> int:
        """The number of past outputs in the state."""
        return self.window_size // len(self.offset)

    @property
    def reservoir(self) -> kernels.Reservoir:
        """The neurons' weights, as the kernels take them."""
        leak_rate = np.empty(0) if self.leak_rate is None else self.leak_rate
        return kernels.Reservoir(self.sources, self.weights, self.bias, leak_rate)

    @property
    def is_recurrent(self) -> bool:
        """Whether the activations depend on their previous values."""
        is_leaky = self.leak_rate is not None and np.any(self.leak_rate < 1)
        return bool(is_leaky or self.weights[self.sources >= self.window_size].any())

    @property
    def max_exponent_count(self) -> int:
        """The number of finite Lyapunov exponents, at most."""
        return max(self.window_size, len(self.bias)) if self.is_recurrent else self.window_size

    @property
    def weight_count(self) -> int:
        """The number of weights of the neurons and the readout."""
        return self.weights.size + self.readout.size

    def make_closed_loop(
        self, tangent_count: int = 0, rng: np.random.Generator | None = None
    ) -> ClosedLoop:
        """Start a closed loop at `state`, slightly perturbed if `rng` is given."""
        state = self.state.copy()
        if rng:
            state[: self.window_size] += rng.normal(0, PERTURBATION_STD, self.window_size)
        return ClosedLoop(self, tangent_count, state)

    @classmethod
    def from_dense_weights(cls, hidden_weights: Array, output_weights: Array, y: Array) -> Network:
        """Build a network with `dt` = 1 at the state `y`, from weights as in `StateSpaceModel`."""
        size, neuron_count = len(y), hidden_weights.shape[1]
        return cls(
            sources=np.tile(np.arange(size, dtype=np.uint32), (neuron_count, 1)),
            weights=hidden_weights[:-1].T.astype(float, order="C"),
            bias=hidden_weights[-1].astype(float),
            readout=np.delete(output_weights, size, axis=0).T.astype(float, order="C"),
            offset=output_weights[size].astype(float),
            centre=np.zeros(size),
            scale=np.ones(size),
            dt=1.0,
            state=np.concatenate([y, np.zeros(neuron_count)]),
        )

    @classmethod
    def from_weights(
        cls,
        input_weights: Any,
        recurrent_weights: Any,
        readout_weights: Any,
        dt: float = 1.0,
        *,
        bias: ArrayLike = 0.0,
        readout_bias: ArrayLike = 0.0,
        leak_rate: ArrayLike = 1.0,
        activations: ArrayLike = 0.0,
        last_input: ArrayLike = 0.0,
    ) -> Network:
        """Build an echo state network from dense or sparse matrices.

        With the input u and the activations r, one step is::

            update = tanh(input_weights @ u + recurrent_weights @ r + bias)
            r = (1 - leak_rate) * r + leak_rate * update
            u = readout_weights @ r + readout_bias

        Parameters
        ----------
        input_weights : matrix, shape (n, d)
        recurrent_weights : matrix, shape (n, n)
        readout_weights : matrix, shape (d, n) or (d, d + n)
            The wider one multiplies ``[u, r]``.
        dt : float, default 1
            The time step.
        bias, leak_rate : float or array_like of shape (n,)
        readout_bias : float or array_like of shape (d,)
        activations, last_input : array_like, shapes (n,) and (d,)
            The current r, and the u that gave it. Their output is the closed loop's first input.

        Raises
        ------
        InputError
            If the shapes do not match, or a value is not finite.
        """
        matrices = {
            "input_weights": input_weights,
            "recurrent_weights": recurrent_weights,
            "readout_weights": readout_weights,
        }
        vectors = {
            "bias": bias,
            "readout_bias": readout_bias,
            "leak_rate": leak_rate,
            "activations": activations,
            "last_input": last_input,
        }
        return cls(**conversion.convert_weights(matrices, vectors, dt))

    @classmethod
    def from_reservoirpy(cls, model: Any, dt: float = 1.0) -> Network:
        """Convert a reservoirpy model that was trained to predict its next input.

        `forecast` continues from the model's state: its first sample is ``model.step(output)``,
        where `output` is the model's response to its last input.

        Parameters
        ----------
        model : reservoirpy.Model
            One tanh ``Reservoir``, leaky or not, and one ``Ridge``, ``RLS`` or ``LMS`` readout,
            which may also receive the input.
        dt : float, default 1
            The sampling interval of its training data.

        Raises
        ------
        InputError
            If the model is untrained or has another architecture. The message names the part.
        """
        return cls.from_weights(dt=dt, **conversion.extract_reservoirpy_weights(model))

    def to_state_space_model(self) -> StateSpaceModel:
        """Copy the weights and noise covariances of a network that has an `observation`."""
        assert self.observation
        return StateSpaceModel(
            hidden_weights=np.vstack([self.weights.T, self.bias]),
            output_weights=np.insert(self.readout.T, self.window_size, self.offset, axis=0),
            observation_matrix=self.observation.sensors,
            process_covariance=self.observation.model_noise,
            measurement_variances=self.observation.sensor_noise,
        ).to_float32()

    def predict_next_state(self, windows: Array) -> Array:
        """Predict y one step after each row of `windows`, for neurons without recurrence."""
        outputs = []
        for chunk in np.array_split(windows, ceil(len(windows) / PREDICTION_CHUNK_SIZE)):
            states = np.hstack([chunk, np.tanh(chunk @ self.weights.T + self.bias)])
            outputs.append(states @ self.readout.T)
        return np.vstack(outputs) + self.offset

    def estimate_state(self, history: ArrayLike) -> Array:
        """Return the state from which the network continues `history`, as in `forecast`."""
        samples, state = self.convert_samples(history), np.zeros_like(self.state)
        if self.observation:
            samples = samples[-MAX_HISTORY_LENGTH:]
            standardized = (samples - self.observation.level) / self.observation.unit
            estimates = smooth_series(self.to_state_space_model(), standardized)
            state[: self.window_size] = estimates.filtered[-1]
        else:
            inputs = np.ascontiguousarray((samples - self.centre) / self.scale)
            states = np.empty((min(len(inputs), PREDICTION_CHUNK_SIZE), len(state)))
            for start in range(0, len(inputs), len(states)):
                chunk = inputs[:-1][start : start + len(states)]
                kernels.run_open_loop(self.reservoir, state, chunk, states)
            state[: self.window_size] = inputs[::-1][: self.delay_count].ravel()
        return state

    def to_bytes(self) -> bytes:
        """Return the content of the .npz file that `save` writes."""
        arrays = {"format": 1} | {name: getattr(self, name) for name in storage.NETWORK_KEYS}
        if self.observation:
            arrays |= {"format": 2} | vars(self.observation)
        if self.leak_rate is not None:
            arrays |= {"format": 3, "leak_rate": self.leak_rate}
        if self.training:
            arrays |= {"format": 3, "training": self.training.to_array()}
        if self.basis:
            arrays |= {"format": 3} | storage.encode_basis(self.basis)
        return storage.encode_network_arrays(arrays)

    @classmethod
    def load(cls, path: PathLike) -> Any:
        """Read a network that `save` wrote, in this or any earlier release.

        Parameters
        ----------
        path : str or path-like
            The .npz file.

        Returns
        -------
        Network or FieldNetwork
            The kind that was saved.

        Raises
        ------
        InputError
            If the file is missing, corrupt or of a newer format.
        """
        try:
            stored = storage.load_stored_arrays(path)
            if stored["format"] == storage.FIELD_FORMAT:
                return FieldNetwork.from_arrays(stored)
            arrays = storage.decode_network_arrays(stored)
        except (
            Exception
        ) as error:  # zipfile and NumPy raise many exception types for a corrupt file
            raise InputError(f"{path} cannot be read as a saved network: {error}") from error
        if "sensors" in arrays:
            observation_arrays = {name: arrays.pop(name) for name in storage.OBSERVATION_KEYS}
            arrays["observation"] = Observation(**observation_arrays)
        return cls(**arrays)


class ClosedLoop:
    """A network that is fed its own output, as a `TangentMap`.

    Parameters
    ----------
    network : Network
    tangent_count : int
        The number of tangent vectors.
    state : ndarray, optional
        The initial state. The default is ``network.state``.
    guide : ndarray, shape (T, c), optional
        Standardized values that replace the first c outputs at each step (teacher forcing), so
        that the tangent vectors follow a given trajectory.
    """

    def __init__(
        self,
        network: Network,
        tangent_count: int = 0,
        state: Array | None = None,
        guide: Array | None = None,
    ) -> None:
        self.network, self.tangent_count = network, tangent_count
        self.dt, self.channel_count = network.dt, network.channels
        self.state = np.array(network.state if state is None else state)
        output_size, block_size = len(network.offset), kernels.READOUT_BLOCK_SIZE
        self._forcing = np.empty((0, output_size)) if guide is None else np.ascontiguousarray(guide)
        weights = allocate_aligned(ceil(output_size / block_size) * block_size, len(self.state))
        weights[:output_size] = network.readout
        if network.observation:
            bounds = network.observation.state_range
        else:
            bounds = np.outer([-np.inf, np.inf], np.ones(output_size))
        self._reservoir = network.reservoir
        self._readout = kernels.Readout(
            weights, network.offset, bounds, network.centre, network.scale
        )
        padded_count = ceil(tangent_count / FLOAT64_LANES) * FLOAT64_LANES
        self._buffers = allocate_aligned(2, len(self.state), padded_count)
        self.tangents = self._buffers[0, :, :tangent_count]
        if tangent_count:
            self.tangents[:] = np.random.default_rng(0).standard_normal(self.tangents.shape)
        self._tangent_scale = np.tile(network.scale, network.delay_count)[:, None]
        if tangent_count > network.window_size:
            self._tangent_scale = np.ones((len(self.state), 1))

    def advance(self, samples: Array) -> None:
        """Take one step for each row of `samples`, and write the output into it."""
        observation = self.network.observation
        outputs = np.empty((len(samples), self.network.window_size)) if observation else samples
        kernels.run_closed_loop(
            self._reservoir, self._readout, self.state, self._buffers, self._forcing, outputs
        )
        if observation:
            samples[:] = observation.observe_states(outputs)
        self._forcing = self._forcing[len(samples) :]

    def get_tangents(self) -> Array:
        """Return the tangent vectors' components in the delay window, in physical units.

        More vectors than `window_size` are dependent there, and are returned whole, unscaled.
        """
        return self._tangent_scale * self.tangents[: len(self._tangent_scale)]

    def transform_tangents(self, matrix: Array) -> None:
        """Multiply the tangent vectors from the right by the upper triangular `matrix`."""
        kernels.multiply_upper_triangular(self._buffers[0], matrix)
