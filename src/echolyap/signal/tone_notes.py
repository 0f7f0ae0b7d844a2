"""The notes that list a recording's tones and point out mains hum."""

from collections.abc import Sequence

from echolyap.io.column_names import TIME_UNITS
from echolyap.signal.power_spectrum import Tone

FREQUENCY_UNITS = {"second": "Hz", "ms": "kHz", "µs": "MHz"}
MAX_LISTED_TONE_COUNT = 4
MIN_LISTED_POWER_FRACTION = 0.02
MAINS_FREQUENCIES = 50, 60  # Hz
MAINS_HARMONICS = 1, 2
SIGNAL_HARMONICS = range(2, 9)
# Relative. The notch searches the same band, so it finds each tone for which a note suggests it.
FREQUENCY_TOLERANCE = 0.006


def get_frequency_unit(time_unit: str) -> str:
    """Return the name of the reciprocal of `time_unit`."""
    denominator = "unit of time" if time_unit.startswith("unit of") else time_unit
    return FREQUENCY_UNITS.get(time_unit, f"cycles per {denominator}")


def _is_harmonic(frequency: float, fundamental: float, orders: Sequence[int]) -> bool:
    return any(abs(frequency / (order * fundamental) - 1) < FREQUENCY_TOLERANCE for order in orders)


def _describe_mains_hum(tones: list[Tone], time_unit: str) -> str | None:
    """Describe the first tone at a mains frequency that is no harmonic of a stronger tone."""
    # A time axis without a stated unit is most often in seconds.
    seconds_per_unit = TIME_UNITS[time_unit][0] if time_unit in TIME_UNITS else 1.0
    for tone in tones:
        fundamentals = [other.frequency for other in tones if other.share > tone.share]
        if any(_is_harmonic(tone.frequency, other, SIGNAL_HARMONICS) for other in fundamentals):
            continue
        for hertz in MAINS_FREQUENCIES:
            mains_frequency = hertz * seconds_per_unit
            if _is_harmonic(tone.frequency, mains_frequency, MAINS_HARMONICS):
                return (
                    f"The tone at {tone.frequency:.4g} {get_frequency_unit(time_unit)}, with "
                    f"{tone.share:.1%} of the power, may be mains hum. "
                    f"--notch {mains_frequency:g} removes it."
                )
    return None


def describe_tones(tones: list[Tone], time_unit: str) -> list[str]:
    """Return a note on the strongest tones and one on mains hum, where there are any."""
    unit = get_frequency_unit(time_unit)
    # A unit symbol follows each frequency, but a unit in words is stated once.
    heading, suffix = f"Tones in {unit}", ""
    if time_unit in FREQUENCY_UNITS:
        heading, suffix = "Tones", f" {unit}"
    entries = [
        f"{tone.frequency:.4g}{suffix} ({tone.share:.0%})"
        for tone in tones[:MAX_LISTED_TONE_COUNT]
        if tone.share >= MIN_LISTED_POWER_FRACTION
    ]
    notes = []
    if entries:
        notes.append(f"{heading}, with their fraction of the power: {', '.join(entries)}.")
    if time_unit != "sample" and (hum_note := _describe_mains_hum(tones, time_unit)):
        notes.append(hum_note)
    return notes
