"""Parse and compare the sampling intervals that headers, variables and attributes declare."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from echolyap.errors import InputError
from echolyap.io.column_names import TIME_UNITS, parse_time_unit

RELATIVE_TOLERANCE = 0.01  # within which two intervals are equal
INTERVAL_KEYS = (
    r"dt|ts|delta ?[xt]|(?:wf |x ?)?increment|[xt]incr?|tinterval|interval|waveform xincrement"
    r"|(?:sampl\w*|time) ?(?:interval|period|step|time)"
)
RATE_KEYS = r"fs|sr|(?:sampl\w*|scan|acquisition) ?(?:rate|freq\w*)"
DECLARATION = re.compile(
    rf"(?<![^\W_])(?:(?P<interval_key>{INTERVAL_KEYS})|{RATE_KEYS})"
    r"(?: ?[\[(](?P<unit>[\w/]+)[\])])?[\"' ]*[=:,;\t ][=:\"' ]*(?P<value>\.?\d.{0,40})",
    re.I,
)
# A number, an optional unit, and the end of the declaration. Other text may change the meaning.
QUANTITY = re.compile(
    r"(?![1-9]\d{0,2},\d{3}\b)(?P<number>(?>\d*[.,]?\d+(?:[ed][-+]?\d+)?))"
    r"(?:/(?P<denominator>[1-9]\d*))?(?: ?[\[(]?(?P<unit>[^\W\d][a-z/]*)[\])]?)??"
    r"(?=$|[,;\t|)\"']|\. | [ #(]| \w+ ?=)(?:\"?[,;\t]\"?(?P<next_cell>[^\W\d][a-z/]*)\b)?",
    re.I,
)
RATE_UNIT = re.compile(r"([kKMG]?)(?i:Hz|Sa?/s|sps|samples/s(?:ec)?)")
SI_PREFIXES = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9}


class SamplingInterval(NamedTuple):
    dt: float
    unit: str | None = None  # a key of TIME_UNITS, if known

    def differs_from(self, other: SamplingInterval) -> bool:
        """Compare in seconds if both units are known, and otherwise by value."""
        first, second = self.dt, other.dt
        if self.unit and other.unit:
            first, second = first * TIME_UNITS[self.unit][0], second * TIME_UNITS[other.unit][0]
        return abs(first - second) > RELATIVE_TOLERANCE * max(first, second)

    def __str__(self) -> str:
        return f"{self.dt:g} {self.unit or ''}".strip()


def _parse_interval(declaration: re.Match[str], quantity: re.Match[str]) -> SamplingInterval | None:
    """Return None if the value is zero, or its unit is neither a time nor a frequency."""
    value = float(re.sub("[dD]", "e", quantity["number"]).replace(",", "."))
    value /= int(quantity["denominator"] or 1)
    explicit_unit = declaration["unit"] or quantity["unit"]
    unit = explicit_unit or quantity["next_cell"] or ""
    time_unit, rate_unit = parse_time_unit(unit), RATE_UNIT.fullmatch(unit)
    key = declaration["interval_key"]
    if not value or (explicit_unit and not (time_unit if key else rate_unit)):
        return None
    if not key:
        scale = SI_PREFIXES[rate_unit[1].upper()] if rate_unit else 1
        return SamplingInterval(1 / (value * scale), "second")
    # The keys that instruments write imply seconds. A solver's dt may be dimensionless.
    default_unit = "second" if re.search("inc|interval|delta.x", key, re.I) else None
    return SamplingInterval(value, time_unit or default_unit)


def parse_declared_intervals(metadata: Iterable[str]) -> dict[str, SamplingInterval | None]:
    """Map the text of each declared interval or rate to its interval, or to None if ambiguous."""
    intervals = {}
    for line in metadata:
        line, offset = line.replace("_", " "), 0
        while declaration := DECLARATION.search(line, offset):
            offset = declaration.start("value")
            quantity = QUANTITY.match(declaration["value"].strip())
            text = line[declaration.start() : offset] + quantity[0] if quantity else declaration[0]
            interval = _parse_interval(declaration, quantity) if quantity else None
            intervals[" ".join(text.split())] = interval
    return intervals


def reconcile_intervals(intervals: dict[str, SamplingInterval], remedy: str) -> str:
    """Check that all intervals agree, and return the key of one, preferably with a unit."""
    reference = max(intervals, key=lambda origin: bool(intervals[origin].unit))
    for origin, interval in intervals.items():
        if interval.differs_from(intervals[reference]):
            raise InputError(
                f"{reference!r} gives a sampling interval of {intervals[reference]}, but "
                f"{origin!r} gives {interval}. {remedy}"
            )
    return reference
