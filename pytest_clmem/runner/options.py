"""The plugin's options, each of which is also an ini setting. Every pytest run imports this."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

import pytest

DEFAULT_TIMEOUT = 30.0

_LISTS = {
    "device": (
        "SPEC",
        "all, cpu, gpu, accelerator, P:D indices, a label, or part of a device or platform name. "
        "With no paths, runs the conformance suite.",
    ),
    "rule": ("GLOB", "Run only the cases of these rules."),
    "flags": ("NAMES", "Run only buffers with these flags: A+B for both, A,B for either."),
    "baseline": ("PATH", "Known failures: a file, a folder, 'bundled' or 'none' (the default)."),
}
_VALUES = {
    "timeout": ("SECONDS", f"The upper bound for one case (default: {DEFAULT_TIMEOUT:g})."),
    "write_baseline": ("PATH", "Record this run's failures in this file or folder."),
    "report": ("DIR", "Write report.json and report.html there."),
    "seed": ("N", "The seed of the data and of the random sequences (default: 0)."),
    "soak": ("SECONDS", "Add random sequences for this long, and the largest buffers."),
    "sequence": ("CODE", "Run this shrunk sequence, as a failure message gives it, instead of searching."),
    "timing_gate": ("REPORT.json", "Fail on a transfer that is slower than in this earlier report."),
}
_SWITCHES = {
    "strict": "Warnings fail too.",
    "check_calls": "Reject a test whose own calls are undefined by the specification.",
    "full_sweep": "Time every size and variant.",
}


class Settings(NamedTuple):
    device: tuple[str, ...]
    rule: tuple[str, ...]
    flags: tuple[str, ...]
    baseline: tuple[Path | str, ...]  # a str is "bundled"
    timeout: float | None  # None unless the user set one
    write_baseline: Path | None
    report: Path | None
    seed: int
    soak: float
    sequence: str
    timing_gate: Path | None
    strict: bool
    check_calls: bool
    full_sweep: bool
    record: Path | None

    def for_report(self) -> dict[str, Any]:
        """The settings that bear on results, as plain data with no local path in it."""
        return {
            "device": list(self.device),
            "rule": list(self.rule),
            "flags": list(self.flags),
            "baseline": [Path(source).name for source in self.baseline],
            "timeout": self.timeout,
            "seed": self.seed,
            "soak": self.soak,
            "strict": self.strict,
            "check_calls": self.check_calls,
            "full_sweep": self.full_sweep,
        }


_SETTINGS = pytest.StashKey[Settings]()


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("clmem", "OpenCL memory conformance")
    for name, (metavar, text) in _LISTS.items():
        group.addoption(_flag(name), action="append", metavar=metavar, help=f"{text} Repeatable.")
        parser.addini(f"clmem_{name}", text, type="linelist")
    for name, (metavar, text) in _VALUES.items():
        group.addoption(_flag(name), metavar=metavar, help=text)
        parser.addini(f"clmem_{name}", text)
    for name, text in _SWITCHES.items():
        group.addoption(_flag(name), action="store_true", help=text)
        parser.addini(f"clmem_{name}", text, type="bool")
    group.addoption("--clmem-record", metavar="DIR", help="==SUPPRESS==")


def on_command_line(config: pytest.Config, name: str = "") -> bool:
    """Whether the user typed this option, or with no name any of ours. `addopts` does not count."""
    return any(str(argument).startswith(_flag(name)) for argument in config.invocation_params.args)


def settings(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        config.stash[_SETTINGS] = _read(config)
    return config.stash[_SETTINGS]


def _read(config: pytest.Config) -> Settings:
    record = config.getoption("clmem_record")
    return Settings(
        device=tuple(_lines(config, "device")),
        rule=_words(config, "rule"),
        flags=_words(config, "flags"),
        baseline=_baselines(config),
        timeout=_seconds(config, "timeout", least=0.001),
        write_baseline=_optional_path(config, "write_baseline"),
        report=_optional_path(config, "report"),
        seed=_seed(config),
        soak=_seconds(config, "soak", least=0) or 0.0,
        sequence=str(_value(config, "sequence")),
        timing_gate=_optional_path(config, "timing_gate"),
        strict=bool(_value(config, "strict")),
        check_calls=bool(_value(config, "check_calls")),
        full_sweep=bool(_value(config, "full_sweep")),
        record=config.invocation_params.dir / record if record else None,
    )


def _flag(name: str) -> str:
    return f"--clmem-{name.replace('_', '-')}"


def _value(config: pytest.Config, name: str) -> Any:
    given = config.getoption(f"clmem_{name}")
    if given == "":
        raise pytest.UsageError(f"{_flag(name)} needs a value.")
    try:
        return given or config.getini(f"clmem_{name}")
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"The setting clmem_{name} is wrong: {error}") from None


def _lines(config: pytest.Config, name: str) -> list[str]:
    lines = [str(line).strip() for line in _value(config, name)]
    if not all(line.strip(", ") for line in lines):
        raise pytest.UsageError(f"{_flag(name)} needs a value.")
    return lines


def _words(config: pytest.Config, name: str) -> tuple[str, ...]:
    return tuple(word.strip() for line in _lines(config, name) for word in line.split(",") if word.strip())


def _path(config: pytest.Config, name: str, text: str) -> Path:
    """A path in the ini file starts from that file, and one on the command line from where it was typed."""
    from_ini = config.inipath and not config.getoption(f"clmem_{name}")
    start = config.inipath.parent if from_ini and config.inipath else config.invocation_params.dir
    return start / Path(text).expanduser()


def _optional_path(config: pytest.Config, name: str) -> Path | None:
    text = _value(config, name)
    return _path(config, name, text) if text else None


def _baselines(config: pytest.Config) -> tuple[Path | str, ...]:
    sources: list[Path | str] = []
    for text in _lines(config, "baseline"):
        if text == "none":
            sources.clear()
        else:
            sources.append(text if text == "bundled" else _path(config, "baseline", text))
    return tuple(sources)


def _seconds(config: pytest.Config, name: str, least: float) -> float | None:
    text = _value(config, name)
    if text == "":
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not least <= seconds < math.inf:
        kind = "a positive number of seconds" if least else "a number of seconds, 0 or more"
        raise pytest.UsageError(f"{_flag(name)} takes {kind}, not {text!r}.")
    return seconds


def _seed(config: pytest.Config) -> int:
    text = str(_value(config, "seed") or 0).strip()
    if not (text.isdecimal() and len(text) < 20 and int(text) < 1 << 63):
        raise pytest.UsageError(f"--clmem-seed takes a whole number from 0 to 2**63 - 1, not {text!r}.")
    return int(text)
