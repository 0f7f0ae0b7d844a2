"""`echolyap sweep`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from fractions import Fraction
from typing import Any

import echolyap
from echolyap.cli import options
from echolyap.errors import InputError

HELP = "exponents from equations, over one or two parameters"
MAX_POINT_COUNT = 1_000_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--over",
        action="append",
        required=True,
        type=_parse_grid_axis,
        metavar="NAME=FIRST:LAST:COUNT",
        help="a parameter and its values, or NAME=1,2,5; give it twice for a two-parameter map",
    )
    options.add_system_options(parser)
    options.add_output_options(parser, "sweep.csv, .pdf and .png")


def run_command(arguments: Namespace) -> Any:
    from echolyap.outputs.manifest import SWEEP_OUTPUTS

    if len(grid := dict(arguments.over)) < len(arguments.over):
        raise InputError("--over names one parameter twice.")
    if arguments.out:
        SWEEP_OUTPUTS.check_writable(arguments.out, overwrite=arguments.force)
    return echolyap.sweep(arguments.system, grid, **options.get_system_options(arguments))


def _parse_grid_axis(text: str) -> tuple[str, list[float]]:
    """Exact fractions keep grid values such as 0.3 free of accumulated rounding error."""
    name, _, values = text.partition("=")
    with suppress(ValueError, ZeroDivisionError):
        if ":" not in values:
            return name.strip(), [float(Fraction(value)) for value in values.split(",")]
        first, last, point_count = map(Fraction, values.split(":"))
        if point_count.is_integer() and 2 <= point_count <= MAX_POINT_COUNT:
            step = (last - first) / (point_count - 1)
            return name.strip(), [float(first + index * step) for index in range(int(point_count))]
    raise ArgumentTypeError(
        f"expected name=first:last:count, with 2 to a million points, or name=1,2,5, not {text!r}"
    )
