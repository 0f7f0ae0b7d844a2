"""The schema of config.yaml."""

import os
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    model_validator,
)

from echolyap.inference import resolve_campaign
from echolyap.systems import resolve_system

from .fields.cases import check_case_pattern
from .recordings import read_source
from .sensors import SENSORS
from .signals import SIGNALS

DEFAULT_RECORDING_EXPONENT_COUNT = 14  # as in the paper
MIN_RECORDING_SAMPLE_COUNT = 200  # as for `train_esn`
WINDOWS_PER_LYAPUNOV_TIME = 4


def _check_interval(bounds: list[float]) -> list[float]:
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        raise ValueError(f"expected [lower, upper] with lower < upper, got {bounds}")
    return bounds


def _make_choice_validator(choices: Collection[str]) -> AfterValidator:
    def check_choice(name: str) -> str:
        if name not in choices:
            raise ValueError(f"{name!r} is not one of {', '.join(choices)}")
        return name

    return AfterValidator(check_choice)


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, strict=True)]
CountAboveOne = Annotated[int, Field(ge=2, strict=True)]
Interval = Annotated[list[Positive], AfterValidator(_check_interval)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]*$")]
Label = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ReadOptions(Section):
    """The options with which `infer` reads a file."""

    dt: Positive | None = None
    columns: list[str | int] | None = None
    time: str | int | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    start: FiniteFloat | None = None
    stop: FiniteFloat | None = None
    notch: Positive | list[Positive] | None = None


class Source(Section):
    lyapunov_time: Positive
    exponents: Count | None = None
    window: Positive | None = None

    def fill_window(self, dt: float) -> None:
        self.window = self.window or max(dt, self.lyapunov_time / WINDOWS_PER_LYAPUNOV_TIME)


class RecordedSource(Source, ReadOptions):
    path: str
    _duration: float = PrivateAttr()

    @model_validator(mode="after")
    def _read_recording(self) -> Self:
        recording = read_source(self.model_dump(include={"path", *ReadOptions.model_fields}))
        sample_count, channel_count = recording.data.shape
        self.exponents = self.exponents or min(channel_count, DEFAULT_RECORDING_EXPONENT_COUNT)
        if self.exponents > channel_count:
            raise ValueError(
                f"exponents={self.exponents} exceeds the {channel_count} channel(s) of {self.path}"
            )
        if self.lyapunov_time < recording.dt:
            raise ValueError(
                f"lyapunov_time={self.lyapunov_time:g} is below the sampling interval of "
                f"{self.path}, {recording.dt:g} ({recording.time_unit})"
            )
        if sample_count < MIN_RECORDING_SAMPLE_COUNT:
            raise ValueError(
                f"{self.path} is too short: its longest segment without gaps has {sample_count} "
                f"samples; at least {MIN_RECORDING_SAMPLE_COUNT} are required"
            )
        self.fill_window(recording.dt)
        self._duration = sample_count * recording.dt
        return self

    def check_length(self, name: str, min_length: float) -> None:
        if (length := self._duration / self.lyapunov_time) < min_length:
            raise ValueError(
                f"sources.{name}: {self.path} is too short: its longest segment without gaps lasts "
                f"{self._duration:g}, or {length:.3g} times lyapunov_time={self.lyapunov_time:g}; "
                f"at least {min_length:g} Lyapunov times are required"
            )


class SimulatedSource(Source):
    system: str
    parameters: dict[str, int | float] = {}
    step: Positive | None = None
    dt: Positive
    transient: Positive | None = None
    check: Name | None = None
    steps: list[Positive] = []

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        system = resolve_system(self.system).set(**self.parameters)
        self.exponents = system.resolve_exponent_count(self.exponents)
        self.fill_window(self.dt)
        self.transient = self.transient or 50 * self.lyapunov_time
        return self


def _parse_source(entry: Any) -> Source:
    """Select the schema by key. A union would report the errors of both."""
    if not isinstance(entry, dict) or ("path" in entry) == ("system" in entry):
        raise ValueError("expected exactly one of the keys `system` and `path`")
    return (RecordedSource if "path" in entry else SimulatedSource).model_validate(entry)


