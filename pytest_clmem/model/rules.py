"""The rules that a driver is held to, read from the files in `catalogue/`.

Each file holds one area: its `area` name, its `order` among the areas and a `[rules.ID]` table for each rule.
A rule's `anchor` is a place in the OpenCL API specification, unless the file names another `document`.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pytest_clmem.model.errors import BadInput, nearest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# Raise this whenever a released catalogue gains a rule or changes what one demands.
CATALOGUE_VERSION = 1

# M: the specification states it. D: it follows from what is stated. R: the text is unclear, so we only warn.
RuleClass = Literal["M", "D", "R"]
# What a broken rule puts at stake: bytes or pointers, the order of effects, a legal call or query, a code.
RuleKind = Literal["data", "ordering", "api", "error"]

_CATALOGUE = Path(__file__).with_name("catalogue")
_API_SPECIFICATION = "https://registry.khronos.org/OpenCL/specs/3.0-unified/html/OpenCL_API.html"


@dataclass(frozen=True)
class Rule:
    id: str
    area: str
    requires: str
    since: tuple[int, int]
    rule_class: RuleClass
    kind: RuleKind
    section: str
    url: str
    reasoning: str = ""  # why a class D rule follows from the specification
    untestable: str = ""  # why the rule can have no case


@cache
def all_rules() -> dict[str, Rule]:
    """Return every rule by its id, in catalogue order. The mapping is shared: do not change it."""
    areas = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(_CATALOGUE.glob("*.toml"))]
    areas.sort(key=lambda area: area["order"])
    return {rule_id: _read_rule(rule_id, area) for area in areas for rule_id in area["rules"]}


def get_rule(rule_id: str) -> Rule:
    """Return the rule with this id, written in any case."""
    rule = all_rules().get(rule_id.upper())
    if rule is None:
        raise _no_such_rule(f"There is no rule {rule_id!r}.", rule_id)
    return rule


def match_rules(globs: Iterable[str]) -> list[Rule]:
    """Return the rules that match any glob, in catalogue order. A glob that matches none is an error."""
    rules = all_rules()
    matched: set[str] = set()
    for glob in globs:
        found = [rule_id for rule_id in rules if fnmatchcase(rule_id, glob.upper())]
        if not found:
            raise _no_such_rule(f"No rule matches {glob!r}.", glob.replace("*", ""))
        matched.update(found)
    return [rule for rule_id, rule in rules.items() if rule_id in matched]


def _no_such_rule(problem: str, word: str) -> BadInput:
    family = f"{word.upper().rstrip('-')}-"
    if any(rule_id.startswith(family) for rule_id in all_rules()):
        hint = f" Did you mean '{family}*'?"
    else:
        hint = nearest(word, all_rules())
    return BadInput(f"{problem}{hint} `clmem rules` lists them all.")


def _read_rule(rule_id: str, area: dict[str, Any]) -> Rule:
    entry = area["rules"][rule_id]
    major, minor = entry["since"].split(".")
    document = area.get("document", _API_SPECIFICATION)
    return Rule(
        id=rule_id,
        area=area["area"],
        requires=entry["requires"],
        since=(int(major), int(minor)),
        rule_class=entry["class"],
        kind=entry["kind"],
        section=entry["section"],
        url=f"{document}#{entry['anchor']}",
        reasoning=entry.get("reasoning", ""),
        untestable=entry.get("untestable", ""),
    )
