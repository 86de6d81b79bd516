"""Time `clmem report` on 50 reports, against its limits of 10 s and 1 GB.

    python benchmarks/merge_reports.py [REPORT ...]

The reports, by default those in reports/, are taken in turn until there are 50, each from a host of its own.
"""

from __future__ import annotations

import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from pytest_clmem.report.loading import load_report
from pytest_clmem.report.writing import report_json

REPORTS, MOST_SECONDS, MOST_MEGABYTES = 50, 10, 1000


def copies(sources: list[Path], folder: Path) -> list[Path]:
    paths = []
    for number, report in enumerate(islice(cycle(map(load_report, sources)), REPORTS)):
        devices = [dataclasses.replace(each, host=f"rack{number}") for each in report.devices]
        paths.append(folder / f"{number}.json")
        paths[-1].write_text(report_json(dataclasses.replace(report, devices=devices)))
    return paths


def merge(reports: list[Path], output: Path) -> bool:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "pytest_clmem.cli", "report", *reports, "-o", output])
    _, status, usage = os.wait4(process.pid, 0)
    seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6
    if status:
        sys.exit("clmem report failed.")
    print(
        f"{output.name}: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{megabytes:.0f} MB of memory, {output.stat().st_size / 1e6:.1f} MB written"
    )
    return seconds <= MOST_SECONDS and megabytes <= MOST_MEGABYTES


def main() -> int:
    sources = [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parents[1].glob("reports/*.json"))
    if not sources:
        sys.exit("There is no report to merge. Name one, or run `make reports`.")
    with tempfile.TemporaryDirectory() as scratch:
        reports = copies(sources, Path(scratch))
        print(f"{REPORTS} reports, {sum(path.stat().st_size for path in reports) / 1e6:.1f} MB in all")
        within = [merge(reports, Path(scratch, name)) for name in ("merged.html", "merged.md")]
    print(f"{'Within' if all(within) else 'OVER'} the limits of {MOST_SECONDS} s and {MOST_MEGABYTES} MB.")
    return int(not all(within))


if __name__ == "__main__":
    sys.exit(main())
