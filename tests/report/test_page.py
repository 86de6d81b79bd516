"""`report.html` in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from pytest_clmem.model.rules import get_rule
from pytest_clmem.model.text import printable
from pytest_clmem.report.writing import write_reports
from tests.report import samples
from tests.report.samples import CRASH_RULE, DATA_RULE, ERROR_RULE, case, device, run, timing

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

FINDINGS = [DATA_RULE, CRASH_RULE, ERROR_RULE]
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
CENTRES = """labels => labels.map(label => {
    const box = label.getBBox();
    return [label.textContent, [box.x + box.width / 2, box.y + box.height / 2]];
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), timeout=300_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The page of ten devices, of which the last is clean."""
    devices = [samples.troubled_device(f"acme.gpu{number}") for number in range(9)]
    devices[0].timings += [timing(storage="USE_HOST_PTR"), timing(operation="unmap") | {"gb_per_s": None}]
    folder = tmp_path_factory.mktemp("lab")
    write_reports(run(*devices, device([case(DATA_RULE, label="good.cpu0")], label="good.cpu0")), folder)
    return folder


@pytest.fixture
def visit(browser):
    """Opens a report offline. No page may raise an error or ask for another file."""
    complaints, pages = [], []

    def open_page(folder, **settings):
        url = (folder / "report.html").as_uri()
        page = browser.new_page(offline=True, **settings)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: request.url == url or complaints.append(request.url))
        page.goto(url)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


def shown(page, selector):
    return page.locator(f"{selector}:visible").all_text_contents()


def test_verdict_comes_first_and_a_failure_opens_to_its_evidence(visit, lab):
    page = visit(lab, java_script_enabled=False)
    assert shown(page, "h2")[:2] == ["Verdict", "Findings"]
    assert shown(page, ".headline") == ["Data at risk"] * 9 + ["No faults found"]
    assert shown(page, ".finding .rule") == FINDINGS
    assert shown(page, ".finding pre") == []

    finding = page.locator(".finding").first
    finding.locator("summary").first.click()
    for part in get_rule(DATA_RULE).requires, "byte 17 is 0x00", samples.CALLS[0], "--clmem-device=acme.gpu0":
        assert part in finding.inner_text()
    assert finding.locator("a").first.get_attribute("href") == get_rule(DATA_RULE).url
    assert shown(finding.locator(".grid").first, "tr:has(.all) th") == ["USE_HOST_PTR"]
    assert len(shown(finding.locator(".grid").first, "td")) == 80


def test_filters_narrow_findings_and_rules(visit, lab):
    page = visit(lab)

    def remaining():
        return shown(page, ".finding .rule"), [text.strip() for text in shown(page, "#matrix .rule")]

    page.select_option("[name=status]", "crash")
    assert remaining() == ([CRASH_RULE], [CRASH_RULE])
    page.select_option("[name=status]", "skip")
    assert remaining() == ([], ["CREATE-ANY-SIZE"])
    page.select_option("[name=status]", "problems")
    assert remaining() == (FINDINGS, FINDINGS)
    page.select_option("[name=area]", get_rule(ERROR_RULE).area)
    assert remaining() == ([ERROR_RULE], [ERROR_RULE])
    page.select_option("[name=area]", "")
    page.fill("[name=text]", "STALE kernel")
    assert remaining() == ([DATA_RULE], [DATA_RULE])
    page.select_option("[name=device]", label="good.cpu0")
    assert remaining() == ([], [])
    assert shown(page, "#no-finding") == ["No finding matches the filters."]


def test_matrix_has_a_cell_for_each_device_that_leads_to_the_failure(visit, lab):
    page = visit(lab)
    row = page.locator(f"#matrix tr[data-rule={DATA_RULE}]")
    assert [text.strip() for text in shown(row, "td")] == ["fail"] * 9 + ["pass"]
    page.select_option("[name=status]", "pass")  # which hides the finding, but not the row
    row.locator("td a").nth(3).click()
    assert "--clmem-device=acme.gpu3" in page.locator(".finding[open]").inner_text()


def test_plots_put_each_timing_where_the_axes_say(visit, lab):
    page = visit(lab)
    centres = dict(page.eval_on_selector_all("#latency-axes text", CENTRES))
    # The unmap took 1 ms at 1 MiB and moved no bytes.
    chart = page.locator(".chart").first
    assert chart.locator("[aria-label*=bandwidth] .c1").count() == 0
    stroke = chart.locator("[aria-label*=latency] .c1").get_attribute("d")
    x, y = map(int, re.match(r"M(\d+) (\d+)", stroke).groups())
    assert (x, y) == pytest.approx((centres["1 MiB"][0], centres["1 ms"][1]), abs=3)
    assert "Bandwidth (GB/s)" in page.locator("#bandwidth-axes").text_content()


def test_profile_has_advice_and_a_choice_of_storage(visit, lab):
    panel = visit(lab).locator("#profiles .panel").first
    assert "Write from pinned memory." in panel.inner_text()
    panel.get_by_text("The figures", exact=True).click()
    assert [text.strip() for text in shown(panel, ".figures td")][-2] == "1 ms ±8%"
    assert shown(panel, ".legend li") == ["write blocking", "unmap blocking", "the host's memcpy"]
    panel.locator("select").select_option(label="USE_HOST_PTR")
    assert shown(panel, ".legend li") == ["write blocking", "the host's memcpy"]
    assert len(shown(panel, "[aria-label*=latency] path")) == 1


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_page_fits_the_screen_and_follows_the_theme(visit, lab, width, scheme):
    page = visit(lab, viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_odd_text_stays_text(visit, tmp_path):
    write_reports(run(samples.odd_device(), notes=[samples.ODD_TEXT], narrowed_by=[samples.ODD_TEXT]), tmp_path)
    page = visit(tmp_path)
    assert page.locator("img").count() == 0
    for selector in ".verdict h3", ".finding pre", ".notice.not-run", "#profiles li", "figcaption":
        assert page.locator(selector).first.text_content().strip() == printable(samples.ODD_TEXT)
