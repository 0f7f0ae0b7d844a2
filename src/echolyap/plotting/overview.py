"""The first chart of a report."""

from echolyap.inference.result import Inference
from echolyap.plotting.attractor import make_attractor_chart, make_return_map_chart
from echolyap.plotting.charts import Chart
from echolyap.plotting.exponents import make_spectrum_panel
from echolyap.plotting.fields import make_field_overview_chart
from echolyap.plotting.time_series import make_power_spectrum_panel, make_time_series_panel


def make_overview_chart(result: Inference) -> Chart:
    if result.reduction:
        return make_field_overview_chart(result, result.reduction)
    recording, diagnostics = result.recording, result.diagnostics
    panels = [make_time_series_panel(recording), make_power_spectrum_panel(result)]
    if not diagnostics or result.verdict == "stochastic":
        caption = "The first sensor, and the power spectrum with its tones marked."
        return Chart("overview", caption, panels)
    panels.append(make_attractor_chart(recording, diagnostics).panels[0])
    if result.exponents.any():
        panels.append(make_spectrum_panel(result))
        subject = "the Lyapunov spectrum"
    else:
        panels.append(make_return_map_chart(recording, diagnostics).panels[0])
        subject = "the return map"
    caption = (
        "The first sensor, the power spectrum with its tones marked, the attractor in delay "
        f"coordinates, and {subject}."
    )
    return Chart("overview", caption, panels)
