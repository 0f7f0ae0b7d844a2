"""`echolyap conditional`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import echolyap
from echolyap.cli import options
from echolyap.errors import InputError

HELP = "conditional exponents of a network under a recorded input"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("network", type=Path, help="a saved network (.npz)")
    add("file", type=Path, help=f"the input: {options.FORMATS}")
    add("--exponents", type=int, default=1, metavar="K", help="number of exponents (default: 1)")
    options.add_read_options(parser)


def run_command(arguments: Namespace) -> Any:
    read_options = options.get_read_options(arguments)
    if read_options.pop("inputs"):
        raise InputError("`--inputs` does not apply: select the channels with `--columns`.")
    return echolyap.conditional_exponents(
        arguments.network, arguments.file, arguments.exponents, **read_options
    )
