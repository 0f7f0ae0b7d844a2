"""`echolyap scan`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import echolyap
from echolyap.cli import options
from echolyap.errors import InputError

HELP = "the same for each of many files, or for each window of one"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, help="files, or a directory of them")
    add("--by", type=Path, metavar="TABLE", help="a table with the columns 'file' and a parameter")
    add("--window", type=float, metavar="TIME", help="split one file into windows of this duration")
    options.add_inference_options(parser)
    options.add_output_options(parser, "scan.csv, .json, .pdf and .png")


def run_command(arguments: Namespace) -> Any:
    from echolyap.inference.campaign import find_input_paths
    from echolyap.outputs.manifest import SCAN_OUTPUTS

    files, by, window = arguments.files, arguments.by, arguments.window
    if window is not None and len(files) > 1:
        raise InputError(f"--window takes one file, not {len(files)}.")
    if arguments.out:
        SCAN_OUTPUTS.check_writable(
            arguments.out, input_paths=find_input_paths(files, by), overwrite=arguments.force
        )
    data = files if window is None else files[0]
    return echolyap.scan(data, window=window, by=by, **options.get_inference_options(arguments))