class HyperparameterSearch(Section):
    horizon: Positive
    folds: Count
    input_scaling: Interval
    spectral_radius: Interval
    tikhonov: Annotated[list[Positive], Field(min_length=1)]
    grid: CountAboveOne
    linear_spectral_radius: bool
    bayesian_steps: Annotated[int, Field(ge=0)]


class EchoState(Section):
    neurons: CountAboveOne
    connectivity: Count
    exact_connectivity: bool
    washout: Positive
    search: HyperparameterSearch

    @model_validator(mode="after")
    def _check_connectivity(self) -> Self:
        if self.connectivity > self.neurons:
            raise ValueError(f"connectivity={self.connectivity} exceeds neurons={self.neurons}")
        return self


class Ensemble(Section):
    source: Name
    members: CountAboveOne
    noise: Fraction
    train: Positive
    test: Positive
    target_parts: Count


class Converged(Ensemble):
    steps_test: Positive
    angles_test: Positive


class NetworkOverrides(Section):
    """Overrides of the defaults of `echolyap.networks.NetworkConfig`."""

    neurons: Annotated[int, Field(ge=10, le=4000)] | None = None
    rounds: Annotated[int, Field(ge=1, le=10)] | None = None
    pool: Annotated[int, Field(ge=0)] | None = None
    steps: Annotated[int, Field(ge=0)] | None = None
    soap: bool | None = None
    denoise: bool | None = None


class PaperVariant(Section):
    """Choices that the paper leaves open. None stands for the value elsewhere in the settings."""

    dt: Positive | None = None
    input_scaling: Interval | None = None
    folds: Count | None = None
    linear_spectral_radius: bool | None = None
    exact_connectivity: bool | None = None
    members: Count | None = None
    pool: Count | None = None
    noisy_targets: bool = True
    shared_tuning: bool = True


class Sensitivity(Section):
    members: Count
    pool: Count
    test: Positive
    readings: Annotated[dict[Label, PaperVariant], Field(min_length=1)]


class Ablation(Section):
    networks: list[Name]
    seeds: Count


class OtherSystems(Section):
    sources: list[Name]
    noise: Fraction
    train: Positive
    test: Positive


class Noise(Section):
    members: CountAboveOne
    test: Positive
    levels: Annotated[list[Annotated[float, Field(gt=0, le=1)]], Field(min_length=1)]
    lengths: Annotated[list[Positive], Field(min_length=1)]
    others: OtherSystems


class Acquisition(Section):
    dt: Positive
    samples: Count
    sensor: Annotated[str, _make_choice_validator(SENSORS)] = "variable"
    at: Annotated[list[float], Field(min_length=1)] = [0]


class SensorCase(Acquisition):
    source: Name
    unseen: list[Count] = []


class Sensors(Section):
    chaotic: list[Name]
    records: Count
    noise: Fraction
    cases: dict[Name, SensorCase]
    signals: list[Annotated[str, _make_choice_validator(SIGNALS)]]
    signal_records: Count
    signal_samples: Count
    nolds_samples: Count


class Scoreboard(Section):
    subjects: Annotated[list[str], Field(min_length=1)]
    jobs: Count


class Fields(Section):
    cases: Annotated[list[Annotated[str, AfterValidator(check_case_pattern)]], Field(min_length=1)]
    snapshots: CountAboveOne
    records: Count
    held_out_records: Count
    reference_scale: Positive


class Sweep(Section):
    source: Name
    parameter: str
    values: Annotated[list[FiniteFloat], Field(min_length=1)]
    tolerance: Annotated[float, Field(ge=1e-5, le=0.5)]
    noise: Annotated[float, Field(ge=0)]
    record: Acquisition


