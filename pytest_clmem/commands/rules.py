"""`clmem rules`: list each rule, its source and its cases."""

from __future__ import annotations

import argparse
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby

from pytest_clmem.model.rules import Rule, match_rules
from pytest_clmem.runner.collection import suite_files, tests_in

_Tests = Mapping[str, list[str]]
_INTRODUCTION = """\
# Rules

Written by `clmem rules --markdown`. Class M: the specification states the rule. D: it follows from what is stated.
R: the text is unclear, so a breach only warns. The version is the first that a rule holds for.
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("glob", nargs="*", metavar="GLOB", help="only these rules, such as 'MAP-*'")
    parser.add_argument("--markdown", action="store_true", help="write the page docs/rules.md to standard output")


def run(args: argparse.Namespace) -> int:
    rules = match_rules(args.glob or ["*"])
    print("\n".join((_markdown if args.markdown else _text)(rules, tests_by_rule())))
    return 0


def tests_by_rule() -> _Tests:
    tests = defaultdict(list)
    for path in suite_files():
        for test in tests_in(path):
            if test.demands.rule:
                tests[test.demands.rule.id].append(test.id)
    return tests


def _text(rules: list[Rule], tests: _Tests) -> Iterator[str]:
    for rule in rules:
        yield "{}  (class {}, OpenCL {}.{}, {})".format(rule.id, rule.rule_class, *rule.since, rule.area)
        for text in filter(None, (rule.requires, rule.reasoning, rule.untestable and f"No case: {rule.untestable}")):
            yield textwrap.indent(textwrap.fill(text, 110), "    ")
        yield f"    {rule.section}, {rule.url}"
        yield from (f"    {test}" for test in tests[rule.id])


def _markdown(rules: list[Rule], tests: _Tests) -> Iterator[str]:
    yield _INTRODUCTION.rstrip()
    for area, alike in groupby(rules, lambda rule: rule.area):
        yield f"\n## {area}\n\n| Rule | Class | Since | Requires | Cases |\n|---|---|---|---|---|"
        for rule in alike:
            links = [f"[{name}](../{path})" for path, _, name in (test.partition("::") for test in tests[rule.id])]
            requires = " ".join(filter(None, (rule.requires, rule.reasoning, f"([{rule.section}]({rule.url}))")))
            cells = (
                rule.id,
                rule.rule_class,
                "{}.{}".format(*rule.since),
                requires,
                ", ".join(links) or f"None: {rule.untestable}",
            )
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
