"""`echolyap train`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import echolyap
from echolyap.cli import options

HELP = "an echo state network from a recording"
HYPERPARAMETER_OPTIONS = {
    "input_scaling": "a value, or search bounds (default: 0.1,5)",
    "spectral_radius": "a value, or search bounds (default: 0.1,1)",
    "leak_rate": "a value, or search bounds (default: 1)",
    "input_noise": "in standard deviations: a value, or search bounds (default: 0.001)",
    "tikhonov": "a value, or candidates (default: 1e-6,1e-8,1e-10,1e-12)",
}
INTEGER_OPTIONS = {
    "reservoir_size": "number of neurons (default: 400)",
    "input_connectivity": "inputs per neuron (default: 1, or more if that fails)",
    "seeds": "number of reservoirs, of which the best is kept (default: 5)",
    "washout": "open-loop samples before a prediction (default: from the data)",
    "horizon": "samples of a validation prediction (default: from the data)",
    "stride": "samples averaged into one step (default: 1, unless oversampled)",
}


def _parse_numbers(text: str) -> list[float]:
    try:
        return [float(item) for item in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected comma-separated numbers, not {text!r}") from None


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, help=f"{options.FORMATS}; several are pooled")
    add("--out", type=Path, required=True, metavar="FILE.npz", help="write the network here")
    add("--force", action="store_true", help="replace any existing file, but never an input")
    for name, text in HYPERPARAMETER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=_parse_numbers, metavar="X[,Y]", help=text)
    for name, text in INTEGER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=int, metavar="N", help=text)
    options.add_inference_options(parser)


def run_command(arguments: Namespace) -> Any:
    from echolyap.networks.storage import check_writable
    from echolyap.outputs.manifest import check_not_input

    check_not_input(arguments.out, arguments.files)
    check_writable(arguments.out, arguments.force)
    values = {name: getattr(arguments, name) for name in HYPERPARAMETER_OPTIONS | INTEGER_OPTIONS}
    given = {name: value for name, value in values.items() if value is not None}
    return echolyap.train_esn(arguments.files, **given, **options.get_inference_options(arguments))
