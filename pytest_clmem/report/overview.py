"""Arranges one report or many for reading. The HTML and the Markdown both show this."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pytest_clmem.model.results import STATUSES, Status
from pytest_clmem.model.rules import Rule, all_rules
from pytest_clmem.model.verdict import RISK_TITLES, RISKS, Risk, counted, function_of, worst
from pytest_clmem.report.document import DeviceReport, Fault, Report, RuleResult

_FEWEST_FINDINGS = 20


@dataclass(eq=False)
class Column:
    """One device in one run."""

    index: int
    run: Report
    results: DeviceReport
    name: str = ""  # tells it from every other column

    @property
    def caveat(self) -> str:
        whole = self.run.complete and not self.run.narrowed_by
        return self.results.caveat or ("" if whole else "Not a full qualification.")

    @property
    def counts(self) -> dict[Status, int]:
        totals = {status: sum(rule.counts.get(status, 0) for rule in self.results.rules) for status in STATUSES}
        return {status: count for status, count in totals.items() if count}

    @property
    def broken(self) -> list[str]:
        """Such as "wrong data (2 rules)", the worst first."""
        subjects: dict[Risk, set[str]] = defaultdict(set)
        for fault in self.results.faults:
            if fault.risk != "not run":
                subjects[fault.risk].add(fault.rule or function_of(fault.example.id))
        return [
            f"{RISK_TITLES[risk]} ({counted(len(subjects[risk]), 'test' if risk == 'tests' else 'rule')})"
            for risk in RISKS
            if risk in subjects
        ]


@dataclass(eq=False)
class Sighting:
    column: Column
    fault: Fault


@dataclass
class Finding:
    """One way in which a rule was broken, on every device that broke it so."""

    anchor: str
    fault: Fault  # the first sighting's
    rule: Rule | None  # None if this release's catalogue lacks it
    area: str
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return _subject_of(self.fault)

    @property
    def count(self) -> int:
        return sum(sighting.fault.count for sighting in self.sightings)

    @property
    def columns(self) -> list[Column]:
        return list(dict.fromkeys(sighting.column for sighting in self.sightings))


@dataclass
class Row:
    id: str
    rule: Rule | None
    cells: list[RuleResult | None]


@dataclass
class Area:
    name: str
    rows: list[Row]

    @property
    def statuses(self) -> list[Status | None]:
        columns = zip(*(row.cells for row in self.rows), strict=True)
        return [worst(cell.status for cell in cells if cell) if any(cells) else None for cells in columns]


class Overview:
    def __init__(self, reports: Sequence[Report]) -> None:
        self.reports = reports
        pairs = [(run, results) for run in reports for results in run.devices]
        self.columns = [Column(index, run, results) for index, (run, results) in enumerate(pairs)]
        _name(self.columns)
        self.areas = _areas(self.columns)
        self.findings = _findings(self.columns, {row.id: area.name for area in self.areas for row in area.rows})
        self.left_out = 0

    def fitted(self, render: Callable[[], str], room: float) -> str:
        """Render, and leave out the lesser findings if that takes more than `room` bytes."""
        while len((text := render()).encode()) > room and len(self.findings) > _FEWEST_FINDINGS:
            kept = max(_FEWEST_FINDINGS, len(self.findings) * 2 // 3)
            self.left_out += len(self.findings) - kept
            del self.findings[kept:]
        return text

    @property
    def tiers(self) -> dict[Risk, list[Finding]]:
        """The findings by what they put at stake, the worst first."""
        tiers = defaultdict(list)
        for finding in self.findings:
            tiers[finding.fault.risk].append(finding)
        return dict(tiers)

    @property
    def dates(self) -> str:
        days = sorted(run.started[:10] for run in self.reports)
        return f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"

    @property
    def tool_versions(self) -> str:
        return " and ".join(dict.fromkeys(run.tool_version for run in self.reports))

    @property
    def notes(self) -> list[str]:
        notes = list(dict.fromkeys(note for run in self.reports for note in run.notes))
        if len({run.catalogue_version for run in self.reports}) > 1:
            notes.append("These runs used different versions of the rule catalogue.")
        if empty := sum(not run.devices for run in self.reports):
            notes.append(f"{counted(empty, 'run')} tested no device.")
        return notes

    @property
    def anchors(self) -> dict[tuple[str, int], str]:
        """The worst finding for each rule and column."""
        return {
            (finding.fault.rule, column.index): finding.anchor
            for finding in reversed(self.findings)
            for column in finding.columns
        }


def _subject_of(fault: Fault) -> str:
    if fault.rule:
        return fault.rule
    return "Whole device" if fault.kind == "device" else function_of(fault.example.id).rpartition("::")[2]


def _name(columns: list[Column]) -> None:
    """Start from the label, and add whatever else it takes to tell the devices apart."""
    for column in columns:
        column.name = column.results.device.label
    for telling in (lambda c: c.results.device.driver_version, lambda c: c.results.host, lambda c: f"#{c.index + 1}"):
        words = defaultdict(set)
        for column in columns:
            words[column.name].add(telling(column))
        for column in columns:
            if len(words[column.name]) > 1:
                column.name += f" {telling(column)}".rstrip()


def _areas(columns: list[Column]) -> list[Area]:
    catalogue = all_rules()
    by_id = [{rule.id: rule for rule in column.results.rules} for column in columns]
    area_of = {rule.id: rule.area for rules in by_id for rule in rules.values()}
    rows = defaultdict(list)
    for rule_id in dict.fromkeys([*catalogue, *area_of]):
        if rule_id in area_of:
            rows[area_of[rule_id]].append(Row(rule_id, catalogue.get(rule_id), [each.get(rule_id) for each in by_id]))
    return [Area(name, found) for name, found in rows.items()]


def _findings(columns: list[Column], area_of: dict[str, str]) -> list[Finding]:
    place = {rule_id: index for index, rule_id in enumerate(area_of)}
    sightings = [Sighting(column, fault) for column in columns for fault in column.results.faults]
    sightings.sort(key=lambda each: (RISKS.index(each.fault.risk), place.get(each.fault.rule, len(place))))
    findings: dict[tuple[str, ...], Finding] = {}
    numbers: Counter[str] = Counter()
    for sighting in sightings:
        fault = sighting.fault
        key = (fault.risk, _subject_of(fault), fault.status, fault.summary)
        if key not in findings:
            rule = all_rules().get(fault.rule)
            stem = rule.id if rule else "finding"
            numbers[stem] += 1
            findings[key] = Finding(f"{stem}-{numbers[stem]}", fault, rule, area_of.get(fault.rule, ""))
        findings[key].sightings.append(sighting)
    return list(findings.values())
