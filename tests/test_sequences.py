"""Random sequences: shrinking, replaying, soaking and baselines."""

import re
import shlex

import pytest

SEQUENCES = "--clmem-rule=SEQ-RANDOM"


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("unmap-drops-tail", "the data is wrong"),
        ("crash-migrate-sub-buffer", "crash"),
        ("hang-second-read-map", "timeout"),
    ],
)
def test_failure_shrinks_and_its_command_replays_it(suite, run, fault, status):
    (case,) = suite(SEQUENCES, "-x", "--clmem-timeout=2", fault=fault).having("failure")
    assert case.text.startswith(f"SEQ-RANDOM: {status}")
    commands, failures, reruns = map(
        int, re.search(r"has (\d+) commands?, and failed in (\d+) of (\d+)", case.text).groups()
    )
    assert commands <= 8 or status == "timeout"  # each try of a hang takes seconds
    assert failures == reruns > 0
    rerun = shlex.split(case.text.split("Rerun:")[1].splitlines()[0])[1:]
    assert run(*rerun, fault=fault).status == 1
    assert run(*rerun, "--clmem-soak=0.1", mode="").status == 0


def test_failures_can_be_put_in_a_baseline(suite):
    some = SEQUENCES, "-k", "focus:maps"
    assert suite(*some, "--clmem-write-baseline=known.toml", fault="crash-every-map").status == 1
    assert suite(*some, "--clmem-baseline=known.toml", fault="crash-every-map").status == 0


def test_soak_is_legal_shows_progress_and_blames_no_legal_driver(suite):
    ran = suite(
        "--clmem-rule=SEQ-*", "--clmem-soak=6", "--clmem-check-calls", "--clmem-strict", mode="separate,junk,late"
    )
    assert ran.status == 0, ran
    assert re.search(r"mixed with sub-buffers: \d+ sequences in", ran.output)
    assert any("test_memory_settles" in case.name for case in ran.having("passed"))


def test_soak_reports_a_leak(suite):
    ran = suite("--clmem-rule=SEQ-MEMORY-GROWTH", "--clmem-soak=1", mode="leak")
    assert "SEQ-MEMORY-GROWTH: the process's memory keeps growing" in ran.output
