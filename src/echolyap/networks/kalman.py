"""The extended Kalman filter and the disturbance smoother, with one segment per SIMD lane.

Observations are treated as univariate, one channel at a time. The smoother's by-products are the
gradients of the log likelihood and the moments that update the noise covariances. The notation
(Z, P, r, N, u) is that of Durbin and Koopman (2012), sections 4.5 and 6.4.

Shapes use T time steps, m state variables, p channels and n neurons. A trailing L is the lane
axis of length FLOAT32_LANES, which kernels view as one vector.
"""

from typing import Any, NamedTuple

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline, compile_kernel
from echolyap._runtime.simd import (
    ACCUMULATOR_COUNT,
    allocate_vectors,
    broadcast_float32,
    maximum,
    minimum,
    reduce_sum,
    sqrt,
    view_as_vectors,
)
from echolyap.networks.activation import compute_vector_tanh

STATE_BOUND = 12.0  # state variables have a variance near 1
MAX_STATE_VARIANCE = 4.0
MIN_PREDICTED_VARIANCE = 1e-12
DIAGONAL_INFLATION = 1.00001  # keeps P positive definite against rounding
# A squared standardized innovation above the gate inflates P. What the largest inflation leaves
# unexplained is attributed to the measurement.
INNOVATION_GATE = 16.0
MAX_COVARIANCE_INFLATION = 100.0


class StateSpaceModel(NamedTuple):
    """A network as a nonlinear Gaussian state-space model::

    x[t+1] = output_weights' [x[t]; 1; tanh(hidden_weights' [x[t]; 1])] + N(0, Q)
    y[t]   = Z x[t] + N(0, R)
    """

    hidden_weights: Array  # (m + 1, n)
    output_weights: Array  # (m + 1 + n, m)
    observation_matrix: Array  # Z, (p, m)
    process_covariance: Array  # Q, (m, m)
    measurement_variances: Array  # the diagonal of R, (p,)

    def to_float32(self) -> StateSpaceModel:
        """Convert to the one precision and layout for which the kernels are compiled."""
        return StateSpaceModel._make(np.ascontiguousarray(array, np.float32) for array in self)


class GaussianState(NamedTuple):
    """The predicted distribution of the next state."""

    mean: Array  # (m, L)
    covariance: Array  # (m, m, L)

    @classmethod
    def make_prior(cls, state_size: int) -> GaussianState:
        """The standard normal distribution."""
        prior = cls(allocate_vectors(state_size), allocate_vectors(state_size, state_size))
        prior.covariance[range(state_size), range(state_size)] = 1
        return prior


class Segments(NamedTuple):
    """The observations of one filter pass."""

    samples: Array  # (T, p, L)
    observed: Array  # (T, p, L): 1, or 0 where a sample is missing
    restarts: Array  # (T, L): 1 after a discontinuity, otherwise 0


class FilterTrace(NamedTuple):
    """What the filter and the smoother store at each time step, and their workspace."""

    features: Array  # (T, m + 1 + n, L): the filtered state, 1, and the activations
    covariances: Array  # (T, m, m, L): of the filtered state
    jacobians: Array  # (T, m, m, L)
    gains: Array  # (T, p, m, L)
    innovations: Array  # (T, p, L)
    precisions: Array  # (T, p, L): inverse innovation variances; 0 where a sample is missing
    state_adjoints: Array  # (T, m, L): r, the gradient of the log likelihood by the next state
    # (T, n, L): the filter stores each activation's derivative, which the smoother multiplies into
    # the gradient of the log likelihood by the preactivation.
    neuron_adjoints: Array
    matrix_workspace: Array  # (3, m, m, L)
    vector_workspace: Array  # (2, m² + n + 1, L)

    @classmethod
    def allocate(cls, step_count: int, model: StateSpaceModel) -> FilterTrace:
        (p, m), n = model.observation_matrix.shape, model.hidden_weights.shape[1]
        return cls(
            features=allocate_vectors(step_count, m + 1 + n),
            covariances=allocate_vectors(step_count, m, m),
            jacobians=allocate_vectors(step_count, m, m),
            gains=allocate_vectors(step_count, p, m),
            innovations=allocate_vectors(step_count, p),
            precisions=allocate_vectors(step_count, p),
            state_adjoints=allocate_vectors(step_count, m),
            neuron_adjoints=allocate_vectors(step_count, n),
            matrix_workspace=allocate_vectors(3, m, m),
            vector_workspace=allocate_vectors(2, m * m + n + 1),
        )


