"""From snapshots to a spectrum with reservoirpy and a sparse NumPy QR loop."""

from typing import Any, NamedTuple

import numpy as np
from reservoirpy.nodes import Reservoir, Ridge
from scipy.sparse import csr_array

from echolyap._runtime.arrays import Array

WASHOUT_STEPS, ALIGNMENT_STEPS, QR_INTERVAL, CONNECTIVITY = 100, 500, 20, 3


class PeerConfig(NamedTuple):
    input_scaling: float
    spectral_radius: float
    ridge: float
    input_noise_std: float


def fit_reservoir(snapshots: Array, neuron_count: int, config: PeerConfig) -> tuple[Any, Any]:
    """Return the reservoir, in its state after the last snapshot, and its readout."""
    rng = np.random.default_rng(0)
    scaled = snapshots / snapshots.std()
    reservoir = Reservoir(
        neuron_count,
        sr=config.spectral_radius,
        rc_connectivity=CONNECTIVITY / neuron_count,
        Win=rng.normal(0, config.input_scaling, (neuron_count, scaled.shape[1])),
        bias=rng.uniform(-1, 1, neuron_count),
        seed=0,
    )
    readout = Ridge(config.ridge)
    inputs = rng.normal(scaled[:-1], config.input_noise_std)
    (reservoir >> readout).fit(inputs, scaled[1:], warmup=WASHOUT_STEPS)
    return reservoir, readout


def compute_closed_loop_exponents(
    reservoir: Any, readout: Any, exponent_count: int, step_count: int
) -> Array:
    """Return the exponents per step. The state and the tangents share each matrix product."""
    recurrent, output_weights = csr_array(reservoir.W), readout.Wout.T.copy()
    bias = reservoir.bias + reservoir.Win @ readout.bias
    block = np.random.default_rng(0).normal(size=(len(bias), 1 + exponent_count))
    block[:, 0] = reservoir.state["out"]
    log_growth = np.zeros(exponent_count)
    for step in range(1 - ALIGNMENT_STEPS, step_count + 1):
        block = recurrent @ block + reservoir.Win @ (output_weights @ block)
        state = np.tanh(block[:, 0] + bias)
        block *= (1 - state * state)[:, None]
        block[:, 0] = state
        if step % QR_INTERVAL == 0:
            block[:, 1:], r = np.linalg.qr(block[:, 1:])
            log_growth += (step > 0) * np.log(np.abs(np.diag(r)))
    return log_growth / step_count
