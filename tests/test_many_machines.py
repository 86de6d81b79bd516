"""Several devices, and pytest-xdist."""

import sys
from pathlib import Path

from tests import running
from tests.real_drivers import real_driver


def test_workers_share_a_device_and_survive_its_crashes(suite):
    ran = suite("-n2", "--clmem-rule=CREATE-ERRCODE-NULL,INFO-TYPE", "--clmem-report=out", fault="crash-null-errcode")
    alone = [case.name for case in ran.cases]
    (device,) = ran.report["devices"]
    assert {rule["id"]: rule["status"] for rule in device["rules"]} == {
        "CREATE-ERRCODE-NULL": "crash",
        "INFO-TYPE": "pass",
    }
    assert sorted(alone) == sorted(case.name for case in suite("--clmem-rule=CREATE-ERRCODE-NULL,INFO-TYPE").cases)


def test_timings_are_left_out_and_said_to_be(suite):
    ran = suite("-n2", "suites/test_creation.py", "suites/test_timings.py")
    assert ran.status == 0, ran
    assert "Timings and the memory profile were left out: under xdist" in ran.output


def test_workers_bad_input_is_said_plainly(suite):
    ran = suite("-n2", "--clmem-device=nonesuch")
    assert ran.status == 4
    assert ran.output.count("No device matches") == 1
    assert "Traceback" not in ran.output


def test_users_tests_need_no_option(run, tmp_path):
    (tmp_path / "test_own.py").write_text(
        "import os\ndef test_a(clmem_queue): os.abort()\ndef test_b(clmem_queue): pass"
    )
    ran = run("-n2")
    assert len(ran.having("failure")) == len(ran.having("passed")) > 0
    assert "Gate: red" in ran.output


def test_each_worker_reports_its_own_driver(run):
    drivers = [real_driver(name)["OCL_ICD_VENDORS"] for name in ("pocl-3.1", "pocl-7.1")]
    workers = [f"--tx=popen//python={sys.executable}//env:OCL_ICD_VENDORS={vendors}" for vendors in drivers]
    options = "--clmem-rule=ERR-COPY-RANGE", "--clmem-baseline=bundled", "--clmem-report=out"
    ran = run("--clmem-device=all", "--dist=each", *workers, *options)
    found = {each["device"]["driver_version"][:3]: each["rules"][0]["status"] for each in ran.report["devices"]}
    assert (ran.status, found) == (0, {"3.1": "fail", "7.1": "pass"}), ran
    assert all(each["host"] for each in ran.report["devices"])


def test_two_identical_devices_run_twice_and_one_listed_twice_once(run, tmp_path):
    env = running.environment(base=real_driver("pocl-3.1", two_devices=True))
    (icd,) = Path(env["OCL_ICD_VENDORS"]).glob("*.icd")
    for name in "ab":
        (tmp_path / f"{name}.icd").write_text(icd.read_text())
    ran = run("--clmem-device=all", "--clmem-rule=PROF-SUPPORTED", env=env | {"OCL_ICD_VENDORS": str(tmp_path)})
    assert [case.name.partition("[")[2] for case in ran.having("passed")] == ["pocl.cpu0]", "pocl.cpu1]"]
