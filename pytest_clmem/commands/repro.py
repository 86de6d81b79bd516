"""`clmem repro`: run one case, and write its calls as a C program."""

from __future__ import annotations

import argparse
import difflib
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from pytest_clmem.model.errors import BadInput, FaultKind
from pytest_clmem.model.files import write_atomically
from pytest_clmem.model.results import STATUSES
from pytest_clmem.model.text import one_line
from pytest_clmem.model.verdict import function_of
from pytest_clmem.report.repro import Recording, load_recording, render_program

_PASSED_ON = {
    "seed": ("N", "the seed of the run in which the case failed"),
    "soak": ("SECONDS", "for a case that only a soak has"),
    "sequence": ("CODE", "a shrunk sequence, as its failure message gives it"),
    "timeout": ("SECONDS", "the case's time limit, and the program's for each call"),
}
# A project's own settings must neither hide the case nor have its reports overwritten.
_SET_ASIDE = ("rule", "flags", "report", "write_baseline", "timing_gate")
_MOST_SUGGESTIONS = 5
_USAGE_ERROR = 4  # pytest's exit status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", metavar="CASE-ID", help="as pytest prints it; of several cases, the first to fail")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="where to write (default: standard output)")
    parser.add_argument("--clmem-device", metavar="SPEC", default="all", help="where to run (default: as the id says)")
    for name, (metavar, text) in _PASSED_ON.items():
        parser.add_argument(f"--clmem-{name}", metavar=metavar, help=text)


def run(args: argparse.Namespace) -> int:
    output: Path | None = args.output
    if output and (output.is_dir() or output.suffix == ".py"):
        raise BadInput(f"Will not write to {output}. Name a C file, such as bug.c.")
    given = {name: getattr(args, f"clmem_{name}") for name in ("device", *_PASSED_ON)}
    with tempfile.TemporaryDirectory(prefix="clmem-repro-") as folder:
        options = [f"--clmem-{name}={value}" for name, value in given.items() if value is not None]
        options += [f"--override-ini=clmem_{name}=" for name in _SET_ASIDE]
        recording = _record(args.case, [*options, f"--override-ini=cache_dir={folder}/cache"], Path(folder))
    result = recording.result
    if result.status == "skip" or not recording.steps:
        why = result.summary or "it makes no call through the clmem_buffer fixture or its like"
        raise BadInput(f"There is nothing to write for {result.id} ({result.status}): {why}")
    text = render_program(recording, given["timeout"] and math.ceil(float(given["timeout"])))
    if output:
        write_atomically(output, text)
    else:
        sys.stdout.buffer.write(text.encode())
    print(_outcome(recording), file=sys.stderr)
    if output:
        print(f"Wrote {output}. Build it with: cc {output} -lOpenCL", file=sys.stderr)
    return 0


def _record(case_id: str, options: list[str], folder: Path) -> Recording:
    if "::" not in case_id:
        raise _unknown(case_id, options)
    records = folder / "records"
    ran = _pytest(case_id, *options, "--exitfirst", "--clmem-baseline=none", f"--clmem-record={records}")
    recordings = sorted(map(load_recording, records.glob("*.json")), key=lambda each: each.result.id)
    if recordings:
        return max(recordings, key=_interest)
    if case_id in _collect(function_of(case_id), options):
        raise BadInput(f"{case_id} left no call record. pytest said:\n{_last_words(ran)}")
    raise _unknown(case_id, options)


def _interest(recording: Recording) -> int:
    status = recording.result.status
    return -1 if status == "skip" else STATUSES.index(status)


def _unknown(case_id: str, options: list[str]) -> BadInput:
    file = case_id.partition("::")[0]
    known = (file.endswith(".py") and _collect(file, options)) or _collect(None, options)
    # By test first, as comparing a long id with each of thousands takes seconds.
    name = function_of(case_id).rpartition("::")[2].partition("[")[0]
    tests = sorted(
        dict.fromkeys(map(function_of, known)),
        key=lambda test: (name not in test, -_likeness(name, test.rpartition("::")[2])),
    )[:_MOST_SUGGESTIONS]
    if tests and tests[0].endswith(f"::{name}"):
        alike = [each for each in known if function_of(each) == tests[0]]
        tests = sorted(alike, key=lambda each: -_likeness(_words(case_id), _words(each)))[:_MOST_SUGGESTIONS]
    listed = "".join(f"\n  {each}" for each in tests)
    return BadInput(f"There is no case {case_id!r}.{listed and ' The nearest are:'}{listed}")


def _words(case_id: str) -> list[str]:
    return re.findall(r"\w+", case_id.partition("[")[2])


def _likeness(first: Sequence[str], second: Sequence[str]) -> float:
    return difflib.SequenceMatcher(None, first, second).ratio()


def _collect(target: str | None, options: list[str]) -> list[str]:
    """The ids under a target, or in the whole suite."""
    listed = _pytest(*filter(None, [target]), *options, "--collect-only", "--verbosity=-1")
    if listed.returncode == _USAGE_ERROR and not (target and "not found" in listed.stderr):
        raise BadInput(_last_words(listed).removeprefix("ERROR: "))
    return [line for line in listed.stdout.splitlines() if re.match(r"\S+::", line)]


def _pytest(*words: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "pytest", "--color=no", *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")


def _last_words(ran: subprocess.CompletedProcess[str]) -> str:
    return "\n".join((ran.stderr.strip() or ran.stdout.strip()).splitlines()[-15:])


def _outcome(recording: Recording) -> str:
    result = recording.result
    said = one_line(f"{result.id}: {result.status}{result.summary and ': '}{result.summary}")
    if result.status == "pass":
        return f"{said}\nThe program repeats the calls, so it may still show a fault that comes and goes."
    if result.status == "fail" and result.kind not in get_args(FaultKind):
        return f"{said}\nThat failure is in the test's own code. The program has only the recorded calls and checks."
    return said
