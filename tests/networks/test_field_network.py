"""Forecasts, exponents and the file of a field network, on linear dynamics with known rates."""

import numpy as np
import pytest

from echolyap import InputError, Network, covariant_vectors, make_rng, spectrum
from echolyap._runtime.files import load_arrays
from echolyap.networks import FieldNetwork
from echolyap.networks.fields.config import FieldNetworkConfig
from echolyap.networks.fields.layout import make_layout
from echolyap.networks.fields.training import initialize_model
from echolyap.signal.pod import PodBasis

pytestmark = pytest.mark.slow

DT, SPACE_SHAPE = 0.5, (4, 5)
FACTORS = np.array([0.9, 0.6, 0.3])  # by which one step multiplies the coefficients


@pytest.fixture(scope="module")
def network():
    rng, config = make_rng(0), FieldNetworkConfig()
    states = rng.standard_normal((1000, 1, 3)) * [np.ones(3), FACTORS]
    layout, weights = make_layout(states.reshape(-1, 3), np.arange(0, 2000, 2), None, config)
    modes = np.linalg.qr(rng.standard_normal((20, 3))).Q
    basis = PodBasis(SPACE_SHAPE, rng.standard_normal(20), np.full(20, 2.0), modes, np.ones(3), 3.0)
    return FieldNetwork(initialize_model(layout, weights, 16, rng, config), basis, DT, np.ones(3))


@pytest.fixture
def path(network, tmp_path):
    network.save(tmp_path / "network.npz")
    return tmp_path / "network.npz"


def test_saved_network_forecasts_snapshots(network, path):
    loaded, coefficients = Network.load(path), FACTORS ** np.arange(1, 9)[:, None]
    expected = network.basis.reconstruct(coefficients).reshape(-1, *SPACE_SHAPE)
    assert loaded.to_bytes() == network.to_bytes()
    assert loaded.forecast(8) == pytest.approx(expected, abs=1e-4)
    for length in 1, 4:
        assert loaded.forecast(4, expected[:length]) == pytest.approx(
            expected[length:][:4], abs=1e-4
        )
    with pytest.raises(InputError, match="20 channels"):
        loaded.forecast(1, np.ones((5, 3)))


def test_exponents_and_covariant_vectors(path):
    assert spectrum(path).exponents == pytest.approx(np.log(FACTORS) / DT, rel=1e-4)
    assert np.abs(covariant_vectors(path, 3, samples=5).vectors[0]) == pytest.approx(
        np.eye(3), abs=1e-3
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stencil": np.full((1, 3), 7, np.uint32)}, "indices below 7"),
        ({"gain": np.eye(4)}, "`gain` has shape"),
        ({"log_slopes": np.full((1, 6), np.nan)}, "`log_slopes` must hold finite"),
        ({"knots": np.ones((3, 1))}, "`knots` needs 2"),
        ({"basis_modes": np.ones((20, 2))}, "`modes` has shape"),
        ({"dt": 0.0}, "must be positive"),
    ],
)
def test_edited_file_is_rejected(path, changes, message):
    np.savez(path, **load_arrays(path) | changes)
    with pytest.raises(InputError, match=message):
        Network.load(path)
