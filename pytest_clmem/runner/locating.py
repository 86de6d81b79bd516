"""Finds the shipped suite, whose ids start with `suites/` wherever it lies. Every pytest run imports this."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import pytest

from pytest_clmem.runner.options import on_command_line

SUITE_ID = "suites"


@cache
def suite_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / SUITE_ID if (package / SUITE_ID).is_dir() else package.parent / SUITE_ID


def is_suite(path: Path) -> bool:
    return path.name == SUITE_ID and path.resolve() == suite_folder()


def arguments(config: pytest.Config) -> list[str]:
    """What to collect: the suite if a device was named and no path, and the real place of any pasted id."""
    if not on_command_line(config):
        return list(config.args)
    if config.args_source is not config.ArgsSource.ARGS:
        return [str(suite_folder())] if on_command_line(config, "device") else list(config.args)
    return [_located(argument, config.invocation_params.dir) for argument in config.args]


def is_whole_suite(config: pytest.Config) -> bool:
    return any(is_suite(config.invocation_params.dir / argument) for argument in arguments(config))


def _located(argument: str, start: Path) -> str:
    path, separator, test = argument.partition("::")
    shipped = suite_folder().parent / path
    if Path(path).parts[:1] == (SUITE_ID,) and not (start / path).exists() and shipped.exists():
        return f"{shipped}{separator}{test}"
    return argument
