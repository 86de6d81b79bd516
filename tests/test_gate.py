"""Baselines: what turns the gate red, and how their files are read and written."""

import pytest

from pytest_clmem.model.baseline import load_baselines
from pytest_clmem.model.errors import BadInput

RULE, FAULT = "--clmem-rule=ERR-MAP-SIZE-ZERO,INFO-TYPE", "map-size-zero-wrong-code"
BASELINE = """format_version = 1
[[driver]]
platform = "*"
version = "*"
[[driver.known]]
rule = "ERR-MAP-SIZE-ZERO"
status = "fail"
reason = "Seen before."
"""


@pytest.mark.parametrize(
    ("change", "fault", "says"),
    [
        (("", ""), FAULT, "Gate: green"),
        (("", ""), "", "(fixed)"),
        (('"fail"', '"crash"'), FAULT, "(changed)"),
        (('version = "*"', 'version = "0.0"'), FAULT, "(new)"),
        (("status", "where = { offset = 64 }\nstatus"), FAULT, "4 cases failed that no baseline expects (new)"),
        (("status", "flaky = true\nstatus"), "", "Gate: green"),
        (("status", "flaky = true\nmessage = '* gave CL_INVALID_BUFFER_SIZE*'\nstatus"), FAULT, "Gate: green"),
        (("status", "flaky = true\nmessage = 'another'\nstatus"), FAULT, "(new)"),
    ],
)
def test_standing_decides_the_gate(suite, tmp_path, change, fault, says):
    (tmp_path / "known.toml").write_text(BASELINE.replace(*change, 1))
    ran = suite(RULE, "--clmem-baseline=known.toml", fault=fault)
    assert says in ran.output, ran
    assert ran.status == (says != "Gate: green")
    assert bool(ran.having("failure")) == bool(ran.status)
    assert ("Wrong error codes only" in ran.output) == bool(fault)


def test_sure_case_of_a_flaky_fault_notices_its_fix_and_prints_with_it(suite, tmp_path):
    sure = BASELINE.replace("status", "where = { offset = 64 }\nstatus")
    wide = BASELINE[BASELINE.index("[[driver.known]]") :].replace("status", "flaky = true\nstatus")
    (tmp_path / "known.toml").write_text(sure + wide)
    ran = suite(RULE, "--clmem-baseline=known.toml", fault=FAULT)
    assert ran.status == 0, ran
    assert ran.output.count("  ERR-MAP-SIZE-ZERO: ") == 1
    assert "[known]\n      8 of 8 cases" in ran.output
    assert "4 cases passed that the baseline expects to fail" in suite(RULE, "--clmem-baseline=known.toml").output


@pytest.mark.parametrize(("rule", "fault"), [("ERR-MAP-SIZE-ZERO", FAULT), ("MAP-OK", "crash-every-map")])
def test_written_baseline_holds_on_another_model_of_device(suite, rule, fault):
    assert suite(f"--clmem-rule={rule}", "--clmem-write-baseline=known.toml", fault=fault).status == 1
    again = suite(f"--clmem-rule={rule}", "--clmem-baseline=known.toml", fault=fault, device_name="Another")
    assert again.status == 0, again
    assert suite(f"--clmem-rule={rule}", "--clmem-baseline=known.toml").status == 1


def test_rewriting_keeps_reasons_and_comments(suite, tmp_path):
    text = f"# Ours.\n{BASELINE}"
    (tmp_path / "known.toml").write_text(text)
    suite(RULE, "--clmem-write-baseline=known.toml", fault="type-query-of-sub-buffer")
    written = (tmp_path / "known.toml").read_text()
    assert all(part in written for part in ("# Ours.", "Seen before.", 'rule = "INFO-TYPE"'))


def test_warning_is_green_unless_strict(suite):
    ran = suite("--clmem-rule=MAPCOUNT-VALUE", fault="map-count-is-a-flag")
    assert (ran.status, ran.having("failure")) == (0, [])
    assert "No faults found, with warnings" in ran.output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bom_and_crlf_read_like_a_clean_file(tmp_path, encoding):
    path = tmp_path / "known.toml"
    path.write_text(BASELINE)
    clean = load_baselines([path])
    path.write_bytes(BASELINE.replace("\n", "\r\n").encode(encoding))
    assert load_baselines([path]) == clean


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"fail"', '"fail'), "line 7: "),
        (('"fail"', '"failed"'), "line 7: status is one of"),
        (("reason", "raeson"), "line 8: unknown key 'raeson'. Did you mean reason"),
        (("SIZE-ZERO", "SIZE-ZER0"), "line 6: No rule matches"),
        (("= 1", "= 2"), "line 1: format 2 is newer"),
    ],
)
def test_broken_baseline_gives_file_and_line(tmp_path, change, message):
    path = tmp_path / "known.toml"
    path.write_text(BASELINE.replace(*change))
    with pytest.raises(BadInput) as refusal:
        load_baselines([path])
    assert f"{path}, {message}" in str(refusal.value)


def test_bundled_baselines_load_and_give_reasons():
    sections = load_baselines(["bundled"])
    assert len(sections) == 8
    assert all(section.entries for section in sections)
