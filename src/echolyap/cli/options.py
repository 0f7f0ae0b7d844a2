"""The groups of options that several subcommands share, and their Python keyword arguments."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

FORMATS = "text, Excel, MATLAB, HDF5, TDMS, WAV or NumPy"


def add_read_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--dt", type=float, help="sampling interval (default: from the file)")
    add_list = partial(add, action="extend", type=lambda text: text.split(","), metavar="A,B")
    add_list("--columns", help="sensor channels, by name or by number from 1")
    add_list("--inputs", help="channels that force the system")
    add("--time", metavar="COLUMN", help="the time column")
    add("--separator", metavar="MARK", help="column delimiter: a character, tab or space")
    add("--decimal", metavar="MARK", choices=(".", ","), help="decimal mark: . or ,")


def get_read_options(arguments: Namespace) -> dict[str, Any]:
    names = "dt", "columns", "inputs", "time", "separator", "decimal"
    return {name: getattr(arguments, name) for name in names}


def add_inference_options(parser: ArgumentParser) -> None:
    add_read_options(parser)
    add = parser.add_argument
    add("--start", type=float, metavar="TIME", help="segment start, from the first sample")
    add("--stop", type=float, metavar="TIME", help="segment end, from the first sample")
    add("--notch", type=float, action="append", metavar="FREQUENCY", help="a tone to remove")
    _add_seed_option(parser)


def get_inference_options(arguments: Namespace) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in ("start", "stop", "notch", "seed")}
    return get_read_options(arguments) | options | {"progress": sys.stderr.isatty()}


def add_system_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    names = "rijke, rijke-delay, lorenz63, rossler, henon, lorenz96 or mackey-glass"
    add("system", help=f"file.py:name, {names}")
    add(
        "--set",
        action="append",
        default=[],
        type=_parse_assignment,
        metavar="NAME=VALUE",
        help="set a parameter; repeat for several",
    )
    add("--exponents", type=int, metavar="K", help="number of exponents to compute")
    add(
        "--tolerance",
        type=float,
        help="standard error relative to the first exponent (default: 0.015)",
    )
    _add_seed_option(parser)


def get_system_options(arguments: Namespace) -> dict[str, Any]:
    options = {
        "exponents": arguments.exponents,
        "parameters": dict(arguments.set),
        "seed": arguments.seed,
        "progress": sys.stderr.isatty(),
    }
    if arguments.tolerance is not None:
        options["tolerance"] = arguments.tolerance
    return options


def add_output_options(parser: ArgumentParser, contents: str) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"write {contents} here")
    parser.add_argument(
        "--force",
        action="store_true",
        help="replace files in DIR that echolyap did not write, but never an input",
    )


def _add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="random seed (default: 0)")


def _parse_assignment(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        number = Fraction(value.replace(" ", ""))
    except ValueError, ZeroDivisionError:
        raise ArgumentTypeError(f"expected name=number, not {text!r}") from None
    return name.strip(), int(number) if number.is_integer() else float(number)
