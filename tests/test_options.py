"""Selection, bad input, and pytest's own habits."""

import shlex
import sys

import pytest

from tests import running

FAULT = "map-read-stale-after-kernel"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--clmem-device=nonesuch", "No device matches 'nonesuch'. The devices are:\nP:D"),
        ("--clmem-rule=MAP-REED-CURRENT", "Did you mean MAP-READ-CURRENT"),
        ("--clmem-flags=USE_HOST", "Did you mean USE_HOST_PTR"),
        ("--clmem-flags=READ_ONLY+WRITE_ONLY", "No valid buffer"),
        ("--clmem-timeout=soon", "a positive number of seconds"),
        ("--clmem-seed=-1", "a whole number"),
        ("--clmem-baseline=missing.toml", "Cannot read the baseline"),
        ("--clmem-report=/proc/none", "Cannot write reports"),
        ("--clmem-timing-gate=missing.json", "missing.json"),
        ("--clmem-sequence=s1.xx", "damaged or cut short"),
    ],
)
def test_bad_option_is_refused_before_the_run(suite, option, message):
    ran = suite(option)
    assert ran.status == pytest.ExitCode.USAGE_ERROR, ran
    assert message in ran.output
    assert "Traceback" not in ran.output


def test_no_device_stops_only_the_tests_that_need_one(run, tmp_path):
    (tmp_path / "test_own.py").write_text("def test_needs(clmem_device): pass\ndef test_plain(): pass")
    env = running.environment() | {"OCL_ICD_VENDORS": "libnone.so"}
    for ran in (run("--clmem-device=all", env=env), run(env=env)):
        assert ran.status == pytest.ExitCode.USAGE_ERROR
        assert "No OpenCL device was found" in ran.output
    assert run("-k", "plain", env=env).status == 0


@pytest.mark.parametrize("narrowing", ["-k=nothing_at_all", "--clmem-rule=ERR-SVM-UNSUPPORTED"])
def test_run_that_tested_nothing_is_red(suite, narrowing):
    ran = suite(narrowing)
    assert ran.status != 0
    assert "nothing was tested" in ran.output


def test_narrowing_keeps_ids_and_is_no_qualification(suite):
    whole = {case.name for case in suite("--clmem-rule=MAP-OK").cases}
    ran = suite("--clmem-rule=map-ok", "--clmem-flags=USE_HOST_PTR+READ_ONLY,default")
    chosen = {name for name in whole if "READ_ONLY+USE_HOST_PTR" in name or "-default-" in name}
    assert {case.name for case in ran.cases} == chosen != set()
    assert "Not a full qualification" in ran.output


def test_failure_says_it_all_once_and_its_command_reruns_it(suite, run):
    ran = suite("--clmem-rule=MAP-READ-CURRENT", "--clmem-seed=7", fault=FAULT)
    text = ran.having("failure")[0].text
    for part in (
        "Requires: ",
        "Mapping Buffer Objects",
        "Device: ",
        "first wrong byte",
        "clEnqueueMapBuffer(",
        "clmem repro",
    ):
        assert part in text
    assert len(ran.having("failure")) > 10
    assert ran.output.count("Requires: ") == 1
    assert "all with writer=kernel" in ran.output
    again = run(*shlex.split(text.split("Rerun:")[1].splitlines()[0])[1:], fault=FAULT)
    assert [case.text.split(", found")[0] for case in again.cases] == [text.split(", found")[0]]


@pytest.mark.parametrize(
    ("names", "arguments"),
    [({"CI": "true"}, []), ({"CI": "true"}, ["-n2"]), ({}, ["-vv"]), ({}, [])],
    ids=["ci", "ci-xdist", "verbose", "plain"],
)
def test_short_summary_has_one_line_for_a_fault(run, names, arguments):
    env = running.environment(fault=FAULT) | names | {"COLUMNS": "400"}
    ran = run(running.DEVICE, "--clmem-rule=MAP-READ-CURRENT", *arguments, env=env)
    failures, summary = ran.output.split("short test summary info")
    assert failures.count("Requires: ") == failures.count("Rerun: ") == 1
    assert summary.splitlines()[1].endswith("] - MAP-READ-CURRENT: the data is wrong")
    assert "Requires: " not in summary


def test_one_line_tracebacks_name_the_fault(suite):
    ran = suite("--clmem-rule=MAP-READ-CURRENT", "--tb=line", "-rN", fault=FAULT)
    assert "MAP-READ-CURRENT: the data is wrong" in ran.output.splitlines()


def test_maxfail_last_failed_and_deselect(suite):
    rule = "--clmem-rule=MAP-READ-CURRENT"
    first = suite(rule, "--maxfail=2", fault=FAULT)
    assert len(first.having("failure")) == 2
    assert "the run is incomplete" in first.output
    assert [case.name for case in suite(rule, "--lf").cases] == [case.name for case in first.having("failure")]
    rest = suite(rule, "--deselect=suites/test_map_modes.py::test_read_map_shows")
    assert rest.cases
    assert not any("test_read_map_shows" in case.name for case in rest.cases)


def test_pdb_stops_inside_the_case(tmp_path):
    command = shlex.join(running.pytest_command(running.DEVICE, "--clmem-rule=MAP-READ-CURRENT", "--pdb", "-x"))
    ran = running.run(tmp_path, ["sh", "-c", f"printf 'where\\ncontinue\\n' | {command}"], fault=FAULT)
    assert "(Pdb)" in ran.output
    assert "test_map_modes.py(" in ran.output
    assert ran.status == 1


def test_projects_settings_do_not_leak_into_the_suite(run, tmp_path):
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\npython_files = x_*.py\nclmem_rule = INFO-TYPE\nfilterwarnings = error"
    )
    (tmp_path / "conftest.py").write_text("import pytest\n@pytest.fixture(autouse=True)\ndef broken(): assert False")
    ran = run(running.DEVICE, mode="")
    assert ran.status == 0, ran
    assert 0 < len(ran.cases) < 200


def test_unrelated_run_loads_and_collects_nothing_of_ours(tmp_path):
    (tmp_path / "test_plain.py").write_text(
        "import sys\ndef test_it(): assert not {'numpy', 'pyopencl', 'pytest_clmem.runner.run'} & set(sys.modules)"
    )
    (tmp_path / "pytest.ini").write_text("[pytest]\nclmem_device = all")
    ran = running.run(tmp_path, [sys.executable, "-m", "pytest"])
    assert " 1 passed" in ran.output
    assert "Gate" not in ran.output


def test_device_names_stay_text(suite):
    ran = suite("--clmem-rule=INFO-TYPE", fault="type-query-of-sub-buffer", device_name="\x1b[2J<b>&")
    assert "\x1b" not in ran.output
    assert "\\x1b[2J<b>&" in ran.having("failure")[0].text