class Recording(ReadOptions):
    """A file, a directory or a pattern, its control parameter, and the options of `infer`."""

    path: str
    at: FiniteFloat | None = None
    by: str | None = None
    inputs: list[str | int] | None = None

    @model_validator(mode="after")
    def _check_files_exist(self) -> Self:
        for run in resolve_campaign(self.path, self.by)[1]:
            if not os.path.isfile(run.source):
                raise ValueError(f"there is no file {self.path}")
        return self

    @model_validator(mode="before")
    @classmethod
    def _expand_path_shorthand(cls, entry: Any) -> Any:
        return {"path": entry} if isinstance(entry, str) else entry


class Settings(Section):
    seed: Annotated[int, Field(ge=0)]
    studies: list[
        Literal[
            "paper",
            "converged",
            "sensitivity",
            "ablation",
            "noise",
            "sensors",
            "calibrate",
            "scoreboard",
            "fields",
            "sweep",
            "recordings",
        ]
    ]
    sources: dict[Name, Annotated[SerializeAsAny[Source], BeforeValidator(_parse_source)]]
    echo_state: EchoState
    attempts: Count
    networks: dict[Name, NetworkOverrides]
    paper: Ensemble
    converged: Converged
    sensitivity: Sensitivity
    ablation: Ablation
    noise: Noise
    sensors: Sensors
    scoreboard: Scoreboard
    fields: Fields
    sweep: Sweep
    recordings: list[Recording]

    @property
    def simulated_sources(self) -> dict[str, SimulatedSource]:
        sources = self.sources.items()
        return {name: source for name, source in sources if isinstance(source, SimulatedSource)}

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        simulated = self.simulated_sources
        check_sources = [source.check for source in simulated.values() if source.check]
        for key, names, choices in (
            ("paper.source", [self.paper.source], self.sources),
            ("converged.source", [self.converged.source], self.sources),
            ("sources.check", check_sources, simulated),
            ("sensors.chaotic", self.sensors.chaotic, self.sensors.cases),
            ("sensors.cases", [case.source for case in self.sensors.cases.values()], simulated),
            ("sweep.source", [self.sweep.source], simulated),
            ("noise.others.sources", self.noise.others.sources, simulated),
            ("ablation.networks", self.ablation.networks, ["echo_state", *self.networks]),
        ):
            if unknown := [name for name in names if name not in choices]:
                raise ValueError(f"{key}: {unknown[0]!r} is not one of {', '.join(choices)}")
        # `set` raises if the system has no such parameter.
        resolve_system(simulated[self.sweep.source].system).set(**{self.sweep.parameter: 0})
        return self

    @model_validator(mode="after")
    def _check_sensors(self) -> Self:
        acquisitions = {"sweep.record": (self.sweep.source, self.sweep.record)}
        for name, case in self.sensors.cases.items():
            acquisitions[f"sensors.cases.{name}"] = case.source, case
        for key, (source_name, acquisition) in acquisitions.items():
            source = self.simulated_sources[source_name]
            state = resolve_system(source.system).set(**source.parameters).make_initial_state()
            try:
                SENSORS[acquisition.sensor](state[None], acquisition.at)
            except IndexError, ValueError:
                raise ValueError(
                    f"{key}: {source_name} has no {acquisition.sensor} at {acquisition.at}"
                ) from None
        return self

    @model_validator(mode="after")
    def _check_training_lengths(self) -> Self:
        min_length = 2 * (self.echo_state.washout + self.echo_state.search.horizon)
        shortest = min(self.paper.train, self.converged.train, *self.noise.lengths)
        if shortest < min_length:
            raise ValueError(
                f"`train` and `noise.lengths` must be at least {min_length:g}, got {shortest:g}"
            )
        for name, source in self.sources.items():
            if isinstance(source, RecordedSource):
                source.check_length(name, min_length)
        return self


def validate_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return the settings as plain dictionaries, which Snakemake can compare between runs."""
    try:
        return Settings.model_validate(config).model_dump()
    except ValidationError as error:
        lines = ["Invalid configuration:"]
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"])) or "config"
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                message = "unknown key"
            lines.append(f"  {key}: {message}")
        raise SystemExit("\n".join(lines)) from None
