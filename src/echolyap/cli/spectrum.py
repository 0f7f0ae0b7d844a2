"""`echolyap spectrum`."""

from argparse import ArgumentParser, Namespace
from typing import Any

import echolyap
from echolyap.cli import options

HELP = "exponents from equations, or of a saved network (.npz)"


def add_arguments(parser: ArgumentParser) -> None:
    options.add_system_options(parser)
    add = parser.add_argument
    add("--duration", type=float, metavar="TIME", help="for a network: the length of a single run")
    add("--window", type=float, metavar="TIME", help="for a network: of finite-time exponents")


def run_command(arguments: Namespace) -> Any:
    return echolyap.spectrum(
        arguments.system,
        duration=arguments.duration,
        window=arguments.window,
        **options.get_system_options(arguments),
    )
