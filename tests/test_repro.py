"""`clmem repro`: each program builds without a warning, fails on the fault, and passes without it."""

import shlex
import subprocess

import pytest

from pytest_clmem.report.repro import load_recording, render_program
from tests import running
from tests.driver import FAULTS

SHOWN = [
    "unmap-drops-tail",
    "map-size-zero-wrong-code",
    "copy-ignores-wait-list",
    "other-threads-have-own-order",
    "crash-every-map",
    "map-pointer-staged-misaligned",
    "destructors-oldest-first",
    "second-device-gets-whole-pages",
    "image-map-last-row",
    "svm-unmap-drops-tail",
    "usm-fill-pattern-capped",
    "copy-short-on-a-used-buffer",
]


@pytest.mark.parametrize("name", SHOWN)
def test_program_shows_the_fault_and_nothing_else(suite, clmem, tmp_path, name):
    fault = FAULTS[name]
    (case,) = suite(f"--clmem-rule={fault.rule}", "-x", fault=name).having("failure")
    made = clmem(*shlex.split(case.text.split("In C:")[1].splitlines()[0])[1:], fault=name)
    assert made.status == 0, made
    assert fault.rule in (tmp_path / "bug.c").read_text()
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "bug.c", "-lOpenCL"], cwd=tmp_path, check=True)
    faulty, correct = (
        running.run(tmp_path, ["./a.out"], fault=name),
        running.run(tmp_path, ["./a.out"], mode=fault.mode),
    )
    assert faulty.status != 0, faulty
    assert fault.kind == "crash" or "expected" in faulty.output, faulty
    assert correct.status == 0, correct


def test_unknown_id_gets_the_nearest(clmem, tmp_path):
    ran = clmem("repro", "suites/test_errors_map.py::test_emtpy_map", "-o", "bug.c")
    assert ran.status == 2
    assert "The nearest are:\n  suites/test_errors_map.py::test_empty_map" in ran.output
    assert not (tmp_path / "bug.c").exists()


def test_a_case_of_every_test_becomes_a_program_that_passes_on_a_legal_driver(suite, tmp_path):
    listed = suite("--collect-only", "-q").output.splitlines()
    last_of_each = {line.partition("[")[0]: line for line in listed if "::" in line and "test_timings" not in line}
    legal = "separate,junk,late,uneven"
    ran = suite(*last_of_each.values(), "--clmem-record=records", mode=legal)
    recordings = [
        each for each in map(load_recording, (tmp_path / "records").iterdir()) if each.result.status == "pass"
    ]
    assert len(recordings) > 250, ran
    problems = {}
    for recording in recordings:
        (tmp_path / "bug.c").write_text(render_program(recording, None))
        shown = running.run(
            tmp_path, ["sh", "-c", "cc -Wall -Wextra -Werror bug.c -lOpenCL && ./a.out 0 0 2"], mode=legal
        )
        if shown.status:
            problems[recording.result.id] = shown.output[:400]
    assert not problems, "\n".join(f"{case}: {said}" for case, said in problems.items())
