"""Convert weight matrices, and trained reservoirpy models, to the arrays of a `Network`."""

from typing import Any

import numpy as np
from scipy import sparse

from echolyap._runtime.arrays import Array
from echolyap.errors import InputError
from echolyap.networks.storage import check_network_arrays

LINEAR_READOUTS = "Ridge", "RLS", "LMS"
ACTIVATION_TEST_POINTS = np.linspace(-4, 4, 17)


def _convert_matrix(name: str, matrix: Any) -> sparse.csr_array:
    try:
        converted = sparse.csr_array(matrix if sparse.issparse(matrix) else np.asarray(matrix))
        if converted.ndim != 2:
            raise ValueError(f"its shape is {converted.shape}")
        return converted.astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be a real matrix: {error}") from error


def _convert_vector(name: str, values: Any, size: int) -> Array:
    try:
        values = values.toarray() if sparse.issparse(values) else values
        return np.broadcast_to(np.ravel(values), size).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be one real number, or {size}: {error}") from error


def convert_weights(matrices: dict[str, Any], vectors: dict[str, Any], dt: float) -> dict[str, Any]:
    """Return the fields of a `Network`, from the arguments of `Network.from_weights` by name."""
    inputs, recurrent, readout = (_convert_matrix(*item) for item in matrices.items())
    n, d = inputs.shape
    if recurrent.shape != (n, n) or readout.shape not in ((d, n), (d, d + n)):
        raise InputError(
            f"With `input_weights` of shape {(n, d)}, `recurrent_weights` must have shape {(n, n)} "
            f"and `readout_weights` {(d, n)} or {(d, d + n)}, not {recurrent.shape} and "
            f"{readout.shape}. A closed loop requires one output for each input."
        )
    sizes = dict.fromkeys(["bias", "leak_rate", "activations"], n)
    values = {
        name: _convert_vector(name, vector, sizes.get(name, d)) for name, vector in vectors.items()
    }
    # Every row is padded with zero weights to the largest number of connections.
    joint = sparse.hstack([inputs, recurrent], "csr")
    degrees = np.diff(joint.indptr)
    is_used = np.arange(degrees.max(initial=1)) < degrees[:, None]
    sources, weights = np.zeros(is_used.shape, np.uint32), np.zeros(is_used.shape)
    sources[is_used], weights[is_used] = joint.indices, joint.data
    dense_readout = np.zeros((d, d + n))
    dense_readout[:, -readout.shape[1] :] = readout.toarray()
    state = np.concatenate([values["last_input"], values["activations"]])
    state[:d] = dense_readout @ state + values["readout_bias"]
    arrays = {
        "sources": sources,
        "weights": weights,
        "bias": values["bias"],
        "readout": dense_readout,
        "offset": values["readout_bias"],
        "centre": np.zeros(d),
        "scale": np.ones(d),
        "dt": _convert_vector("dt", dt, 1).item(),
        "state": state,
    }
    if np.any(values["leak_rate"] != 1):
        arrays["leak_rate"] = values["leak_rate"]
    try:
        check_network_arrays(arrays)
    except ValueError as error:
        raise InputError(f"The weights do not form a network: {error}.") from error
    return arrays


def _make_architecture_error(feature: str) -> InputError:
    return InputError(
        f"{feature} cannot be converted. The model must be one tanh Reservoir and one linear "
        f"readout ({', '.join(LINEAR_READOUTS)}), which may also receive the input."
    )


def _find_nodes(model: Any) -> tuple[Any, Any]:
    """Return the reservoir and the readout. Class names spare the import of reservoirpy."""
    if not (hasattr(model, "nodes") and hasattr(model, "feedback_buffers")):
        raise _make_architecture_error(
            f"A {type(model).__name__}, which is no reservoirpy 0.4 Model,"
        )
    nodes: dict[str, list[Any]] = {"Reservoir": [], "readout": [], "Input": [], "Output": []}
    for node in model.nodes:
        name = type(node).__name__
        kind = "readout" if name in LINEAR_READOUTS else name
        if kind not in nodes or not type(node).__module__.startswith("reservoirpy."):
            raise _make_architecture_error(f"A node of type {name}")
        nodes[kind].append(node)
    for kind in "Reservoir", "readout":
        if len(nodes[kind]) != 1:
            raise _make_architecture_error(f"A model with {len(nodes[kind])} {kind} nodes")
    if any(delay for _, delay, _ in model.edges):
        raise _make_architecture_error("A feedback or delayed connection")
    (reservoir,), (readout,) = nodes["Reservoir"], nodes["readout"]
    sources = {reservoir} if model.inputs == [reservoir] else {*model.inputs[:1], reservoir}
    if (
        len(model.inputs) != 1
        or {*model.parents[reservoir], reservoir} != sources
        or not {reservoir} <= set(model.parents[readout]) <= sources
        or readout in model.inputs
    ):
        raise _make_architecture_error("A model with several inputs, or with other connections,")
    return reservoir, readout


def extract_reservoirpy_weights(model: Any) -> dict[str, Any]:
    """Return the keyword arguments of `Network.from_weights` for a reservoirpy model."""
    reservoir, readout = _find_nodes(model)
    activations = reservoir.activation(ACTIVATION_TEST_POINTS)
    if not np.allclose(activations, np.tanh(ACTIVATION_TEST_POINTS)):
        name = getattr(reservoir.activation, "__name__", reservoir.activation)
        raise _make_architecture_error(f"The activation function {name!r}")
    if not model.initialized or readout.Wout is None:
        raise InputError("The model is not trained: call its `fit` first.")
    parents, weights = model.parents[readout], _convert_matrix("Wout", readout.Wout).toarray().T
    if len(parents) > 1 and parents[0] is reservoir:
        weights = np.roll(weights, reservoir.input_dim, axis=1)
    return {
        "input_weights": reservoir.Win,
        "recurrent_weights": reservoir.W,
        "readout_weights": weights,
        "bias": reservoir.bias,
        "readout_bias": 0.0 if readout.bias is None else readout.bias,
        "leak_rate": reservoir.lr,
        "activations": reservoir.state["out"],
        "last_input": model.inputs[0].state["out"] if len(parents) > 1 else 0.0,
    }
