"""Derive a network's grid, stencil and normalizations from the data.

A *local* layout applies one network at every site of a grid. A *global* layout has a single site,
whose components are the modes.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from echolyap._runtime.arrays import Array
from echolyap.networks.fields.config import FieldNetworkConfig
from echolyap.networks.fields.kernels import Layout, gather_stencils
from echolyap.networks.layer import compute_whitening
from echolyap.signal.pod import PodBasis

MAX_COMPONENT_COUNT = 4  # a longer axis is a space axis
MAX_SCALE_RATIO = 3  # channels whose units differ by more are not samples of one field
INTERPOLATION_ORDER = 5
SAMPLE_ROW_COUNT = 30_000  # sites times snapshots from which moments are estimated
BOUNDARY_LENGTHS = 1.0, 3.0  # in sites: decay lengths of the features that mark a boundary
RANGE_MARGIN = 0.25  # of the data's range: the network's values are clipped beyond it
MIN_INPUT_VARIANCE = 1e-8
GLOBAL_FLOOR_FACTOR = 0.1
OUTPUT_VARIANCE_FLOOR = 1e-3  # relative to the mean variance of a linear model's errors
# The correlation of an axis's ends is compared with that of this many interior pairs of points.
PAIR_COUNT, PAIR_SCATTER_FACTOR, PAIR_TOLERANCE = 16, 4, 0.05


class Grid(NamedTuple):
    """Sites that resolve the modes."""

    shape: tuple[int, ...]
    is_periodic: tuple[bool, ...]
    modes: Array  # (r, S, c)
    mean: Array  # (S, c)
    spacing: Array  # of each axis, in points of the data
    potential_count: int = 0  # trailing components that are derived from the others


def _arrange_channels(values: Array, space_shape: tuple[int, ...]) -> Array:
    """Reshape (k, N) to (k, *space axes, c)."""
    order = np.argsort([size <= MAX_COMPONENT_COUNT for size in space_shape], stable=True)
    sizes = [size for size in space_shape if size > MAX_COMPONENT_COUNT]
    arranged = values.reshape(-1, *space_shape).transpose(0, *(order + 1))
    return arranged.reshape(len(values), *sizes, -1)


def _estimate_wavenumbers(modes: Array, weights: Array) -> Array:
    """The root-mean-square wavenumber of `modes`, (r, *axes, c), along each axis, per site."""
    ratios = []
    for axis in range(1, modes.ndim - 1):
        slopes, values = np.diff(modes, axis=axis) ** 2, modes**2
        slope, value = (weights @ x.reshape(len(x), -1).mean(axis=1) for x in (slopes, values))
        ratios.append(slope / value)
    return 2 * np.arcsin(np.sqrt(np.clip(ratios, MIN_INPUT_VARIANCE, 4)) / 2)


def _is_periodic(modes: Array, axis: int, covariances: Array) -> bool:
    """Whether the ends of `axis` correlate as neighbors do. `covariances` are at lags -1, 1, 0."""
    modes = np.moveaxis(modes, axis, 1).reshape(len(modes), modes.shape[axis], -1)
    modes = modes[..., :: 1 + modes.shape[-1] // PAIR_COUNT]
    correlations = []
    for index in np.linspace(0, modes.shape[1] - 1, PAIR_COUNT, dtype=int):
        left, right = modes[:, index - 1], modes[:, index]
        variance = np.sqrt(
            np.vdot(left, covariances[-1] @ left) * np.vdot(right, covariances[-1] @ right)
        )
        products = np.sum(left * (covariances @ right), axis=(1, 2))
        correlations.append(products / (variance or np.nan))  # a masked point has no variance
    ends, interior = correlations[0], np.array(correlations[1:])
    center = np.nanmedian(interior, axis=0)
    scatter = np.nanmedian(np.linalg.norm(interior - center, axis=1))
    return bool(np.linalg.norm(ends - center) < PAIR_SCATTER_FACTOR * scatter + PAIR_TOLERANCE)


def make_grid(basis: PodBasis, states: Array, config: FieldNetworkConfig) -> Grid | None:
    """Resample the modes on the coarsest grid that resolves them, if they have space axes."""
    scale, mean = _arrange_channels(np.array([basis.scale, basis.mean]), basis.space_shape)
    is_valid = _arrange_channels(basis.point_mask[None], basis.space_shape)[0]
    shape, axes = scale.shape[:-1], tuple(range(scale.ndim - 1))
    if not 0 < len(shape) <= len(config.min_stencil_radii) or not is_valid.any(axis=axes).all():
        return None
    unit = scale.mean(axis=axes, where=is_valid)
    if np.abs(np.log(scale / unit))[is_valid].max() > np.log(MAX_SCALE_RATIO):
        return None
    modes = _arrange_channels(basis.modes.T, basis.space_shape) * (scale / unit)
    mean = np.where(is_valid, mean - mean.mean(axis=axes, where=is_valid), 0) / unit
    lagged = states[:-1].T @ states[1:]
    covariances = np.array([lagged, lagged.T, states.T @ states])
    is_periodic = tuple(_is_periodic(modes, axis + 1, covariances) for axis in axes)
    # For wavenumbers that fill a ball, the radius is this multiple of the rms along one axis.
    cutoffs = np.sqrt(len(shape) + 2) * _estimate_wavenumbers(modes, np.ones(len(modes)))
    fractions = np.minimum(1, config.oversampling ** (1 / len(shape)) * cutoffs / np.pi)
    min_site_count = config.oversampling * len(modes) / len(unit)
    fractions *= max(1, min_site_count / prod(fractions * shape)) ** (1 / len(shape))
    sizes = np.clip(np.ceil(fractions * shape), MAX_COMPONENT_COUNT + 1, shape).astype(int)
    fields = np.concatenate([modes, mean[None]])
    for axis, size, count, wraps in zip(axes, shape, sizes, is_periodic, strict=True):
        if count < size:
            points = np.linspace(0, size if wraps else size - 1, count, endpoint=not wraps)
            fields = np.apply_along_axis(
                map_coordinates,
                axis + 1,
                fields,
                points[None],
                order=INTERPOLATION_ORDER,
                mode="grid-wrap" if wraps else "nearest",
            )
    fields = fields.reshape(len(fields), -1, len(unit))
    return Grid(tuple(sizes), is_periodic, fields[:-1], fields[-1], shape / sizes)


def add_potentials(grid: Grid, variances: Array) -> Grid:
    """Append the inverse Laplacian of each component, which is zero beyond a boundary.

    With it, a stencil sees long-range interactions, such as the velocity that vorticity induces.
    """
    fields = np.concatenate([grid.modes, grid.mean[None]])
    values, eigenvalues, bases = fields.reshape(len(fields), *grid.shape, -1), np.zeros(()), []
    for size, spacing, is_periodic in zip(grid.shape, grid.spacing, grid.is_periodic, strict=True):
        shift = np.roll(np.eye(size), 1, axis=1) if is_periodic else np.eye(size, k=1)
        differences, basis = np.linalg.eigh(2 * np.eye(size) - shift - shift.T)
        wavenumbers = np.arccos(np.clip(1 - differences / 2, -1, 1)) / spacing
        eigenvalues = np.add.outer(eigenvalues, wavenumbers**2)
        bases.append(basis)

    def transform_axes(values: Array, matrices: list[Array]) -> Array:
        for axis, matrix in enumerate(matrices, 1):
            values = np.moveaxis(np.moveaxis(values, axis, -1) @ matrix, -1, axis)
        return values

    eigenvalues[eigenvalues < MIN_INPUT_VARIANCE] = np.inf  # the mean has no potential
    coefficients = transform_axes(values, bases) / eigenvalues[..., None]
    potentials = transform_axes(coefficients, [basis.T for basis in bases]).reshape(fields.shape)
    powers = [np.tensordot(variances, x[:-1] ** 2, 1).sum(axis=0) for x in (fields, potentials)]
    fields = np.concatenate([fields, potentials * np.sqrt(powers[0] / powers[1])], axis=-1)
    return grid._replace(modes=fields[:-1], mean=fields[-1], potential_count=grid.mean.shape[1])


def _make_stencil(
    grid: Grid, variances: Array, radius_factor: float, config: FieldNetworkConfig
) -> Array:
    """Index the neighbors of each site within an ellipsoid, and then the spatial means."""
    shape, (site_count, component_count) = np.array(grid.shape), grid.mean.shape
    wavenumbers = _estimate_wavenumbers(grid.modes.reshape(len(variances), *shape, -1), variances)
    limits = config.min_stencil_radii[len(shape) - 1], config.max_stencil_radii[len(shape) - 1]
    radii = radius_factor * np.clip(config.stencil_radius / wavenumbers, *limits)
    extents = np.minimum(radii.astype(int), (shape - 1) // 2)
    offsets = np.array(list(np.ndindex(*2 * extents + 1))) - extents
    offsets = offsets[np.linalg.norm(offsets / radii, axis=1) <= 1]
    neighbors = np.array(list(np.ndindex(*shape)))[:, None] + offsets
    sites = np.ravel_multi_index(tuple(np.moveaxis(neighbors, -1, 0)), grid.shape, mode="wrap")
    components, size = np.arange(component_count), grid.mean.size
    indices = sites[..., None] * component_count + components
    is_outside = ((neighbors < 0) | (neighbors >= shape)) & ~np.array(grid.is_periodic)
    indices[is_outside.any(axis=-1)] = size + component_count
    means = np.tile(size + components, (site_count, 1))
    return np.hstack([indices.reshape(site_count, -1), means])


def _make_site_features(grid: Grid, variances: Array) -> Array:
    """Inputs with which the shared weights can depend on the position, shape (S, f)."""
    positions, features = np.array(list(np.ndindex(*grid.shape))).T, [np.ones(len(grid.mean))]
    for position, size, is_periodic in zip(positions, grid.shape, grid.is_periodic, strict=True):
        if not is_periodic:
            distances = position, size - 1 - position
            features += [np.exp(-x / length) for x in distances for length in BOUNDARY_LENGTHS]
        phase = (2 if is_periodic else 1) * np.pi * position / size
        features += [np.cos(phase), np.sin(phase), np.cos(2 * phase), np.sin(2 * phase)]
    std = np.sqrt(np.tensordot(variances, grid.modes**2, 1))
    features += [*grid.mean.T, *(std - std.mean(axis=0)).T]
    return np.column_stack(features)


def _make_knots(values: Array, count: int) -> Array:
    """Quantiles of `values`, (rows, c), which are denser in the tails, between two bounds."""
    low, high = values.min(axis=0), values.max(axis=0)
    margin = RANGE_MARGIN * (high - low) + MIN_INPUT_VARIANCE
    knots = np.quantile(values, (1 - np.cos(np.linspace(0, np.pi, count))) / 2, axis=0)
    knots[0], knots[-1] = low - margin, high + margin
    uniform = np.linspace(knots[0], knots[-1], count)
    return (knots + RANGE_MARGIN**2 * (uniform - knots)).T  # separates equal quantiles


def make_layout(
    states: Array,
    starts: Array,
    grid: Grid | None,
    config: FieldNetworkConfig,
    radius_factor: float = 1.0,
) -> tuple[Layout, Array]:
    """Return the layout, and the output weights of the best linear model, shape (d, c).

    `states` has shape (T, r), and the rows `starts` have a successor. Without a `grid`, the
    layout is global. `radius_factor` widens the stencil.
    """
    mode_count, variances = states.shape[1], states.var(axis=0)
    if grid:
        encoder, mean = grid.modes.reshape(mode_count, -1), grid.mean
        stencil = _make_stencil(grid, variances, radius_factor, config)
        site_features = np.pad(
            _make_site_features(grid, variances), ((0, 0), (0, config.embedding_size))
        )
    else:
        encoder, mean = np.eye(mode_count), np.zeros((1, mode_count))
        stencil, site_features = np.arange(mode_count)[None], np.ones((1, 1))
    site_count, component_count = mean.shape
    starts = starts[:: max(1, len(starts) * site_count // SAMPLE_ROW_COUNT)]
    values, next_values = (
        (states[rows] @ encoder + mean.ravel()).reshape(-1, component_count)
        for rows in (starts, starts + 1)
    )
    knots = _make_knots(values, config.knot_count if grid else 2)
    empty = np.empty((0, 0))
    layout = convert_layout(Layout(encoder, mean.ravel(), knots, stencil, *[empty] * 4))
    patches = gather_stencils(layout, values.astype(np.float32)).astype(float)

    # The spatial means bypass the truncation: one that the dynamics conserve has no variance.
    mean_count = component_count if grid else 0
    width, center = patches.shape[1] - mean_count, patches.mean(axis=0)
    covariance = np.cov(patches[:, :width].T)
    rank = int(np.sum(np.linalg.eigvalsh(covariance) > MIN_INPUT_VARIANCE))
    rank = min(rank, config.max_local_input_count) if grid else rank
    floor = config.input_variance_floor * (1 if grid else GLOBAL_FLOOR_FACTOR * variances.mean())
    whitening = np.zeros((patches.shape[1], rank + mean_count + site_features.shape[1]))
    whitening[:width, :rank] = compute_whitening(covariance, floor)[:, -rank:]
    whitening[width:, rank : rank + mean_count] = np.diag(
        (patches[:, width:].var(axis=0) + 1) ** -0.5
    )
    site_inputs = np.pad(site_features, ((0, 0), (rank + mean_count, 0))) - center @ whitening

    inputs = patches @ whitening + np.tile(site_inputs, (len(starts), 1))
    gram = inputs.T @ inputs + MIN_INPUT_VARIANCE * len(inputs) * np.eye(inputs.shape[1])
    linear_weights = np.linalg.solve(gram, inputs.T @ next_values)
    errors = next_values - inputs @ linear_weights
    error_floor = OUTPUT_VARIANCE_FLOOR * errors.var() + MIN_INPUT_VARIANCE
    output_whitening = compute_whitening(np.cov(errors.T), error_floor)
    is_output = np.arange(component_count) < component_count - (grid.potential_count if grid else 0)
    layout = layout._replace(
        input_whitening=whitening,
        site_inputs=site_inputs,
        output_coloring=np.linalg.inv(output_whitening),
        decoder=np.linalg.pinv(encoder * np.tile(is_output, site_count)),
    )
    return convert_layout(layout), linear_weights @ output_whitening


def convert_layout(layout: Layout) -> Layout:
    """Give the arrays the types that the kernels are compiled for."""
    arrays = Layout._make(np.ascontiguousarray(array, np.float32) for array in layout)
    return arrays._replace(stencil=np.ascontiguousarray(layout.stencil, np.uint32))
