"""`echolyap inspect`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import echolyap
from echolyap.cli import options

HELP = "how a file is read, without analyzing it"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=options.FORMATS)
    options.add_read_options(parser)


def run_command(arguments: Namespace) -> Any:
    return echolyap.inspect(arguments.file, **options.get_read_options(arguments))
