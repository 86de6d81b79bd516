"""What a run's `report.json` says."""

import json
from pathlib import Path

import jsonschema
import pytest

from pytest_clmem.model.errors import BadInput
from pytest_clmem.report import page
from pytest_clmem.report.building import build_report
from pytest_clmem.report.loading import load_report
from pytest_clmem.report.writing import check_writable, write_reports
from tests.report import samples
from tests.report.samples import DATA_RULE, FLAGS, WRONG_DATA, case, device, run, save, troubled_device

SCHEMA = Path(__file__).parents[2] / "docs" / "report.schema.json"


def test_published_schema_is_current(clmem):
    status, printed, _ = clmem("report", "--schema")
    assert (status, printed) == (0, SCHEMA.read_text()), "run: clmem report --schema > docs/report.schema.json"
    jsonschema.Draft202012Validator.check_schema(json.loads(printed))


def test_written_report_fits_the_schema_and_reads_back(tmp_path):
    results = run(troubled_device(), device([case(DATA_RULE, **samples.NO_KERNELS)]), device())
    write_reports(results, tmp_path)
    jsonschema.validate(json.loads((tmp_path / "report.json").read_text()), json.loads(SCHEMA.read_text()))
    assert load_report(tmp_path) == build_report(results)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "report.json"]


def test_report_holds_the_run_and_each_device(tmp_path):
    report = json.loads(save(tmp_path / "r.json", run(troubled_device(), seed=7)).read_text())
    (found,) = report["devices"]
    assert (report["format_version"], report["seed"], report["full_qualification"]) == (1, 7, True)
    assert (found["host"], found["device"]["name"], found["level"]) == ("rack1", "Acme 9000", "data")
    assert {rule["id"]: rule["status"] for rule in found["rules"]} == {
        "CREATE-OK": "pass",
        "CREATE-ANY-SIZE": "skip",
        DATA_RULE: "fail",
        samples.CRASH_RULE: "crash",
        samples.ERROR_RULE: "fail",
    }
    assert [fault["risk"] for fault in found["faults"]] == ["data", "crash", "error-code"]
    assert [timing["size"] for timing in found["timings"]] == [2**12, 2**20, 2**26]
    assert found["profile"]["zero_copy_alignment"] is None


def test_fault_lists_every_failing_case():
    results = troubled_device()
    fault = build_report(run(results)).devices[0].faults[0]
    assert fault.case_ids == [each.id for each in results.cases if each.kind == "data"]
    assert (fault.count, fault.out_of, fault.shared) == (16, 80, {"storage": ["USE_HOST_PTR"]})


def test_flag_marks_tell_all_some_none_and_untested():
    cases = [case(DATA_RULE, FLAGS[0], **WRONG_DATA), case(DATA_RULE, FLAGS[1], **WRONG_DATA)]
    cases += [case(DATA_RULE, FLAGS[1], "WRITE"), case(DATA_RULE, FLAGS[2]), case(DATA_RULE, FLAGS[3], **samples.SKIP)]
    assert build_report(run(device(cases))).devices[0].faults[0].flags == "Ffp" + "-" * 77


@pytest.mark.parametrize(
    ("cases", "changes", "reason"),
    [
        ([], {"complete": False}, "incomplete"),
        ([], {"narrowed_by": ["-k map"]}, "-k map"),
        ([case(DATA_RULE, **samples.NO_KERNELS)], {}, "1 case did not run"),
    ],
)
def test_partial_run_is_no_full_qualification(tmp_path, clmem, cases, changes, reason):
    write_reports(run(device([case("CREATE-OK"), *cases]), **changes), tmp_path)
    assert not load_report(tmp_path).full_qualification
    for text in (tmp_path / "report.html").read_text(), clmem("report", tmp_path)[1]:
        assert reason in text.partition("Not a full qualification")[2].partition("\n")[0]


@pytest.mark.parametrize("devices", [[], [device()], [device([case("CREATE-OK", **samples.SKIP)])]])
def test_run_that_tested_nothing_is_no_qualification(tmp_path, devices):
    write_reports(run(*devices), tmp_path)
    assert not load_report(tmp_path).full_qualification
    assert "Nothing was tested" in (tmp_path / "report.html").read_text()


def test_run_that_lost_a_driver_is_no_full_qualification():
    assert not build_report(run(device([case("CREATE-OK")]), unlisted_drivers=1)).full_qualification


def test_malformed_measurement_costs_only_itself(tmp_path):
    timings = [samples.timing(), {"id": "mine"}, samples.timing(seconds=float("nan")), {"id": object()}]
    write_reports(run(device([case("CREATE-OK")], timings=timings, profile={"advice": 3})), tmp_path)
    report = load_report(tmp_path)
    assert (len(report.devices[0].timings), report.devices[0].profile, len(report.notes)) == (1, {}, 4)


def test_huge_build_log_keeps_both_ends():
    log = {"detail": "first" + "x" * 10**6 + "last"}
    report = build_report(run(device([case(DATA_RULE, **samples.NO_KERNELS | log)])))
    detail = report.devices[0].faults[0].example.detail
    assert (detail[:5], detail[-4:], len(detail) < 10_000) == ("first", "last", True)


def test_json_is_written_even_if_the_page_cannot_be(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    (tmp_path / "report.html").write_text("an earlier run's verdict")
    monkeypatch.setattr(page, "render_html", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_reports(run(troubled_device()), tmp_path)
    assert load_report(tmp_path).devices[0].level == "data"
    assert not (tmp_path / "report.html").exists()


def test_writable_folder_is_made_and_left_empty(tmp_path):
    check_writable(tmp_path / "a" / "b")
    assert list((tmp_path / "a" / "b").iterdir()) == []


@pytest.mark.parametrize(
    ("folder", "cause"), [("file", "not a folder"), ("file/below", "Not a directory"), (".", "report.html is a folder")]
)
def test_unwritable_folder_is_refused(tmp_path, folder, cause):
    (tmp_path / "file").touch()
    (tmp_path / "report.html").mkdir()
    with pytest.raises(BadInput, match=f"Cannot write reports to .*{cause}"):
        check_writable(tmp_path / folder)