class DisturbanceMoments(NamedTuple):
    """Sums over time of the scaled smoothed disturbances' squares [0] and of their variances [1].

    The two are equal at the maximum-likelihood noise covariances.
    """

    process: Array  # (2, m, m): r r' and N
    measurement: Array  # (2, p): u² and its variance

    @classmethod
    def allocate(cls, model: StateSpaceModel) -> DisturbanceMoments:
        p, m = model.observation_matrix.shape
        return cls(np.zeros((2, m, m)), np.zeros((2, p)))


@compile_inline
def _multiply_transposed(matrix: Array, vector: Any, out: Any) -> None:
    """out = matrix' vector, with several accumulators to hide the latency of the additions."""
    row_count, last = matrix.shape[0], matrix.shape[1] - 1
    for j0 in range(0, last + 1, ACCUMULATOR_COUNT):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        sum0 = sum1 = sum2 = sum3 = broadcast_float32(0)
        for i in range(row_count):
            x = vector[i]
            sum0 += matrix[i, j0] * x
            sum1 += matrix[i, j1] * x
            sum2 += matrix[i, j2] * x
            sum3 += matrix[i, j3] * x
        out[j0], out[j1] = sum0, sum1
        if ACCUMULATOR_COUNT == 4:  # otherwise the compiler eliminates both sums
            out[j2], out[j3] = sum2, sum3


@compile_inline
def _compute_dot(left: Any, right: Any) -> Any:
    total = broadcast_float32(0)
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@compile_inline
def _propagate_covariance(jacobian: Any, covariance: Any, workspace: Any) -> None:
    """covariance = jacobian covariance jacobian', in place. All have shape (m, m)."""
    for i in range(len(covariance)):
        for j in range(len(covariance)):
            workspace[i, j] = _compute_dot(jacobian[i], covariance[j])
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = _compute_dot(workspace[i], jacobian[j])


