import re
from itertools import groupby
from pathlib import Path
from typing import get_args

import pytest

from pytest_clmem.model import rules
from pytest_clmem.model.errors import BadInput
from pytest_clmem.model.rules import Rule, RuleClass, RuleKind, all_rules, get_rule, match_rules

VERSIONS = {(1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2), (3, 0), (3, 1)}


def ids(found):
    return [rule.id for rule in found]


def test_a_rule_carries_all_that_a_failure_message_needs():
    assert get_rule("MIGRATE-KEEPS") == Rule(
        id="MIGRATE-KEEPS",
        area="Migration",
        requires="A migration to the host or to a device must preserve the contents, "
        "unless it has CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED.",
        since=(1, 2),
        rule_class="D",
        kind="data",
        section="Migrating Memory Objects",
        url="https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_API.html#migration-flags-table",
        reasoning="A separate flag exists to give up the contents, so without it they are kept.",
    )


def test_every_rule_is_well_formed():
    for rule in all_rules().values():
        assert re.fullmatch(r"[A-Z]+(-[A-Z0-9]+)+", rule.id)
        assert rule.since in VERSIONS, rule.id
        assert rule.rule_class in get_args(RuleClass), rule.id
        assert rule.kind in get_args(RuleKind), rule.id
        assert rule.requires.endswith("."), rule.id
        assert rule.section, rule.id
        assert re.fullmatch(r"https://registry\.khronos\.org/\S+\.html#[\w.-]+", rule.url), rule.id


def test_every_derived_rule_gives_its_reasoning():
    assert ids(rule for rule in all_rules().values() if rule.rule_class == "D" and not rule.reasoning) == []


def test_rules_about_error_codes_never_read_as_data_faults():
    assert {rule.kind for rule in match_rules(["ERR-*"])} == {"error"}


def test_no_id_is_defined_in_two_files():
    files = Path(rules.__file__).with_name("catalogue").glob("*.toml")
    defined = [found for path in files for found in re.findall(r"^\[rules\.(.+)\]$", path.read_text(), re.M)]
    assert sorted(defined) == sorted(all_rules())


def test_areas_come_whole_and_in_their_stated_order():
    areas = [area for area, _ in groupby(rule.area for rule in all_rules().values())]
    assert len(areas) == len(set(areas))
    assert areas[:3] == ["Creation and flags", "Host pointers", "Host access flags"]


def test_only_rules_that_never_fail_a_run_are_untestable():
    untestable = {rule.id: rule.rule_class for rule in all_rules().values() if rule.untestable}
    assert untestable == {"ERR-ALLOCATION": "R", "ERR-RESOURCES": "R", "ERR-MAP-FAILURE": "R"}


def test_ids_and_globs_may_be_in_any_case():
    assert get_rule("map-ok").id == "MAP-OK"
    assert ids(match_rules(["map-ptr-id*"])) == ["MAP-PTR-IDENTITY", "MAP-PTR-IDENTITY-SUB"]


def test_matches_come_once_each_in_catalogue_order():
    assert ids(match_rules(["UNMAP-OK", "*MAP-OK", "CREATE-OK"])) == ["CREATE-OK", "MAP-OK", "UNMAP-OK"]


def test_a_misspelt_id_gets_the_nearest():
    with pytest.raises(BadInput, match=r"no rule 'UNMAP-VISABLE'\. Did you mean UNMAP-VISIBLE"):
        get_rule("UNMAP-VISABLE")


def test_one_glob_that_matches_nothing_is_refused_among_good_ones():
    with pytest.raises(BadInput, match=r"No rule matches 'MIGRTE-KEEP\*'\. Did you mean MIGRATE-KEEPS"):
        match_rules(["MAP-*", "MIGRTE-KEEP*"])


def test_a_bare_prefix_gets_its_glob():
    with pytest.raises(BadInput, match=r"Did you mean 'MIGRATE-\*'\?"):
        match_rules(["migrate"])
