"""`clmem compare`."""

import pytest

from tests.report import samples
from tests.report.samples import CRASH, DATA_RULE, ERROR_RULE, WRONG_CODE, WRONG_DATA, case, device, run, save, timing

PASS = {}
STRICT_WARNING = samples.WARNING | {"status": "fail", "promoted": True}


@pytest.fixture
def compare(clmem, tmp_path):
    def call(old, new, **new_run):
        old, new = (side if isinstance(side, list) else [side] for side in (old, new))
        files = save(tmp_path / "old.json", run(*old)), save(tmp_path / "new.json", run(*new, **new_run))
        status, output, errors = clmem("compare", *files)
        return status, output + errors

    return call


def test_same_failures_are_no_change(compare):
    status, output = compare(samples.troubled_device(), samples.troubled_device())
    assert status == 0
    assert "Nothing changed." in output


@pytest.mark.parametrize(
    ("old", "new", "status", "heading", "move"),
    [
        (PASS, WRONG_DATA, 1, "Regressions", "pass -> fail (data)"),
        (PASS, CRASH, 1, "Regressions", "pass -> crash"),
        (PASS, WRONG_DATA | {"standing": "known"}, 1, "Regressions", "pass -> fail (data)"),
        (PASS, samples.NO_KERNELS, 1, "Regressions", "pass -> not run"),
        (WRONG_CODE, CRASH, 1, "Regressions", "fail (error-code) -> crash"),
        (WRONG_CODE, WRONG_DATA, 1, "Regressions", "fail (error-code) -> fail (data)"),
        (samples.WARNING, WRONG_CODE, 1, "Regressions", "warn -> fail (error-code)"),
        (CRASH, WRONG_CODE, 0, "Failing in another way", "crash -> fail (error-code)"),
        (samples.WARNING, STRICT_WARNING, 0, "Failing in another way", "warn -> fail (value)"),
        (PASS, samples.WARNING, 0, "New warnings", "pass -> warn"),
        (samples.SKIP, CRASH, 0, "Failing, and not tested in the old run", "not tested -> crash"),
        (WRONG_DATA, PASS, 0, "Fixes", "fail (data) -> pass"),
        (PASS, CRASH | {"standing": "flaky"}, 0, "Flaky, as the baseline says", "pass -> crash"),
        (CRASH | {"standing": "flaky"}, PASS, 0, "Flaky, as the baseline says", "crash -> pass"),
    ],
)
def test_each_move_of_a_case(compare, old, new, status, heading, move):
    found, output = compare(device([case(DATA_RULE, **old)]), device([case(DATA_RULE, **new)]))
    assert found == status
    assert f"{heading}:\n  {DATA_RULE}: {move}, 1 case\n" in output


def test_regression_inside_a_rule_that_already_failed(compare):
    old = [case(DATA_RULE, mode="READ", **WRONG_DATA), case(DATA_RULE, mode="WRITE")]
    new = [case(DATA_RULE, mode="READ"), case(DATA_RULE, mode="WRITE", **WRONG_DATA)]
    status, output = compare(device(old), device(new))
    regressions, fixes = output.split("Fixes:")
    assert (status, new[1].id in regressions, old[0].id in fixes) == (1, True, True)


@pytest.mark.parametrize(
    ("now", "why"),
    [
        ([], "not in the new run"),
        ([case(DATA_RULE, **samples.SKIP)], "skipped: the device lacks images"),
        ([case(DATA_RULE, **samples.NO_KERNELS)], "could not run"),
    ],
)
def test_failure_that_no_longer_runs_is_no_fix(compare, now, why):
    _, output = compare(device([case(DATA_RULE, **WRONG_DATA)]), device(now))
    assert f"No longer run:\n  1 rule, {why}\n    {DATA_RULE}\n" in output
    assert "Fixes" not in output


def test_interrupted_run_is_said_to_be_so_and_blames_nobody(compare):
    unreached = case(DATA_RULE, status="not run", summary="interrupted")
    status, output = compare(device([case(DATA_RULE)]), device([unreached]), complete=False)
    assert (status, "the run is incomplete" in output, "No longer run" in output) == (0, True, True)


def test_two_different_drivers_are_compared_case_by_case(compare):
    other = device([case(DATA_RULE, label="other.cpu0", **CRASH)], label="other.cpu0", name="Other")
    assert compare(device([case(DATA_RULE)]), other)[0] == 1


def test_devices_are_paired_whatever_their_order(compare):
    def lab(**outcomes):
        return [device([case(ERROR_RULE, **outcome)], host=host) for host, outcome in outcomes.items()]

    status, output = compare(lab(a=PASS, b=WRONG_CODE, c=PASS), lab(b=WRONG_CODE, a=PASS))
    assert (status, output.count("Nothing changed.")) == (0, 2)
    assert "No longer run: acme.gpu0, Acme 9000, driver 1.0, on c" in output


def test_no_device_in_common_is_an_error(compare):
    status, output = compare([device(label="a.0", name="A"), device(label="b.0", name="B")], device())
    assert (status, "No device in common" in output) == (2, True)


def test_changed_profile_facts(compare):
    old, new = device(profile=samples.profile("zero-copy", 64)), device(profile=samples.profile("hidden copy", None))
    status, output = compare(old, new)
    assert status == 0
    assert "Profile:\n  Is USE_HOST_PTR zero-copy? zero-copy -> hidden copy\n" in output
    assert "64 bytes -> none" in output
    assert "Maps are free" not in output


def test_only_slowdowns_beyond_the_noise_are_listed(compare):
    old = [timing(operation=name, seconds=0.01) for name in ("write", "read")]
    new = [timing(operation="write", seconds=0.03), timing(operation="read", seconds=0.012)]
    status, output = compare(device(timings=old), device(timings=new))
    assert (status, f"{old[0]['id']}: 10 ms -> 30 ms" in output, old[1]["id"] in output) == (0, True, False)


def test_other_settings_are_pointed_out(compare):
    assert "The runs differ in seed: 0 -> 5." in compare(device(), device(), options={"seed": 5})[1]


def test_terminal_gets_no_control_character(compare):
    new = samples.odd_device()
    status, output = compare(device([case(DATA_RULE)]), new)
    assert (status, "\x1b" in output, "\u202e" in output, r"\x1b[2J" in output) == (1, False, False, True)
