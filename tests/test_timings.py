"""Timings, the profile and the timing gate. How fast anything is belongs to benchmarks/."""

import json

import pytest

TIMINGS = "suites/test_timings.py"
A_FEW = TIMINGS, "-k", "(test_write or test_map) and storage:default and 16MiB"


def profile(ran):
    assert ran.status == 0, ran
    found = ran.report["devices"][0]["profile"]
    return found, {fact["question"]: fact["answer"] for fact in found["facts"]}


@pytest.mark.parametrize(
    ("mode", "alignment"), [("", 1), ("align=16", 16), ("align=128", 128), ("align=4096", 4096), ("separate", None)]
)
def test_alignment_threshold_is_found_exactly(suite, mode, alignment):
    found, _ = profile(suite(TIMINGS, "-k", "zero_copy_alignment", "--clmem-report=out", mode=mode))
    assert found["zero_copy_alignment"] == alignment


@pytest.mark.parametrize(("mode", "answer"), [("", "zero-copy"), ("separate", "hidden copy")])
def test_pointer_identity_is_not_taken_for_zero_copy(suite, mode, answer):
    _, facts = profile(suite(TIMINGS, "-k", "when_bytes_move", "--clmem-report=out", mode=mode))
    assert facts["USE_HOST_PTR buffer"] == answer


def test_whole_profile_has_advice_and_every_operation(suite):
    ran = suite(TIMINGS, "--clmem-report=out", "--clmem-check-calls", mode="separate")
    found, _ = profile(ran)
    operations = {timing["operation"] for timing in ran.report["devices"][0]["timings"]}
    assert operations == {"write", "read", "map", "unmap", "copy", "fill", "migrate", "round-trip"}
    assert found["advice"]
    assert {belief["verdict"] for belief in found["beliefs"]} >= {"holds", "does not hold"}


def test_bandwidth_is_given_only_where_bytes_move(suite, tmp_path):
    ran = suite(*A_FEW, "--benchmark-json=b.json", "--benchmark-autosave")
    records = json.loads((tmp_path / "b.json").read_text())["benchmarks"]
    assert len(records) == len(ran.having("passed")) == 10
    assert all(("gb_per_s" in each["extra_info"]) == each["name"].startswith("test_write") for each in records)
    assert all(each["fullname"].startswith(TIMINGS) and each["stats"]["rounds"] > 2 for each in records)
    assert "(0001" in suite(*A_FEW, "--benchmark-compare").output


def test_crash_loses_only_its_own_timings(suite, tmp_path):
    ran = suite(*A_FEW, "--benchmark-json=b.json", fault="crash-every-map")
    saved = [each["name"] for each in json.loads((tmp_path / "b.json").read_text())["benchmarks"]]
    assert saved == [case.name for case in ran.having("passed")] != []
    assert ran.having("failure")


def test_wrong_data_fails_a_timing(suite):
    ran = suite(*A_FEW, fault="read-short-large")
    assert any("the data is wrong" in case.text for case in ran.having("failure")), ran


def test_benchmark_skip_and_only(suite):
    both = TIMINGS, "suites/test_profiling.py", "-k", "test_device_profiles or (test_fill and storage:default and 4KiB)"
    for option, runs in (("--benchmark-skip", "test_device_profiles"), ("--benchmark-only", "test_fill")):
        assert [case.name.partition("[")[0] for case in suite(*both, option).having("passed")] == [runs]


def test_users_benchmark_is_recorded(suite, tmp_path):
    (tmp_path / "test_own.py").write_text("def test_it(benchmark, clmem_queue): benchmark.pedantic(clmem_queue.finish)")
    assert "Name (time in" in suite("test_own.py", "--benchmark-json=b.json").output
    assert len(json.loads((tmp_path / "b.json").read_text())["benchmarks"]) == 1


def test_timing_gate_measures_again_and_fails_only_what_is_slower(suite, tmp_path):
    one = TIMINGS, "-k", "test_write and storage:default-host:ordinary-size:16MiB"
    report = suite(*one, "--clmem-report=out").report
    timing = report["devices"][0]["timings"][0]
    for seconds, says in ((100.0, "0 measured again, 0 slower"), (1e-6, "1 measured again, 1 slower")):
        timing.update(seconds=dict.fromkeys(timing["seconds"], seconds), memcpy_gb_per_s=None)
        (tmp_path / "old.json").write_text(json.dumps(report))
        ran = suite(*one, "--clmem-timing-gate=old.json")
        assert says in ran.output
        assert ran.status == (seconds < 1)
    other = suite(TIMINGS, "-k", "test_fill and 4KiB", "--clmem-timing-gate=old.json")
    assert other.status == 1
    assert "found no timing of this run" in other.output
