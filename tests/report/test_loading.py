"""Which files the commands read, and how they refuse the rest."""

import json

import pytest

from pytest_clmem.report.loading import MAX_DEPTH, MAX_MEBIBYTES, load_report
from tests.report.samples import run, save, troubled_device


@pytest.fixture
def good(tmp_path):
    return save(tmp_path / "good.json", run(troubled_device(name="Ärger™ 9000")))


def changed(*place, to):
    def change(text):
        document = inner = json.loads(text)
        for step in place[:-1]:
            inner = inner[step]
        inner[place[-1]] = to
        return json.dumps(document)

    return change


def nested(depth):
    return json.loads("[" * depth + "0" + "]" * depth)


REFUSED = {
    "empty": (lambda text: " \n", "is empty"),
    "cut in a string": (lambda text: text[: text.index("Acme") + 2], "is truncated"),
    "cut after a brace": (lambda text: text[: text.index("}") + 1], "is truncated"),
    "cut by a byte": (lambda text: text.rstrip()[:-1], "is truncated"),
    "twice over": (lambda text: text * 2, "is not valid JSON: Extra data"),
    "the page": (lambda text: "<!DOCTYPE html>", "give the report.json"),
    "binary": (lambda text: b"\x1f\x8b\x08\x80\xff", "is not JSON"),
    "another tool's": (lambda text: '{"machine_info": {}, "benchmarks": []}', "is not a pytest-clmem report"),
    "a list": (lambda text: "[1]", "is not a pytest-clmem report"),
    "newer": (changed("format_version", to=2), "has report format 2, and this release reads up to format 1"),
    "true for a version": (changed("format_version", to=True), "format_version must be one of 1"),
    "too large": (lambda text: text + " " * MAX_MEBIBYTES * 2**20, f"larger than {MAX_MEBIBYTES} MiB"),
    "too deep": (changed("options", "x", to=nested(MAX_DEPTH - 1)), f"deeper than {MAX_DEPTH} levels"),
    "far too deep": (lambda text: "[" * 10**6, f"deeper than {MAX_DEPTH} levels"),
    "a long number": (lambda text: text.replace('"seed": 0', '"seed": ' + "9" * 5000), "out of range"),
    "not a number": (changed("seconds", to=float("nan")), "seconds is out of range"),
    "a wrong type": (changed("devices", 0, "rules", to={}), "devices[0].rules must be of type array, not object"),
    "a wrong status": (changed("devices", 0, "rules", 1, "status", to="ok"), "devices[0].rules[1].status must be"),
    "a missing field": (changed("devices", 0, to={}), "devices[0] lacks the field 'device'"),
    "a short grid": (changed("devices", 0, "faults", 0, "flags", to="F"), "faults[0].flags must match"),
    "below zero": (changed("devices", 0, "timings", 0, "size", to=-1), "size must be at least 0"),
}


@pytest.mark.parametrize(("spoil", "cause"), REFUSED.values(), ids=REFUSED)
def test_bad_file_is_refused_by_name_and_cause(clmem, good, spoil, cause):
    bad, merged = good.with_name("bad.json"), good.with_name("merged.html")
    content = spoil(good.read_text())
    bad.write_bytes(content if isinstance(content, bytes) else content.encode())
    merged.write_text("earlier")
    for command in (["report", good, bad, "-o", merged], ["compare", good, bad]):
        status, output, errors = clmem(*command)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert str(bad) in errors
        assert cause in errors
    assert merged.read_text() == "earlier"


def test_nesting_up_to_the_limit_is_read(good):
    good.write_text(changed("options", "x", to=nested(MAX_DEPTH - 2))(good.read_text()))
    assert load_report(good).options["x"] == nested(MAX_DEPTH - 2)


def test_missing_file_is_named(clmem, tmp_path):
    assert clmem("report", tmp_path) == (
        2,
        "",
        f"clmem: Cannot read {tmp_path}/report.json: No such file or directory.\n",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_report_saved_again_by_another_tool_reads_the_same(good, encoding):
    again = good.with_name("again.json")
    text = json.dumps(json.loads(good.read_text()), indent="\t", ensure_ascii=False)
    again.write_text(text, encoding=encoding, newline="\r\n")
    assert load_report(again) == load_report(good)


def test_whole_numbers_may_be_written_with_a_point(clmem, good):
    again = good.with_name("again.json")
    again.write_text(json.dumps(json.loads(good.read_text(), parse_int=float)))
    assert clmem("report", again) == clmem("report", good)


def test_fields_of_a_later_release_are_passed_over(good):
    later = good.with_name("later.json")
    later.write_text(changed("devices", 0, "device", "cache_line", to=64)(good.read_text()))
    assert load_report(later) == load_report(good)
