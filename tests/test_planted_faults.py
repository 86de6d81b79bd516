"""The suite's own score: it catches each planted fault under the rule that it breaks, and no legal driver."""

import pytest

from pytest_clmem.model.rules import all_rules
from tests.driver import FAULTS

LEGAL_DRIVERS = [
    "",
    "separate,junk,coarse",
    "strict,separate,junk,late,uneven",
    "align=64,multiple=64,junk",
    "minimal,late",
]


@pytest.mark.parametrize("mode", LEGAL_DRIVERS)
def test_legal_driver_passes_and_no_case_does_anything_undefined(suite, mode):
    ran = suite("--benchmark-skip", "--clmem-strict", "--clmem-check-calls", mode=mode)
    assert ran.status == 0, ran
    assert len(ran.having("passed")) > 11_000


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_fault_is_caught_by_its_rule(suite, fault, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # starting up is most of each of these runs
    hurry = ["--clmem-timeout=2"] * (fault.kind == "hang")
    ran = suite(f"--clmem-rule={fault.rule}", "--clmem-strict", "-x", *hurry, fault=fault.name)
    assert ran.status == 1, ran
    (caught,) = ran.having("failure")
    assert caught.text.startswith(f"{fault.rule}: ")
    status = caught.text.split(": ")[1]
    assert status != "not run", ran
    if all_rules()[fault.rule].rule_class != "R":
        assert (status if status in ("crash", "timeout") else "") == {"crash": "crash", "hang": "timeout"}.get(
            fault.kind, ""
        )


def test_every_rule_with_a_case_has_a_fault():
    # A leak is a mode, and shows only in a soak: see test_sequences.py.
    expected = {rule.id for rule in all_rules().values() if not rule.untestable} - {"SEQ-MEMORY-GROWTH"}
    assert {fault.rule for fault in FAULTS.values()} == expected
