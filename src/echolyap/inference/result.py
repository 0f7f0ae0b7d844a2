"""The result of `infer`."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from echolyap import __version__
from echolyap._runtime.arrays import Array
from echolyap._runtime.files import PathLike
from echolyap._runtime.formatting import format_bullets, format_exponents, format_list
from echolyap.inference.classifier import TestOutcome, Verdict
from echolyap.inference.diagnostics import Diagnostics
from echolyap.inference.estimators import SpectrumEstimate
from echolyap.inference.fields.statistics import FieldStatistics
from echolyap.inference.options import InferenceOptions
from echolyap.inference.reduction import Reduction
from echolyap.inference.statistics import TestStatistics
from echolyap.io.recording import Recording
from echolyap.networks.fields.network import FieldNetwork
from echolyap.networks.network import Network
from echolyap.outputs.manifest import REPORT_OUTPUTS
from echolyap.signal.power_spectrum import PowerSpectrum, Tone
from echolyap.signal.tone_notes import describe_tones

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_TONE_COUNT = 8


@dataclass(frozen=True, repr=False, eq=False)
class Inference:
    """A verdict on a time series, and the Lyapunov exponents that the data support.

    If preprocessing rejects the series, the verdict is ``"undetermined"``, `tests`, `networks`
    and `samples` are empty, and `statistics` and `diagnostics` are None. A model of the full state
    has no `diagnostics`.
    """

    #: ``"chaotic"``, ``"regular"``, ``"stochastic"`` or ``"undetermined"``.
    verdict: Verdict
    #: The part of `reasons` that explains the verdict.
    findings: tuple[str, ...]
    #: The recording as analyzed, after preprocessing.
    recording: Recording
    #: The arguments of `infer`.
    options: InferenceOptions
    #: Power spectrum of the sensors.
    power_spectrum: PowerSpectrum
    #: The exponents and the dimension, with their intervals.
    estimate: SpectrumEstimate = field(default_factory=SpectrumEstimate)
    #: The outcome of every test.
    tests: tuple[TestOutcome, ...] = ()
    #: The trained networks, in the data's units. Those that reproduce the attractor come first.
    networks: tuple[Network | FieldNetwork, ...] = ()
    #: The data averaged to the networks' step, shape (step, channel). Of a field, only the end.
    samples: Array = field(default_factory=lambda: np.empty((0, 1)))
    #: The numbers from which the verdict is derived; `FieldStatistics` for a full-state model.
    statistics: TestStatistics | FieldStatistics | None = None
    #: The data behind the report's figures, computed on demand.
    diagnostics: Diagnostics | None = None
    #: Noise levels by sensor, or by variable of a field, relative to its standard deviation.
    #: ``"sensor"`` is the measurement noise. ``"dynamical"`` is the process noise of one network
    #: step, which includes the model error.
    noise: dict[str, list[float]] | None = None
    #: Number of samples in one step of the networks.
    samples_per_step: int | None = None
    #: The POD modes and their coefficients, for more than 8 sensors.
    reduction: Reduction | None = None

    @property
    def exponents(self) -> Array:
        """Lyapunov exponents, in natural logarithms per unit of time, descending, shape (n,)."""
        return self.estimate.exponents

    @property
    def intervals(self) -> Array:
        """The 95% confidence intervals of `exponents`, shape (n, 2)."""
        return self.estimate.intervals

    @property
    def upper_bound(self) -> float | None:
        """For a regular series, the largest λ1 that could go undetected in it."""
        return self.estimate.upper_bound

    @property
    def kaplan_yorke(self) -> float | None:
        """For a chaotic series, the Kaplan-Yorke dimension. It also uses unlisted exponents."""
        return self.estimate.dimension

    @property
    def kaplan_yorke_interval(self) -> tuple[float, float] | None:
        """Lower and upper bound on `kaplan_yorke`."""
        return self.estimate.dimension_interval

    @property
    def mode_count(self) -> int | None:
        """The number of POD modes that were kept. Up to 8 sensors are not reduced."""
        return self.reduction.mode_count if self.reduction else None

    @property
    def variance_share(self) -> float | None:
        """The fraction of the variance that those modes hold."""
        return self.reduction.variance_share if self.reduction else None

    @property
    def tones(self) -> list[Tone]:
        """The strongest spectral lines, each with its ``frequency`` and ``share`` of the power."""
        return self.power_spectrum.find_tones(self.options.config.signal.tones)[:MAX_TONE_COUNT]

    @property
    def frequency(self) -> float:
        """Frequency of the highest peak of the power spectrum, in cycles per unit of time."""
        return self.power_spectrum.peak_frequency

    @property
    def amplitude(self) -> float:
        """Standard deviation of the first sensor, or its RMS over the points of a field."""
        if self.recording.layout and self.reduction:
            return self.reduction.amplitude
        values = self.recording.data[:, 0]
        scale = np.nanmax(np.abs(values))  # keeps the squares within the floating-point range
        return float(scale * np.nanstd(values / scale))

    @property
    def dt(self) -> float:
        """Sampling interval; 1 if none is known."""
        return self.recording.dt

    @property
    def reasons(self) -> list[str]:
        """Sentences that explain the verdict, followed by notes on the data and their handling."""
        time_unit = self.recording.time_unit
        modes = [self.reduction.describe_modes()] if self.reduction else []
        tones = describe_tones(self.tones, time_unit)
        reasons = [*self.findings, *modes, *tones, *self.recording.notes]
        if time_unit == "sample":
            reasons.append("No time step is known, so rates are per sample.")
        return reasons

    @property
    def settings(self) -> dict[str, Any]:
        """The version, every option, the networks' step and sizes, and the configuration."""
        config = self.options.config
        return {
            "version": __version__,
            **{name: value for name, value in vars(self.options).items() if name != "config"},
            "samples_per_step": self.samples_per_step,
            "state_variables": [
                network.window_size if isinstance(network, Network) else network.channels
                for network in self.networks
            ],
            "calibration": asdict(config.calibration),
            "config": config.to_dict(),
        }

    @property
    def summary_lines(self) -> list[str]:
        """The dimension, the bound on λ1 and the noise levels, as text."""
        lines = []
        if self.kaplan_yorke_interval:
            low, high = self.kaplan_yorke_interval
            lines.append(f"Kaplan-Yorke dimension: {self.kaplan_yorke:.2f} [{low:.2f}, {high:.2f}]")
        if self.upper_bound is not None:
            lines.append(
                f"Upper bound on λ1: {self.upper_bound:.2g} per {self.recording.time_unit}"
            )
        if noise := self.noise:
            lines.append(
                f"Measurement noise: {np.median(noise['sensor']):.1%}; "
                f"process noise: {np.median(noise['dynamical']):.1%} per step"
            )
        return lines

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON values, as ``echolyap infer --json`` prints it."""
        return {
            "verdict": self.verdict,
            "reasons": self.reasons,
            "exponents": self.exponents.tolist(),
            "intervals": self.intervals.tolist(),
            "kaplan_yorke": self.kaplan_yorke,
            "kaplan_yorke_interval": list(self.kaplan_yorke_interval or ()) or None,
            "upper_bound": self.upper_bound,
            "tests": [test.to_dict() for test in self.tests],
            "noise": self.noise,
            "tones": [tone._asdict() for tone in self.tones],
            "dt": self.dt,
            "time_unit": self.recording.time_unit,
            "channels": self.recording.variable_names,
            "samples": self.recording.samples,
            "space_shape": list(self.recording.space_shape),
            "mode_count": self.mode_count,
            "variance_share": self.variance_share,
            "settings": self.settings,
            "input": [
                {"name": source.name, "sha256": source.sha256} for source in self.recording.sources
            ],
        }

    def __repr__(self) -> str:
        lines = [f"Verdict: {self.verdict}", *format_bullets(self.reasons), ""]
        if len(self.exponents):
            lines += format_exponents(self.exponents, self.intervals, self.recording.time_unit)
        if self.summary_lines:
            lines += [*self.summary_lines, ""]
        lines.append(f"{self.recording.describe_size()}, dt = {self.dt:g}")
        return "\n".join(lines)

    def plot(self) -> Figure:
        """Draw the time series, its power spectrum, the attractor and the exponents.

        Returns
        -------
        matplotlib.figure.Figure
            The report's first figure, managed by pyplot.
        """
        from matplotlib import pyplot

        from echolyap.plotting.overview import make_overview_chart

        return make_overview_chart(self).draw_figure(pyplot.figure)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write ``report.html``, with its figures, tables and networks.

        Parameters
        ----------
        folder : path-like
            Output directory. An earlier report in it is replaced.
        overwrite : bool, default False
            Also replace files that echolyap did not write. An input is never replaced.
        """
        from echolyap.plotting.report import encode_report

        sources = self.recording.sources
        contents = encode_report(self, format_list([source.name for source in sources]))
        input_paths = [source.path for source in sources if source.path]
        REPORT_OUTPUTS.write_files(folder, contents, input_paths=input_paths, overwrite=overwrite)

    def _repr_html_(self) -> str:
        from echolyap.plotting.report import render_summary

        return render_summary(self)
