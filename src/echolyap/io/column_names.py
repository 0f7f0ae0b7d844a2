"""Recognize time axes and time units by the names of columns and variables."""

import re

# For each unit as it is printed: its length in seconds, and a pattern of its spellings.
TIME_UNITS = {
    "fs": (1e-15, "fs"),
    "ps": (1e-12, "ps"),
    "ns": (1e-9, "ns|nsec|nanoseconds?"),
    "µs": (1e-6, "[uµμ]s|[uµμ]sec|micros|microseconds?"),
    "ms": (1e-3, "ms|msec|millis|milliseconds?"),
    "second": (1.0, "s|secs?|seconds?|sek"),
    "minute": (60.0, "mins?|minutes?"),
    "hour": (3600.0, "h|hrs?|hours?"),
    "day": (86400.0, "d|days?"),
    "year": (31557600.0, "yrs?|years?"),
}
TIME_WORDS = "t|times?|timestamps?|datetime|date|datum|zeit|uhrzeit|temps|tiempo|tempo|elapsed|tout"


def _split_words(name: str) -> list[str]:
    """Split at digits, punctuation and camel-case boundaries, and convert to lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower())


def has_word(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in _split_words(name))


def is_time_name(name: str) -> bool:
    # A capital T without a time unit is more often a temperature. X_Value is LabVIEW's time axis.
    is_temperature = re.match(r"T\d*($|[\W_])", name) and not parse_time_unit(name[1:])
    return (has_word(name, TIME_WORDS) or name.startswith("X_Value")) and not is_temperature


def parse_time_unit(name: str) -> str | None:
    """Return the key of `TIME_UNITS` that `name` ends in, as in `Time (ms)` or `t_s`."""
    suffix = "".join(_split_words(name)[-1:])
    units = (unit for unit, (_, pattern) in TIME_UNITS.items() if re.fullmatch(pattern, suffix))
    return next(units, None)
