"""scripts/refresh_reports.py, and the files that it keeps in reports/."""

import os
import subprocess
import sys
from pathlib import Path

from pytest_clmem.report.loading import load_report
from tests.report import samples
from tests.report.samples import DATA_RULE, case, device, run, save

CHECKOUT = Path(__file__).parents[2]


def refresh(folder, *arguments, env=os.environ):
    command = [sys.executable, CHECKOUT / "scripts" / "refresh_reports.py", "--folder", folder, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


def test_imported_report_loses_its_host_and_paths_and_nothing_else(tmp_path):
    log = "lab7.example.org: -I/home/ann/inc /home/ann/.cache/k.cl:3: read/write at 2 GB/s on lab7, see https://a.b/c/d"
    cases = [case(DATA_RULE, **samples.WRONG_DATA | {"detail": log}), *(case("CREATE-OK", f) for f in samples.FLAGS)]
    source = save(tmp_path / "made.json", run(device(cases, "lab7.example.org"), notes=["'/usr/lib/a.so' crashed"]))
    assert refresh(tmp_path / "reports", "--import", "acme", source).returncode == 0

    expected = load_report(source)
    expected.devices[0].host, expected.notes = "", ["'.../a.so' crashed"]
    cleaned = "HOST: -I.../inc .../k.cl:3: read/write at 2 GB/s on HOST, see https://a.b/c/d"
    expected.devices[0].faults[0].example.detail = cleaned
    assert load_report(tmp_path / "reports" / "acme.json") == expected


def test_incomplete_run_does_not_replace_a_report(tmp_path):
    kept = save(tmp_path / "acme.json", run(samples.troubled_device()))
    before = kept.read_text()
    done = refresh(tmp_path, "--import", "acme", save(tmp_path / "cut", run(device([case(DATA_RULE)]), complete=False)))
    assert (done.returncode, "incomplete" in done.stderr, kept.read_text()) == (1, True, before)


def test_table_groups_drivers_and_links_each_reproducer_to_its_own_rule(tmp_path):
    for name in "acme-1.0", "acme-2.0":
        save(tmp_path / f"{name}.json", run(samples.troubled_device()))
    (tmp_path / "findings").mkdir()
    (tmp_path / "findings" / f"acme-2.0-{samples.CRASH_RULE}-segv.c").touch()
    assert refresh(tmp_path, "--table").returncode == 0
    rows = [line for line in (tmp_path / "README.md").read_text().splitlines() if line.startswith("| [")]
    names = [row[3:].partition("]")[0] for row in rows]
    assert names == ["acme-1.0", "acme-2.0", DATA_RULE, samples.CRASH_RULE, samples.ERROR_RULE]
    assert rows[2].endswith("| acme-1.0 (16), acme-2.0 (16) |  |")
    assert rows[3].endswith(f"| [acme-2.0](findings/acme-2.0-{samples.CRASH_RULE}-segv.c) |")


def test_committed_table_links_every_reproducer():
    reports = CHECKOUT / "reports"
    programs = [f"findings/{path.name}" for path in reports.glob("findings/*.c")]
    table = (reports / "README.md").read_text()
    assert programs
    assert [program for program in programs if f"({program})" not in table] == []
