"""The `clmem` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.text import printable

COMMANDS = {
    "devices": "List the OpenCL devices that were found.",
    "rules": "List the rules, their sources and their cases.",
    "report": "Merge runs into one HTML or Markdown report.",
    "compare": "Say what changed between two runs.",
    "repro": "Write a case as a C program.",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    args = _parser(arguments[0] if arguments else "").parse_args(arguments)
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except BadInput as error:
        print(f"clmem: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit complains
        return 141
    return status


def _parser(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command is imported, so that each starts quickly."""
    parser = argparse.ArgumentParser(
        prog="clmem",
        description="Tools around the OpenCL memory suite. To run it: pytest --clmem-device=all",
    )
    parser.add_argument("--version", action="version", version=_version() if chosen == "--version" else "")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, text in COMMANDS.items():
        command = commands.add_parser(name, help=text, description=text)
        if name == chosen:
            module = import_module(f"pytest_clmem.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _version() -> str:
    from importlib.metadata import version

    return f"pytest-clmem {version('pytest-clmem')}"


if __name__ == "__main__":
    sys.exit(main())