@compile_inline
def _compute_weight_products(model: StateSpaceModel, variance_scale: float) -> tuple[Array, Array]:
    """Return two linear maps that do not depend on the state.

    The first, (n + 1, m²), takes [activation derivatives; 1] to the flattened Jacobian. The
    second, (m (m + 1) / 2, n), takes the lower triangle of P to the preactivations' variances,
    times `variance_scale`.
    """
    hidden, output = model.hidden_weights, model.output_weights
    m, n = output.shape[1], hidden.shape[1]
    jacobian_map = np.empty((n + 1, m * m), np.float32)
    variance_map = np.empty((m * (m + 1) // 2, n), np.float32)
    for i in range(m):
        for j in range(m):
            jacobian_map[n, i * m + j] = output[j, i]
            for k in range(n):
                jacobian_map[k, i * m + j] = output[m + 1 + k, i] * hidden[j, k]
        for j in range(i + 1):
            factor = variance_scale * (2 - (i == j))
            for k in range(n):
                variance_map[i * (i + 1) // 2 + j, k] = hidden[i, k] * hidden[j, k] * factor
    return jacobian_map, variance_map


@compile_inline
def _update_on_observation(
    model: StateSpaceModel, state: GaussianState, segments: Segments, trace: FilterTrace, t: int
) -> None:
    """Condition `state` on each channel of sample `t`, and store the gains and innovations."""
    x, P = view_as_vectors(state.mean), view_as_vectors(state.covariance)
    PZ = view_as_vectors(trace.vector_workspace)[1]
    for channel in range(len(model.observation_matrix)):
        Z, R = model.observation_matrix[channel], model.measurement_variances[channel]
        gain = view_as_vectors(trace.gains)[t, channel]
        observed = view_as_vectors(segments.observed)[t, channel]
        innovation = observed * (view_as_vectors(segments.samples)[t, channel] - _compute_dot(Z, x))
        for i in range(len(x)):
            PZ[i] = _compute_dot(Z, P[i])
        predicted_variance = maximum(_compute_dot(Z, PZ), MIN_PREDICTED_VARIANCE)
        gate_variance = innovation * innovation * (1 / INNOVATION_GATE)
        inflation = maximum((gate_variance - R) / predicted_variance, 1.0)
        inflation = minimum(inflation, MAX_COVARIANCE_INFLATION)
        precision = observed / maximum(gate_variance, inflation * predicted_variance + R)
        for i in range(len(x)):
            gain[i] = inflation * PZ[i] * precision
            x[i] += gain[i] * innovation
            for j in range(i + 1):
                P[i, j] = P[j, i] = inflation * (P[i, j] - gain[i] * PZ[j])
        view_as_vectors(trace.innovations)[t, channel] = innovation
        view_as_vectors(trace.precisions)[t, channel] = precision


@compile_inline
def _store_filtered_state(state: GaussianState, trace: FilterTrace, t: int, triangle: Any) -> None:
    """Bound the filtered state, store it, and pack the lower triangle of P into `triangle`."""
    x, P = view_as_vectors(state.mean), view_as_vectors(state.covariance)
    features, covariance = view_as_vectors(trace.features)[t], view_as_vectors(trace.covariances)[t]
    largest_variance = broadcast_float32(MAX_STATE_VARIANCE)
    for i in range(len(x)):
        P[i, i] = maximum(P[i, i], 0.0) * DIAGONAL_INFLATION
        largest_variance = maximum(P[i, i], largest_variance)
    shrinkage = MAX_STATE_VARIANCE / largest_variance
    for i in range(len(x)):
        features[i] = minimum(maximum(x[i], -STATE_BOUND), STATE_BOUND)
        for j in range(i + 1):
            entry = minimum(maximum(shrinkage * P[i, j], -MAX_STATE_VARIANCE), MAX_STATE_VARIANCE)
            P[i, j] = P[j, i] = triangle[i * (i + 1) // 2 + j] = entry
            covariance[i, j] = covariance[j, i] = entry
    features[len(x)] = broadcast_float32(1)


@compile_kernel
def run_kalman_filter(
    model: StateSpaceModel,
    state: GaussianState,
    segments: Segments,
    trace: FilterTrace,
    averaging_fraction: float,
) -> None:
    """Filter `segments` from `state`, which is updated in place, and fill `trace`.

    Each tanh is averaged over a Gaussian with `averaging_fraction` times the state's covariance.
    """
    m, n = len(model.process_covariance), model.hidden_weights.shape[1]
    jacobian_map, variance_map = _compute_weight_products(model, averaging_fraction)
    x, P = view_as_vectors(state.mean), view_as_vectors(state.covariance)
    # Each workspace holds two things in turn, which keeps it in the processor's cache.
    variances = derivatives = view_as_vectors(trace.vector_workspace)[0]
    triangle = flat_jacobian = view_as_vectors(trace.vector_workspace)[1]
    for t in range(len(segments.samples)):
        for i in range(m):
            P[i, i] += view_as_vectors(segments.restarts)[t]
        _update_on_observation(model, state, segments, trace, t)
        _store_filtered_state(state, trace, t, triangle)

        features, jacobian = view_as_vectors(trace.features)[t], view_as_vectors(trace.jacobians)[t]
        activations = features[m + 1 :]
        _multiply_transposed(model.hidden_weights, features, activations)
        _multiply_transposed(variance_map, triangle, variances)
        for k in range(n):
            # The mean of tanh over the state distribution. Without it, training would smooth the
            # map itself.
            attenuation = 1 / sqrt(1 + np.pi / 2 * maximum(variances[k], 0.0))
            activations[k] = compute_vector_tanh(attenuation * activations[k])
            derivatives[k] = attenuation * (1 - activations[k] * activations[k])
            view_as_vectors(trace.neuron_adjoints)[t, k] = derivatives[k]
        derivatives[n] = broadcast_float32(1)
        _multiply_transposed(model.output_weights, features, x)
        _multiply_transposed(jacobian_map, derivatives, flat_jacobian)
        for i in range(m):
            for j in range(m):
                jacobian[i, j] = flat_jacobian[i * m + j]
        _propagate_covariance(jacobian, P, view_as_vectors(trace.matrix_workspace)[0])
        for i in range(m):
            for j in range(m):
                P[i, j] += model.process_covariance[i, j]


@compile_kernel
def run_disturbance_smoother(
    model: StateSpaceModel,
    trace: FilterTrace,
    step_weights: Array,
    moments: DisturbanceMoments,
    accumulate_moments: bool,
) -> None:
    """Compute the adjoints in `trace`, with the gains held fixed, and optionally add to `moments`.

    `step_weights`, (T, L), is 0 for a time step that is held out of the likelihood, otherwise 1.
    """
    m, n = len(model.process_covariance), model.hidden_weights.shape[1]
    matrices = view_as_vectors(trace.matrix_workspace)
    vectors = view_as_vectors(trace.vector_workspace)
    workspace, N, transposed_jacobian = matrices[0], matrices[1], matrices[2]
    r, product = vectors[0], vectors[1]
    neuron_readout = np.empty((m, n), np.float32)
    for i in range(m):
        r[i] = broadcast_float32(0)
        for j in range(m):
            N[i, j] = broadcast_float32(0)
        for k in range(n):
            neuron_readout[i, k] = model.output_weights[m + 1 + k, i]
    for t in range(len(step_weights) - 1, -1, -1):
        adjoint = view_as_vectors(trace.state_adjoints)[t]
        neuron_adjoint = view_as_vectors(trace.neuron_adjoints)[t]
        for i in range(m):
            adjoint[i] = r[i]
            for j in range(m):
                transposed_jacobian[i, j] = view_as_vectors(trace.jacobians)[t, j, i]
        _multiply_transposed(neuron_readout, adjoint, product)
        for k in range(n):
            neuron_adjoint[k] *= product[k]
        for i in range(m):
            r[i] = _compute_dot(transposed_jacobian[i], adjoint)
        if accumulate_moments:
            for i in range(m):
                for j in range(m):
                    moments.process[0, i, j] += reduce_sum(adjoint[i] * adjoint[j])
                    moments.process[1, i, j] += reduce_sum(N[i, j])
            _propagate_covariance(transposed_jacobian, N, workspace)

        for channel in range(len(model.observation_matrix) - 1, -1, -1):
            gain, Z = view_as_vectors(trace.gains)[t, channel], model.observation_matrix[channel]
            weight = view_as_vectors(step_weights)[t]
            precision = weight * view_as_vectors(trace.precisions)[t, channel]
            u = precision * view_as_vectors(trace.innovations)[t, channel] - _compute_dot(gain, r)
            for i in range(m):
                r[i] += Z[i] * u
            if accumulate_moments:
                for i in range(m):
                    product[i] = _compute_dot(gain, N[i])
                u_variance = precision + _compute_dot(gain, product)
                for i in range(m):
                    for j in range(m):
                        N[i, j] += Z[i] * (Z[j] * u_variance - product[j]) - Z[j] * product[i]
                moments.measurement[0, channel] += reduce_sum(u * u)
                moments.measurement[1, channel] += reduce_sum(u_variance)


@compile_inline
def _sum_outer_products(left: Any, right: Any, out: Array) -> None:
    """out[i, j] = the sum over time steps and lanes of left[t, i] right[t, j]."""
    last = out.shape[1] - 1
    for j0 in range(0, last + 1, 4):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        for i in range(len(out)):
            sum0 = sum1 = sum2 = sum3 = broadcast_float32(0)
            for t in range(len(left)):
                x = left[t, i]
                sum0 += x * right[t, j0]
                sum1 += x * right[t, j1]
                sum2 += x * right[t, j2]
                sum3 += x * right[t, j3]
            out[i, j0], out[i, j1] = reduce_sum(sum0), reduce_sum(sum1)
            out[i, j2], out[i, j3] = reduce_sum(sum2), reduce_sum(sum3)


@compile_kernel
def compute_score(trace: FilterTrace, hidden_score: Array, output_score: Array) -> None:
    """Write the gradients of the log likelihood by the weights, given a smoothed `trace`."""
    features = view_as_vectors(trace.features)
    _sum_outer_products(features, view_as_vectors(trace.state_adjoints), output_score)
    _sum_outer_products(features, view_as_vectors(trace.neuron_adjoints), hidden_score)
