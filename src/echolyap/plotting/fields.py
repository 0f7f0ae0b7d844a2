"""Charts of a recording that was reduced to POD modes."""

import numpy as np

from echolyap._runtime.arrays import Array
from echolyap._runtime.formatting import format_share
from echolyap.inference.reduction import Reduction
from echolyap.inference.result import Inference
from echolyap.io.field_tables import ARRAY_NAME
from echolyap.plotting.charts import (
    Chart,
    Curve,
    Image,
    Panel,
    make_line_style,
    make_marker_style,
)
from echolyap.plotting.exponents import EXPONENT_COLORS, make_finite_time_panel, make_spectrum_panel
from echolyap.plotting.style import GRAY, format_axis_label, format_time_label, select_integer_ticks
from echolyap.plotting.time_series import make_power_spectrum_panel, make_time_series_panel

AXIS_NAMES = "ijk"
SOURCE_TITLES = "Data", "Closed-loop model"
COLOR_QUANTILES = 0.002, 0.998
MAX_ASYMMETRY = 3  # of the two color limits, up to which the colors diverge from zero
MODE_IMAGE_COUNT = 4
MIN_VARIANCE_RATIO = 50  # of the axis; a shorter logarithmic axis labels its minor ticks
MAX_LARGE_MARKER_COUNT = 60


def _is_planar(reduction: Reduction) -> bool:
    return len(reduction.excerpt.axes) > 1


def _has_common_unit(reduction: Reduction) -> bool:
    return not np.ptp(reduction.basis.scale[reduction.excerpt.plane_columns])


def _format_space_labels(reduction: Reduction) -> list[str]:
    if _is_planar(reduction):
        return [f"Grid index {AXIS_NAMES[axis]}" for axis in reduction.excerpt.axes]
    return ["Grid index" if _has_common_unit(reduction) else "Channel index"]


def _make_images(values: Array, x: Array, y: Array, label: str) -> list[Image]:
    """Give each of `values` the color scale of the first."""
    finite = values[0][np.isfinite(values[0])]
    low, high = np.quantile(finite, COLOR_QUANTILES) if finite.size else (-1.0, 1.0)
    extent = max(-low, high)
    if extent < MAX_ASYMMETRY * min(-low, high):
        return [Image(x, y, image, label, (-extent, extent), "RdBu_r") for image in values]
    return [Image(x, y, image, label, (low, high), "viridis") for image in values]


def _make_comparison_panels(result: Inference, reduction: Reduction) -> list[Panel]:
    """Return the space-time plots of the data and of the model, and any snapshots."""
    recording, basis, excerpt = result.recording, reduction.basis, reduction.excerpt
    lines, label = excerpt.lines, "Value"
    if recording.layout and (name := recording.variable_names[0]) != ARRAY_NAME:
        label = format_axis_label(name, recording.channel_units.get(name, ""))
    if not _has_common_unit(reduction):
        columns = excerpt.plane_columns[:, excerpt.line_index]
        lines = lines - basis.mean[columns]
        stds = np.ma.masked_invalid(lines[0] / basis.scale[columns]).std(axis=0).filled(0)
        lines, label = lines / basis.scale[columns] / np.where(stds > 0, stds, 1), "Deviation / σ"
    time_label = format_time_label("Time", recording.time_unit)
    space_labels = _format_space_labels(reduction)
    suffix = ""
    if _is_planar(reduction):
        suffix = f", {space_labels[1][-1]} = {excerpt.indices[1][excerpt.line_index]}"
    images = _make_images(lines, recording.get_time(excerpt.rows), excerpt.indices[0], label)
    panels = [
        Panel(title + suffix, time_label, space_labels[0], [], image=image)
        for title, image in zip(SOURCE_TITLES, images, strict=False)
    ]
    if _is_planar(reduction):
        suffix = f", t = {recording.get_time(excerpt.snapshot_row):.5g}"
        images = _make_images(excerpt.planes, excerpt.indices[0], excerpt.indices[1], label)
        panels += [
            Panel(title + suffix, space_labels[0], space_labels[1], [], image=image)
            for title, image in zip(SOURCE_TITLES, images, strict=False)
        ]
    return panels


