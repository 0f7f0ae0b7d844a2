"""`echolyap infer`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import echolyap
from echolyap.cli import options

HELP = "a verdict and exponents from a recording"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, help=f"{options.FORMATS}; several are pooled"
    )
    options.add_inference_options(parser)
    options.add_output_options(parser, "the report")


def run_command(arguments: Namespace) -> Any:
    from echolyap.outputs.manifest import REPORT_OUTPUTS

    if arguments.out:
        REPORT_OUTPUTS.check_writable(
            arguments.out, input_paths=arguments.files, overwrite=arguments.force
        )
    return echolyap.infer(arguments.files, **options.get_inference_options(arguments))
