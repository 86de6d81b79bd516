"""`clmem devices`, `clmem rules`, and the installed wheel."""

import sys
import zipfile

from pytest_clmem.commands.rules import tests_by_rule as cases_by_rule
from pytest_clmem.model.rules import all_rules
from tests import running


def test_devices_are_listed(clmem):
    ran = clmem("devices", device_name="A device")
    assert ran.status == 0
    assert all(part in ran.output for part in ("0:0", "A device", "usm"))
    assert clmem("devices", "nonesuch").status == 2


def test_rules_are_listed_with_their_cases(clmem):
    ran = clmem("rules", "map-read-current", "ERR-ALLOCATION")
    assert "suites/test_map_modes.py::test_read_map_shows_current_data" in ran.output
    assert "No case: " in ran.output


def test_each_rule_has_a_case_or_a_reason_for_none():
    cases = cases_by_rule()
    assert [rule.id for rule in all_rules().values() if bool(cases[rule.id]) == bool(rule.untestable)] == []


def test_rules_page_is_current(clmem):
    page = (running.ROOT / "docs" / "rules.md").read_text()
    assert page == clmem("rules", "--markdown").output, "run: clmem rules --markdown > docs/rules.md"


def test_wheel_runs_the_suite_with_the_checkouts_ids(tmp_path):
    built = running.run(tmp_path, [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", ".", running.ROOT])
    assert built.status == 0, built
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "empty").mkdir()
    env = running.environment("") | {"PYTHONPATH": str(tmp_path / "site")}
    listing = [sys.executable, "-m", "pytest", running.DEVICE, "--collect-only", "-q", "-p", "no:cacheprovider"]
    ids = [
        [line for line in ran.output.splitlines() if "::" in line]
        for ran in (running.run(tmp_path / "empty", listing, env), running.run(running.ROOT, listing, mode=""))
    ]
    assert ids[0] == ids[1]
    assert len(set(ids[0])) == len(ids[0]) > 12_000
    ran = running.run_pytest(tmp_path / "empty", ids[0][0], running.DEVICE, "--clmem-baseline=bundled", env=env)
    assert (ran.status, len(ran.cases)) == (0, 1), ran
    assert list((tmp_path / "site" / "pytest_clmem" / "baselines").glob("pocl-3.1.toml"))
