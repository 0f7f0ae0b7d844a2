"""Results as text."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import numpy as np

from echolyap._runtime.arrays import Array

LINE_WIDTH = 96
MAX_SINGLE_COLUMN_COUNT = 16  # more exponents are printed in two columns


def format_bullets(sentences: Iterable[str]) -> list[str]:
    return [
        textwrap.fill(sentence, LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ")
        for sentence in sentences
    ]


def format_interval(exponent: float, interval: Array) -> tuple[str, str, str]:
    """An exponent and the ends of its interval, to two digits of the half-width."""
    half_width = max((interval[1] - interval[0]) / 2, 1e-7 * abs(exponent), 1e-12)
    digits = max(0, 1 - int(np.floor(np.log10(half_width))))
    return f"{exponent:z.{digits}f}", f"{interval[0]:z.{digits}f}", f"{interval[1]:z.{digits}f}"


def format_exponents(
    exponents: Array, intervals: Array, unit: str, labels: Sequence[str] = ()
) -> list[str]:
    rows = [format_interval(*pair) for pair in zip(exponents, intervals, strict=True)]
    lines = [f"  {i:>2}  {v:>11}   [{low}, {high}]" for i, (v, low, high) in enumerate(rows, 1)]
    lines = [
        f"{line}   {label}".rstrip() for line, label in zip_longest(lines, labels, fillvalue="")
    ]
    if len(lines) > MAX_SINGLE_COLUMN_COUNT:
        width, height = max(map(len, lines)), -(-len(lines) // 2)
        pairs = zip_longest(lines[:height], lines[height:], fillvalue="")
        lines = [f"{left:<{width}}  {right}".rstrip() for left, right in pairs]
    return [f"Lyapunov exponents per {unit}, with 95% intervals:", *lines]


def format_p_value(value: float) -> str:
    """A small surrogate ensemble supports no digits in the far tail."""
    return "p < 0.001" if value < 1e-3 else f"p = {value:.2g}"


def format_share(fraction: float) -> str:
    """A percentage that is rounded to 100% only if nothing is missing."""
    return "over 99.99%" if 0.9999 < fraction < 1 - 1e-9 else f"{100 * fraction:.4g}%"


def format_list(items: Sequence[object], max_count: int = 5) -> str:
    text = ", ".join(map(str, items[:max_count]))
    return f"{text}, …" if len(items) > max_count else text
