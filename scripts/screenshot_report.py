#!/usr/bin/env python3
"""Retake docs/report.png from some reports, by default a few of those in reports/. It needs chromium on PATH."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from pytest_clmem.model.errors import BadInput
from pytest_clmem.report.loading import load_report
from pytest_clmem.report.page import render_html

CHECKOUT = Path(__file__).resolve().parents[1]
DRIVERS = ("nvidia", "intel", "pocl-7.1")


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("There is no chromium on PATH.")
    committed = (CHECKOUT / "reports" / f"{name}.json" for name in DRIVERS)
    html = render_html([load_report(path) for path in sys.argv[1:] or committed])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1200, "height": 1300})
        page.set_content(html)
        page.evaluate("document.querySelector('.finding:has(.grid)')?.setAttribute('open', '')")
        page.screenshot(path=CHECKOUT / "docs" / "report.png")


if __name__ == "__main__":
    try:
        main()
    except BadInput as problem:
        sys.exit(str(problem))
