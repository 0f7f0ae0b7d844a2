"""The charts and the text of a report."""

import numpy as np
import pytest

from echolyap import infer
from echolyap._runtime.rng import make_rng
from echolyap.plotting.charts import Chart, Curve, Panel, make_line_style
from echolyap.plotting.methods import describe_methods, select_references
from echolyap.plotting.report import encode_report, iterate_charts


@pytest.fixture(scope="module")
def chaotic_result(record):
    return infer(5 + 1000 * record("henon", 1, 1500, noise=0.01)[:, 0], dt=0.5)


def get_chart_names(result):
    return [chart.name for chart in iterate_charts(result)]


def test_figure_and_table_hold_the_same_points():
    curve = Curve(r"$\lambda_1$", [0.0, 1.0], [2.0, 3.0], make_line_style())
    chart = Chart("example", "Caption", [Panel("Title", "t", "cost in $ or $", [curve])])
    table, (axes,) = chart.to_frame(), chart.draw_figure().axes
    assert np.array_equal(axes.lines[0].get_xydata(), table[["x", "y"]])
    assert set(table["curve"]) == {"lambda1"}
    assert not axes.yaxis.label.get_parse_math()


def test_rejected_series_gets_only_the_overview():
    result = infer(make_rng(0).standard_normal(100))
    assert (result.statistics, result.diagnostics) == (None, None)
    assert get_chart_names(result) == ["overview"]
    assert describe_methods(result) == ""


@pytest.mark.slow
def test_diagnostics_are_computed_only_on_demand():
    result = infer(make_rng(0).standard_normal(1000))
    assert "recurrence_times" not in vars(result.diagnostics)
    assert get_chart_names(result) == ["overview", "surrogates_recurrence"]
    assert "recurrence_times" in vars(result.diagnostics)
    assert "correlation_sum" not in vars(result.diagnostics)


@pytest.mark.slow
def test_chaotic_report_links_every_chart(chaotic_result):
    names = get_chart_names(chaotic_result)
    assert names == [
        "overview",
        "attractor",
        "return_map",
        "divergence",
        "surrogates_recurrence",
        "correlation_sum",
        "convergence",
    ]
    contents = encode_report(chaotic_result, "<title>")
    page = contents["report.html"].decode()
    assert "<h1>&lt;title&gt;</h1>" in page
    assert "Is the time series nonlinear?" in page
    for path in (f"figures/{name}.{suffix}" for name in names for suffix in ("pdf", "csv")):
        assert contents[path]
        assert f'href="{path}"' in page


@pytest.mark.slow
def test_waveforms_are_in_data_units(chaotic_result):
    samples, diagnostics = chaotic_result.samples[:, 0], chaotic_result.diagnostics
    assert np.std(diagnostics.denoised_waveform - samples) < 0.02 * samples.std()
    assert diagnostics.closed_loop_waveform.std() == pytest.approx(samples.std(), rel=0.1)


@pytest.mark.slow
def test_methods_paragraph_cites_what_was_used(chaotic_result):
    paragraph = describe_methods(chaotic_result)
    assert "1,500 samples" in paragraph
    assert "19 surrogates" in paragraph
    assert len(select_references(paragraph)) == 8
