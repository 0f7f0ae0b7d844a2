"""The `echolyap` command. Each subcommand imports its analysis only once the arguments parse."""

import json
import sys
import warnings
from argparse import ArgumentParser
from contextlib import redirect_stdout

from echolyap import __version__
from echolyap._runtime.interrupts import terminate_on_signals
from echolyap.cli import conditional, infer, inspect, scan, spectrum, sweep, train
from echolyap.errors import InputError, NetworkWarning

COMMANDS = {
    "infer": infer,
    "scan": scan,
    "inspect": inspect,
    "spectrum": spectrum,
    "sweep": sweep,
    "train": train,
    "conditional": conditional,
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="echolyap",
        description="Is it chaotic, and what is its Lyapunov spectrum?",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.HELP)
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
        subparser.set_defaults(run_command=command.run_command)
    return parser


@terminate_on_signals()
def main(argv: list[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    try:
        # A user's equations may print. The printed result repeats a NetworkWarning.
        with (
            redirect_stdout(sys.stderr),
            warnings.catch_warnings(action="ignore", category=NetworkWarning),
        ):
            result = arguments.run_command(arguments)
            if getattr(arguments, "out", None):
                result.save(arguments.out, overwrite=arguments.force)
    except (InputError, OSError) as error:
        print(f"echolyap: {error}", file=sys.stderr)
        return 1
    print(json.dumps(result.to_dict()) if arguments.json else result)
    return 0
