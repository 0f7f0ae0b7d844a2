"""The equations of the `fields` study, each as the map from one snapshot to the next."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from echolyap import make_rng

from .steppers import StateFunction, make_etdrk4_stepper, make_rk4_stepper

TRANSIENT_SNAPSHOT_COUNT = 1000
INITIAL_STD = 0.1


class FieldSystem(NamedTuple):
    advance_states: StateFunction  # over `dt`, for flattened states of shape (..., variable)
    dt: float
    shape: tuple[int, ...]  # of a snapshot
    initial_mean: float = 0
    process_noise: float = 0  # standard deviation of the white noise added before each step


def simulate_snapshots(
    system: FieldSystem, record_count: int, snapshot_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return independent records after a transient, shape (record, snapshot, *system.shape)."""
    states = rng.normal(system.initial_mean, INITIAL_STD, (record_count, np.prod(system.shape)))
    records = np.empty((record_count, snapshot_count, states.shape[1]))
    for index in range(-TRANSIENT_SNAPSHOT_COUNT, snapshot_count):
        if system.process_noise:
            states = rng.normal(states, system.process_noise)
        states = system.advance_states(states)
        records[:, max(index, 0)] = states
    return records.reshape(record_count, snapshot_count, *system.shape)


def _make_wavenumbers(length: float, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The wavenumbers of `rfftn` along each axis of a periodic box of side `length`."""
    indices = [fft.fftfreq(size, 1 / size) for size in shape[:-1]] + [np.arange(shape[-1] // 2 + 1)]
    return [2 * np.pi / length * index for index in np.meshgrid(*indices, indexing="ij")]


def _make_spectral_system(
    shape: tuple[int, ...], mode_mask: np.ndarray, stepper: StateFunction, dt: float
) -> FieldSystem:
    """A real periodic field, of which `stepper` advances the Fourier modes in `mode_mask`."""
    axes = range(-len(shape), 0)

    def advance_states(states: np.ndarray) -> np.ndarray:
        coefficients = fft.rfftn(states.reshape(-1, *shape), axes=axes)
        fields = fft.irfftn(mode_mask * stepper(mode_mask * coefficients), axes=axes)
        return fields.reshape(states.shape)

    return FieldSystem(advance_states, dt, shape)


def make_kuramoto_sivashinsky(length: float, point_count: int) -> FieldSystem:
    """u_t = -u u_x - u_xx - u_xxxx, periodic, with zero mean."""
    (k,) = _make_wavenumbers(length, (point_count,))
    mode_mask = (k > 0) & (k < k[-1])
    derivative = -0.5j * k * mode_mask
    stepper = make_etdrk4_stepper(
        k**2 - k**4, lambda v: derivative * fft.rfft(fft.irfft(v) ** 2), dt := 0.5, 2
    )
    return _make_spectral_system((point_count,), mode_mask, stepper, dt)


def make_kuramoto_sivashinsky_2d(length: float, point_count: int) -> FieldSystem:
    """h_t = -|∇h|²/2 - ∇²h - ∇⁴h on a periodic square, with the mean removed."""
    k = np.array(_make_wavenumbers(length, shape := (point_count, point_count)))
    k_squared = np.sum(k**2, axis=0)
    mode_mask = (k_squared > 0) & (np.abs(k).max(axis=0) < k.max())

    def evaluate_nonlinearity(v: np.ndarray) -> np.ndarray:
        gradient = fft.irfft2(1j * k * v[:, None])
        return -0.5 * mode_mask * fft.rfft2(np.sum(gradient**2, axis=1))

    stepper = make_etdrk4_stepper(k_squared - k_squared**2, evaluate_nonlinearity, dt := 0.25, 2)
    return _make_spectral_system(shape, mode_mask, stepper, dt)


def make_lorenz96(variable_count: int, forcing: float = 8) -> FieldSystem:
    def evaluate_rate(x: np.ndarray) -> np.ndarray:
        padded = np.concatenate([x[..., -2:], x, x[..., :1]], axis=-1)
        return (padded[..., 3:] - padded[..., :-3]) * padded[..., 1:-2] - x + forcing

    return FieldSystem(make_rk4_stepper(evaluate_rate, dt := 0.05, 4), dt, (variable_count,))


def make_ginzburg_landau(length: float = 20, point_count: int = 48) -> FieldSystem:
    """A_t = A + (1 + 2i) A_xx - (1 - 2i) |A|² A, periodic. A snapshot holds Re A and Im A."""
    k = 2 * np.pi * fft.fftfreq(point_count, length / point_count)

    def evaluate_nonlinearity(v: np.ndarray) -> np.ndarray:
        amplitude = fft.ifft(v)
        return fft.fft((2j - 1) * (amplitude.real**2 + amplitude.imag**2) * amplitude)

    stepper = make_etdrk4_stepper(1 - (1 + 2j) * k**2, evaluate_nonlinearity, dt := 0.1, 1)

    def advance_states(states: np.ndarray) -> np.ndarray:
        amplitude = states[..., :point_count] + 1j * states[..., point_count:]
        amplitude = fft.ifft(stepper(fft.fft(amplitude)))
        return np.concatenate([amplitude.real, amplitude.imag], axis=-1)

    return FieldSystem(advance_states, dt, (2, point_count))


def make_kolmogorov_flow(reynolds: float = 100, drag: float = 0.1, size: int = 16) -> FieldSystem:
    """The vorticity of a dealiased Galerkin model of 2D flow with drag, forced by sin 2y."""
    ky, kx = _make_wavenumbers(2 * np.pi, shape := (size, size))
    k_squared = kx**2 + ky**2
    mode_mask = (k_squared > 0) & (np.maximum(np.abs(ky), kx) < size / 3)
    to_velocity = 1j * np.array([ky, -kx]) / np.maximum(k_squared, 1)
    forcing = -(size**2) * ((np.abs(ky) == 2) & (kx == 0))
    # In two dimensions, advection needs only the two products uv and v² - u².
    shear_weight, normal_weight = mode_mask * np.array([kx**2 - ky**2, kx * ky])

    def evaluate_nonlinearity(vorticity: np.ndarray) -> np.ndarray:
        u, v = fft.irfft2(to_velocity[:, None] * vorticity)
        return shear_weight * fft.rfft2(u * v) + normal_weight * fft.rfft2(v * v - u * u) + forcing

    linear_rates = -k_squared / reynolds - drag
    stepper = make_etdrk4_stepper(linear_rates, evaluate_nonlinearity, dt := 0.25, 2)
    return _make_spectral_system(shape, mode_mask, stepper, dt)


def make_brusselator(point_count: int = 32) -> FieldSystem:
    """Two species between no-flux walls, with a feed that rises along the domain."""
    feed = np.linspace(5.3, 5.8, point_count)
    difference = np.diff(np.eye(point_count), axis=0)
    diffusion = np.kron(np.diag([1, 0.1]), -difference.T @ difference)

    def evaluate_rate(states: np.ndarray) -> np.ndarray:
        u, v = states[..., :point_count], states[..., point_count:]
        conversion = u * (u * v - feed)
        return np.concatenate([2 - u + conversion, -conversion], axis=-1) + states @ diffusion

    stepper = make_rk4_stepper(evaluate_rate, dt := 0.4, 5)
    return FieldSystem(stepper, dt, (2, point_count), initial_mean=2.3)


def make_thomas_ring(dt: float, variable_count: int = 16) -> FieldSystem:
    """x_i' = sin x_(i+1) - 0.2 x_i, on a ring."""
    successors = np.roll(np.arange(variable_count), -1)
    stepper = make_rk4_stepper(lambda x: np.sin(x[..., successors]) - 0.2 * x, dt, round(dt / 0.5))
    return FieldSystem(stepper, dt, (variable_count,))


def make_rate_network(neuron_count: int = 80, gain: float = 5) -> FieldSystem:
    """x' = -x + J tanh x, with a fixed Gaussian matrix J: a system without spatial order."""
    coupling = make_rng(0, "rate-network").normal(0, neuron_count**-0.5, (neuron_count,) * 2) * gain
    stepper = make_rk4_stepper(lambda x: np.tanh(x) @ coupling - x, dt := 0.25, 3)
    return FieldSystem(stepper, dt, (neuron_count,))


def make_sine_lattice(site_count: int = 24, coupling: float = 0.6) -> FieldSystem:
    """Maps 5.5 sin x on a ring, with diffusive coupling."""

    def advance_states(x: np.ndarray) -> np.ndarray:
        mapped = 5.5 * np.sin(x)
        neighbors = np.roll(mapped, 1, axis=-1) + np.roll(mapped, -1, axis=-1)
        return (1 - coupling) * mapped + coupling / 2 * neighbors

    return FieldSystem(advance_states, 1, (site_count,))


def make_torus_rotation() -> FieldSystem:
    """Two phases with incommensurate frequencies, from which the traveling waves are built."""
    return FieldSystem(lambda phases: phases + np.array([0.17, 0.1 / np.e]), 1, (2,))


def make_damped_advection(point_count: int = 64) -> FieldSystem:
    """u_t = -u_x + 0.02 u_xx - 0.02 u + noise: lightly damped linear waves."""
    (k,) = _make_wavenumbers(2 * np.pi, (point_count,))
    propagator = np.exp((dt := 0.2) * (-1j * k - 0.02 * k**2 - 0.02))
    system = _make_spectral_system((point_count,), k < k[-1], lambda v: propagator * v, dt)
    return system._replace(process_noise=1)


def make_swift_hohenberg(length: float = 20, size: int = 16) -> FieldSystem:
    """u_t = -0.05 u - (1 + ∇²)² u - u³ + noise: a 2D pattern below its onset."""
    ky, kx = _make_wavenumbers(length, shape := (size, size))
    linear_rates = -0.05 - (1 - kx**2 - ky**2) ** 2
    stepper = make_etdrk4_stepper(
        linear_rates, lambda v: -fft.rfft2(fft.irfft2(v) ** 3), dt := 0.5, 1
    )
    system = _make_spectral_system(shape, np.isfinite(kx), stepper, dt)
    return system._replace(process_noise=0.2)


SYSTEMS = {
    "ks22": make_kuramoto_sivashinsky(22, 64),
    "ks60": make_kuramoto_sivashinsky(60, 128),
    "ks100": make_kuramoto_sivashinsky(100, 256),
    "lorenz96": make_lorenz96(40),
    "ginzburg-landau": make_ginzburg_landau(),
    "kolmogorov": make_kolmogorov_flow(),
    "brusselator": make_brusselator(),
    "thomas": make_thomas_ring(dt=0.5),
    "thomas-undersampled": make_thomas_ring(dt=10),
    "rate-network": make_rate_network(),
    "sine-lattice": make_sine_lattice(),
    "torus": make_torus_rotation(),
    "damped-advection": make_damped_advection(),
    "swift-hohenberg": make_swift_hohenberg(),
}