def _make_variance_panel(reduction: Reduction) -> Panel:
    basis, count = reduction.basis, reduction.mode_count
    shares, numbers = basis.variances / basis.total_variance, 1 + np.arange(len(basis.variances))
    size = 4 if len(shares) <= MAX_LARGE_MARKER_COUNT else 2
    label = "Kept" if count < len(shares) else "_Kept"
    curves = [Curve(label, numbers[:count], shares[:count], make_marker_style("black", size))]
    if count < len(shares):
        style = make_marker_style("0.7", size)
        curves.append(Curve("Omitted", numbers[count:], shares[count:], style))
    limits = 0.5 - len(shares) / 50, len(shares) * 1.02 + 0.5
    if basis.noise_variance:
        floor = [basis.noise_variance / basis.total_variance] * 2
        curves.append(Curve("Noise floor", limits, floor, make_line_style(GRAY, dashes="--")))
    properties = {"yscale": "log", "xlim": limits, "xticks": select_integer_ticks(len(shares))}
    if shares[0] < MIN_VARIANCE_RATIO * shares[-1] and not basis.noise_variance:
        properties["ylim"] = shares[0] / MIN_VARIANCE_RATIO / 1.5, 1.5 * shares[0]
    title = f"Kept: {count} POD mode{'s' * (count > 1)}, {format_share(reduction.variance_share)}"
    return Panel(title, "Mode", "Share of the variance", curves, properties)


def _make_profile_panel(reduction: Reduction) -> Panel:
    excerpt = reduction.excerpt
    profiles = reduction.basis.modes[excerpt.plane_columns[:, 0]].T
    curves = [
        Curve(f"Mode {number}", excerpt.indices[0], profile, make_line_style(color, 1))
        for number, (profile, color) in enumerate(zip(profiles, EXPONENT_COLORS, strict=False), 1)
    ]
    extent = np.abs(profiles[: len(curves)]).max() or 1
    properties = {"ylim": (-1.1 * extent, 2 * extent)}  # the legend lies above the curves
    return Panel(
        "Leading modes", _format_space_labels(reduction)[0], "Amplitude", curves, properties
    )


def make_field_overview_chart(result: Inference, reduction: Reduction) -> Chart:
    panels = _make_comparison_panels(result, reduction)
    has_floor = reduction.basis.noise_variance > 0
    has_model = len(reduction.excerpt.lines) > 1
    subjects = [
        "The data" + " beside a closed-loop run of the model from the same state" * has_model
    ]
    if _is_planar(reduction):
        subjects[0] += ", along a line through the field and in a snapshot"
    elif not has_model:
        panels.append(make_time_series_panel(reduction.series))
        subjects.append("the first mode's coefficient")
    if not _is_planar(reduction):
        panels.append(_make_profile_panel(reduction))
        subjects.append("the leading POD modes")
    panels.append(_make_variance_panel(reduction))
    subjects.append("the modes' variances" + " above the dashed noise floor" * has_floor)
    if result.exponents.any():
        panels.append(make_spectrum_panel(result))
        subjects.append("the Lyapunov spectrum")
    if len(panels) % 2:
        panels.append(make_power_spectrum_panel(result))
        subjects.append("the power spectrum of the leading modes")
    caption = f"{'; '.join(subjects)}."
    if (layout := result.recording.layout) and layout.grid_columns.size < len(reduction.basis.mean):
        caption += " Only the first component is shown."
    return Chart("overview", caption, panels)


def make_mode_charts(result: Inference, reduction: Reduction) -> list[Chart]:
    """Return the charts that follow the overview."""
    panels = [make_time_series_panel(reduction.series), make_power_spectrum_panel(result)]
    caption = "The first mode's coefficient, and the power spectrum of the leading modes."
    charts = [Chart("time_series", caption, panels)]
    rates = reduction.lyapunov_runs[0].finite_time if reduction.lyapunov_runs else None
    if rates is not None and rates.size and result.exponents.any():
        caption = "The first network's finite-time exponents, along the filtered states."
        charts.append(Chart("finite_time", caption, [make_finite_time_panel(result, rates)]))
    if not _is_planar(reduction):
        return charts
    basis, excerpt, panels = reduction.basis, reduction.excerpt, []
    xlabel, ylabel = _format_space_labels(reduction)
    is_unmasked = basis.point_mask[excerpt.plane_columns]
    for index, variance in enumerate(basis.variances[:MODE_IMAGE_COUNT]):
        mode = basis.modes[excerpt.plane_columns, index]
        extent = np.abs(mode).max() or 1
        values = np.where(is_unmasked, mode / extent, np.nan)
        image = Image(
            excerpt.indices[0], excerpt.indices[1], values, "Amplitude", (-1, 1), "RdBu_r"
        )
        title = f"Mode {index + 1}: {100 * variance / basis.total_variance:.3g}% of the variance"
        panels.append(Panel(title, xlabel, ylabel, [], image=image))
    caption = "The leading POD modes in the plane of the snapshot, each divided by its maximum."
    return [Chart("modes", caption, panels), *charts]
