"""`clmem report`, and what its Markdown and HTML hold."""

import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from pytest_clmem.model.rules import get_rule
from pytest_clmem.model.text import one_line
from pytest_clmem.report.building import build_report
from pytest_clmem.report.markdown import render_markdown
from pytest_clmem.report.page import render_html
from tests.report import samples
from tests.report.samples import DATA_RULE, case, device, run, save, troubled_device

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def reports(tmp_path):
    clean = device([case(DATA_RULE)], driver_version="2.0")
    return save(tmp_path / "a.json", run(troubled_device())), save(tmp_path / "b.json", run(clean))


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("out.html", [], "<!DOCTYPE"),
        ("out.md", [], "# OpenCL"),
        ("summary", ["--format=markdown"], "# OpenCL"),
        (None, [], "# OpenCL"),
        (None, ["--format=html"], "<!DOCTYPE"),
    ],
)
def test_format_follows_the_option_or_the_name(clmem, reports, tmp_path, name, options, start):
    status, output, _ = clmem("report", reports[1], *options, *(["-o", tmp_path / name] if name else []))
    assert status == 0
    assert ((tmp_path / name).read_text() if name else output).startswith(start)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.json", "never JSON"), ("link", "one of the reports"), (".", "is a folder"), ("a.json/x.md", "Cannot write")],
)
def test_output_never_replaces_a_report(clmem, reports, tmp_path, name, cause):
    before = reports[0].read_text()
    (tmp_path / "link").symlink_to(reports[0])
    status, _, errors = clmem("report", *reports, "-o", tmp_path / name)
    assert (status, cause in errors, reports[0].read_text()) == (2, True, before)


def test_no_report_is_an_error(clmem):
    status, _, errors = clmem("report")
    assert (status, "at least one report.json" in errors) == (2, True)


def test_markdown_gives_verdicts_then_data_faults_then_error_codes(clmem, reports):
    text = clmem("report", *reports)[1]
    parts = ["Data at risk", "No faults found", f"### {DATA_RULE}", samples.CRASH_RULE, samples.ERROR_RULE]
    assert sorted(parts, key=text.index) == parts
    for part in get_rule(DATA_RULE).url, samples.CALLS[0], "--clmem-device=acme.gpu0", "16 of 80 cases":
        assert part in text


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ({"label": "acme.gpu1"}, ["acme.gpu0", "acme.gpu1"]),
        ({"driver_version": "2.0"}, ["acme.gpu0 1.0", "acme.gpu0 2.0"]),
        ({"host": "rack2"}, ["acme.gpu0 rack1", "acme.gpu0 rack2"]),
        ({}, ["acme.gpu0 #1", "acme.gpu0 #2"]),
    ],
)
def test_like_devices_are_told_apart(second, names):
    merged = [build_report(run(device([case(DATA_RULE)], **info))) for info in ({}, second)]
    assert re.findall("<th>(acme.*)</th>", GITHUB.render(render_markdown(merged))) == names


def test_odd_text_stays_text_in_markdown():
    results = run(samples.odd_device(), notes=[samples.ODD_TEXT], options={"baseline": ["known.toml"]})
    text = render_markdown([build_report(results)])
    page = GITHUB.render(text)
    assert not re.search("<img|<em>|<code>e|</title>|href=.d|<h1>f|[\x00\x1b\u202e]", page)
    first_row = page.partition("<tbody>")[2].partition("</tr>")[0]
    assert unescape(first_row).count(one_line(samples.ODD_TEXT)) == 4  # name, host, platform and driver
    assert f"Known to the baseline: {one_line(samples.ODD_TEXT)}" in unescape(page)


def test_thousands_of_findings_stay_within_the_size_limits():
    faults = [samples.WRONG_CODE | {"summary": f"{number} {'x' * 2000}", "detail": "y" * 400} for number in range(1400)]
    cases = [case(samples.ERROR_RULE, mode=str(number), **fault) for number, fault in enumerate(faults)]
    report = build_report(run(device([*cases, case(DATA_RULE, **samples.WRONG_DATA)])))
    for text, limit in (render_markdown([report]), 2**20), (render_html([report]), 3e6):
        assert len(text.encode()) < limit
        assert "lesser findings left out" in text
        assert samples.WRONG_DATA["detail"] in text


def test_page_of_ten_full_size_devices_is_under_3_mb():
    reports = [build_report(run(samples.full_size_device(number))) for number in range(2)] * 5
    page = render_html(reports)
    assert len(page.encode()) < 3e6
    assert page.count("<svg viewBox") == 10 * 8
    assert "lesser finding" not in page


def test_timings_that_no_scale_can_show_are_left_off_the_plots():
    timings = [samples.timing(0), samples.timing(seconds=1e-80), samples.timing(2**12) | {"gb_per_s": None}]
    timings.append(samples.timing(2**14) | {"seconds": dict.fromkeys(timings[0]["seconds"], 0)})
    page = render_html([build_report(run(device(timings=timings)))])
    assert len(re.findall('<path class="c0"', page)) == 1


def test_rule_from_a_later_catalogue_is_shown():
    page = render_html([build_report(run(device([case("FUTURE-RULE", **samples.WRONG_DATA)])))])
    assert "FUTURE-RULE" in page
    assert "no text for the rule" in page
