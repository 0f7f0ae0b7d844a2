"""Encode an inference as an HTML page, with its figures, tables and networks."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from echolyap._runtime.files import encode_json, encode_table
from echolyap._runtime.formatting import format_interval, format_list, format_p_value
from echolyap.inference.fields.reasons import FIELD_TEST_DESCRIPTIONS
from echolyap.inference.reasons import TEST_DESCRIPTIONS
from echolyap.inference.result import Inference
from echolyap.inference.statistics import TestStatistics
from echolyap.plotting.attractor import make_attractor_chart, make_return_map_chart
from echolyap.plotting.charts import Chart
from echolyap.plotting.exponents import make_convergence_chart, make_divergence_chart
from echolyap.plotting.fields import make_mode_charts
from echolyap.plotting.methods import describe_methods, select_references
from echolyap.plotting.model_free import make_correlation_chart, make_surrogate_recurrence_chart
from echolyap.plotting.overview import make_overview_chart
from echolyap.plotting.style import encode_figure

MAX_LISTED_CHANNELS = 12


def iterate_charts(result: Inference) -> Iterator[Chart]:
    """Yield the charts that are meaningful for the verdict."""
    yield make_overview_chart(result)
    statistics, diagnostics, series = result.statistics, result.diagnostics, result.recording
    if result.reduction:
        series = result.reduction.series
        yield from make_mode_charts(result, result.reduction)
    if not isinstance(statistics, TestStatistics) or not diagnostics:
        return
    if result.verdict != "stochastic":
        yield make_attractor_chart(series, diagnostics)
        yield make_return_map_chart(series, diagnostics)
    if result.verdict in ("chaotic", "undetermined"):
        yield make_divergence_chart(result, diagnostics)
    yield make_surrogate_recurrence_chart(statistics, diagnostics, result.recording.time_unit)
    if result.verdict == "chaotic":
        yield make_correlation_chart(diagnostics)
    if result.exponents.any() and not statistics.oscillator:
        yield make_convergence_chart(result, diagnostics)


def _encode_data_uri(figure: Figure) -> str:
    image = encode_figure(figure, "png", dpi=150, pil_kwargs={"compress_level": 3})
    return f"data:image/png;base64,{b64encode(image).decode()}"


def _render_template(name: str, result: Inference, **variables: Any) -> str:
    environment = Environment(loader=PackageLoader("echolyap", "plotting"), autoescape=True)
    rows = list(map(format_interval, result.exponents, result.intervals, strict=True))
    return environment.get_template(name).render(result=result, exponent_rows=rows, **variables)


def render_summary(result: Inference) -> str:
    """The head of the report as HTML, for a notebook."""
    chart = make_overview_chart(result)
    figures = [(chart, _encode_data_uri(chart.draw_figure()))]
    return _render_template("summary.html", result, figures=figures)


def _tabulate_exponents(result: Inference) -> pd.DataFrame:
    low, high = result.intervals.T
    numbers = range(1, len(result.exponents) + 1)
    return pd.DataFrame({"index": numbers, "exponent": result.exponents, "low": low, "high": high})


def _tabulate_convergence(result: Inference) -> pd.DataFrame:
    source = result.diagnostics or result.reduction
    runs = source.lyapunov_runs if source else []
    rows = [
        (network_number, time, exponent_number, mean)
        for network_number, run in enumerate(runs, 1)
        for time, means in zip(*run.running_means, strict=True)
        for exponent_number, mean in enumerate(means[: len(result.exponents)], 1)
    ]
    return pd.DataFrame(rows, columns=["network", "time", "index", "running_mean"])


def encode_report(result: Inference, title: str) -> dict[str, bytes]:
    """The content of each file of the report, by relative path."""
    dimension = None
    if result.diagnostics and result.verdict == "chaotic":
        dimension = result.diagnostics.correlation_sum.dimension
    contents = {
        "exponents.csv": encode_table(_tabulate_exponents(result)),
        "convergence.csv": encode_table(_tabulate_convergence(result)),
        "result.json": encode_json(result.to_dict() | {"correlation_dimension": dimension}),
    }
    for number, network in enumerate(result.networks, 1):
        contents[f"network{number}.npz"] = network.to_bytes()
    figures = []
    for chart in iterate_charts(result):
        figure = chart.draw_figure()
        figures.append((chart, _encode_data_uri(figure)))
        contents[f"figures/{chart.name}.pdf"] = encode_figure(figure, "pdf")
        contents[f"figures/{chart.name}.csv"] = encode_table(chart.to_frame())
    methods = describe_methods(result)
    contents["report.html"] = _render_template(
        "report.html",
        result,
        title=title,
        channel_list=format_list(result.recording.variable_names, MAX_LISTED_CHANNELS),
        figures=figures,
        test_descriptions=TEST_DESCRIPTIONS
        | (FIELD_TEST_DESCRIPTIONS if not result.diagnostics else {}),
        methods=methods,
        references=select_references(methods),
        format_p_value=format_p_value,
    ).encode()
    return contents
