"""A driver that crashes or hangs costs one case, and the run goes on."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests import running

DEATHS = """
import ctypes, os, pytest

@pytest.fixture
def dies_afterwards():
    yield
    os.abort()

def test_segfault(clmem_queue): ctypes.string_at(1)
def test_exit(clmem_queue): os._exit(0)
def test_hang(clmem_queue): ctypes.PyDLL(None).pause()
def test_teardown(clmem_queue, dies_afterwards): pass
def test_survivor(clmem_queue): pass
"""


def test_each_way_to_die_costs_one_test(suite, tmp_path):
    (tmp_path / "test_deaths.py").write_text(DEATHS)
    ran = suite("test_deaths.py", "--clmem-timeout=2")
    said = [case.text.splitlines()[0] if case.text else case.outcome for case in ran.cases]
    assert said == ["crash: SIGSEGV", "crash: exit(0)", "timeout: hung", "crash: SIGABRT", "passed"], ran


def test_wide_crash_takes_few_restarts_and_spares_other_rules(suite):
    ran = suite("--clmem-rule=MAP-*,COPY-DATA,ERR-CREATE-*", "--clmem-report=out", fault="crash-every-map")
    crashes = [case for case in ran.having("failure") if ": crash: " in case.text]
    assert 0 < len(crashes) <= 70 < 1000 < len(ran.having("failure"))
    assert all("SIGSEGV in clEnqueueMapBuffer" in case.text for case in ran.having("failure"))
    assert ran.output.count("did not return") == 1
    rules = {rule["id"]: rule["status"] for rule in ran.report["devices"][0]["rules"]}
    assert rules["ERR-CREATE-ACCESS-FLAGS"] == "pass"


@pytest.mark.parametrize("mode", ["crash-listing", "hang-listing"])
def test_driver_that_fails_while_listing_is_named(suite, mode):
    ran = suite("--clmem-timeout=1", mode=mode)
    assert ran.status == pytest.ExitCode.USAGE_ERROR
    assert "failed while listing devices" in ran.output
    assert "Traceback" not in ran.output


def test_one_broken_driver_does_not_hide_the_others(run, tmp_path):
    (tmp_path / "broken.c").write_text("#include <stdlib.h>\n__attribute__((constructor)) void f(void) { abort(); }")
    subprocess.run(["cc", "-shared", "-fPIC", "broken.c", "-o", "broken.so"], cwd=tmp_path, check=True)
    env = running.environment("") | {"OCL_ICD_FILENAMES": str(tmp_path / "broken.so")}
    ran = run("--clmem-device=all", "--clmem-rule=CREATE-OK", env=env)
    assert ran.having("passed")
    assert "The driver broken.so failed while listing devices: SIGABRT" in ran.output
    assert ran.status == 1
    assert run(running.DEVICE, "--clmem-rule=CREATE-OK", env=env).status == 0


def test_device_without_a_compiler_is_said_once(suite):
    ran = suite("--clmem-rule=FLAG-KERNEL-*,INFO-SIZE", mode="no-compiler")
    assert ran.status == 1
    assert ran.having("passed")
    assert ran.output.count("this device has no working compiler") in (1, 2)  # the log quotes the line
    assert ran.output.count("Rerun:") == 1


def test_lack_of_memory_is_no_verdict(suite):
    ran = suite("--clmem-rule=READ-DATA", mode="no-memory=60000")
    assert ran.status == 1
    assert {case.text.split(": ")[1] for case in ran.having("failure")} == {"not run"}
    assert "No verdict" in ran.output


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process.name] * ((process / "cwd").readlink() == folder)
    return found


def as_a_foreground_job():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # ignored if these tests were started in the background


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_during_a_hang_leaves_no_process(tmp_path, how):
    command = running.pytest_command(running.DEVICE, "--clmem-rule=CREATE-OK,MAP-MULTI-READ", "--clmem-report=out")
    env = running.environment(fault="hang-second-read-map")
    process = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, preexec_fn=as_a_foreground_job)
    with process:
        said = b""
        while b"test_mapped_regions.py" not in said:
            said += process.stdout.read1()
            assert process.poll() is None, said
        os.killpg(process.pid, how)
        ran = running.Ran(tmp_path, process.wait(20), process.stdout.read().decode())
    for _ in range(100):
        if processes_in(tmp_path):
            time.sleep(0.1)
    assert processes_in(tmp_path) == []
    if how == signal.SIGINT:
        assert ran.status == pytest.ExitCode.INTERRUPTED
        assert not ran.report["complete"]
        assert ran.report["devices"][0]["rules"][0]["id"] == "CREATE-OK"
