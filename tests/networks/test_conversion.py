"""Networks from reservoirpy models and from weight matrices."""

import numpy as np
import pytest
from reservoirpy import ESN
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import NVAR, RLS, Input, IPReservoir, Reservoir, Ridge
from scipy.sparse import coo_matrix

from echolyap import InputError, Network, make_rng

pytestmark = pytest.mark.slow

SIZE = 40
TIMES = 0.2 * np.arange(400)
SERIES = np.c_[np.sin(TIMES), np.cos(1.7 * TIMES) + 0.5]


def make_reservoir(**options):
    return Reservoir(SIZE, sr=0.6, seed=1, **options)


def make_skip_model():
    source, reservoir, readout = Input(), make_reservoir(lr=0.5), Ridge(1e-3)
    return (source >> readout) & (source >> reservoir >> readout)


MODELS = {
    "sparse": lambda: make_reservoir() >> Ridge(1e-3),
    "leaky": lambda: make_reservoir(lr=0.3, bias=0.2) >> Ridge(1e-3, fit_bias=False),
    "leak_per_neuron": lambda: make_reservoir(lr=np.linspace(0.1, 1, SIZE)) >> Ridge(1e-3),
    "dense": lambda: (
        make_reservoir(rc_connectivity=1, input_connectivity=1, bias=uniform) >> Ridge(1e-3)
    ),
    "online": lambda: make_reservoir() >> RLS(alpha=1.0),
    "input_after_reservoir": lambda: ESN(make_reservoir(), Ridge(1e-3), input_to_readout=True),
    "input_before_reservoir": make_skip_model,
}


def run_closed_loop(model, sample, step_count):
    return np.array([sample := model.step(sample) for _ in range(step_count)])


@pytest.mark.parametrize("name", MODELS)
def test_forecasts_match_reservoirpy(name, tmp_path):
    model = MODELS[name]().fit(SERIES[:-1], SERIES[1:], warmup=20)
    model.reset()
    output = model.run(SERIES[:200])[-1]
    Network.from_reservoirpy(model, 0.2).save(tmp_path / "network.npz")
    network = Network.load(tmp_path / "network.npz")
    expected = np.vstack([output, run_closed_loop(model, output, 30)])
    assert network.dt == 0.2
    assert network.forecast(30) == pytest.approx(expected[1:], abs=1e-11)
    assert network.forecast(31, SERIES[:200]) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    ("make_model", "message"),
    [
        (lambda: NVAR(2, 2) >> Ridge(), "type NVAR"),
        (lambda: IPReservoir(SIZE) >> Ridge(), "type IPReservoir"),
        (lambda: make_reservoir() >> make_reservoir() >> Ridge(), "2 Reservoir nodes"),
        (lambda: make_reservoir(activation="relu") >> Ridge(), "'relu'"),
        (lambda: ESN(make_reservoir(), Ridge(), feedback=True), "feedback"),
        (lambda: Ridge() >> make_reservoir(), "other connections"),
        (lambda: make_reservoir() >> Ridge(), "not trained"),
        (lambda: (make_reservoir() >> Ridge(1)).fit(SERIES, SERIES[:, :1]), "one output for each"),
        (make_reservoir, "A Reservoir, which is no"),
    ],
)
def test_other_architectures_are_refused_by_name(make_model, message):
    with pytest.raises(InputError, match=message):
        Network.from_reservoirpy(make_model())


def test_network_from_weights_follows_the_documented_equations():
    rng = make_rng(0)
    inputs, recurrent, readout = (rng.normal(0, 0.4, shape) for shape in [(7, 2), (7, 7), (2, 7)])
    recurrent[recurrent < 0] = 0
    activations, expected = rng.uniform(-1, 1, 7), []
    network = Network.from_weights(
        inputs, coo_matrix(recurrent), readout, bias=0.1, leak_rate=0.4, activations=activations
    )
    for _ in range(10):
        update = np.tanh(inputs @ readout @ activations + recurrent @ activations + 0.1)
        activations = 0.6 * activations + 0.4 * update
        expected.append(readout @ activations)
    assert network.forecast(10) == pytest.approx(np.array(expected), abs=1e-13)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input_weights": np.ones(3)}, "`input_weights` must be a real matrix"),
        ({"recurrent_weights": 1j * np.eye(3)}, "`recurrent_weights` must be a real matrix"),
        ({"recurrent_weights": np.eye(4)}, r"must have shape \(3, 3\)"),
        ({"bias": [1, 2]}, "`bias` must be one real number, or 3"),
        ({"bias": np.nan}, "finite"),
        ({"leak_rate": 0}, "`leak_rate` must be above 0"),
        ({"dt": -1}, "must be positive"),
    ],
)
def test_invalid_weights_are_rejected(changes, message):
    weights = {
        "input_weights": np.ones((3, 1)),
        "recurrent_weights": np.eye(3),
        "readout_weights": np.ones((1, 3)),
    }
    with pytest.raises(InputError, match=message):
        Network.from_weights(**weights | changes)
