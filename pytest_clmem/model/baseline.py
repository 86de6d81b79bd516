"""Known failures: reading baseline files, and saying how a result stands against them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any, NoReturn, get_args

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput, FaultKind, nearest
from pytest_clmem.model.facets import facets
from pytest_clmem.model.results import CaseResult, Standing
from pytest_clmem.model.rules import match_rules
from pytest_clmem.model.verdict import BROKEN, function_of, is_held_back

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMAT_VERSION = 1

_LARGEST_FILE = 16 << 20
_STATUSES = (*BROKEN, "warn")
_DRIVER_KEYS = ("platform", "version", "type", "known")
_ENTRY_KEYS = ("rule", "case", "except", "where", "status", "kind", "message", "flaky", "reason")


@dataclass(frozen=True)
class Entry:
    rules: frozenset[str] | None
    cases: tuple[str, ...]  # patterns for the id less the device's label; none means any case
    exceptions: tuple[str, ...]
    where: Mapping[str, tuple[str, ...]]
    status: str
    kind: str
    message: str  # a pattern for the summary
    flaky: bool
    reason: str

    def covers(self, case: CaseResult, portable_id: str) -> bool:
        if self.rules is not None and case.rule not in self.rules:
            return False
        if (self.cases and portable_id not in self._cases) or portable_id in self._exceptions:
            return False
        values = facets(case.params) | case.params if self.where else {}
        return all(values.get(axis) in allowed for axis, allowed in self.where.items())

    def foresees(self, case: CaseResult) -> bool:
        if is_held_back(case):
            return self.status in ("crash", "timeout")
        if not matches(self.message, case.summary):
            return False
        return self.status == ("warn" if case.promoted else case.status) and self.kind in ("", case.kind)

    @cached_property
    def _cases(self) -> _Ids:
        return _Ids(self.cases)

    @cached_property
    def _exceptions(self) -> _Ids:
        return _Ids(self.exceptions)


class _Ids:
    """Case ids, tests (which stand for all their cases) and patterns."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = frozenset(names)
        self._patterns = [name for name in names if "*" in name]

    def __contains__(self, case_id: str) -> bool:
        if case_id in self._exact or function_of(case_id) in self._exact:
            return True
        return any(matches(pattern, case_id) for pattern in self._patterns)


@dataclass(frozen=True)
class Section:
    """What is known of one driver."""

    platform: str
    version: str
    type: str
    entries: tuple[Entry, ...]
    source: Path

    def covers(self, device: DeviceInfo) -> bool:
        pairs = (self.platform, device.platform), (self.version, device.driver_version), (self.type, device.type)
        return all(matches(pattern, text) for pattern, text in pairs)


class Expectations:
    """All the entries that bear on one device."""

    def __init__(self, sections: Iterable[Section], device: DeviceInfo, strict: bool = False) -> None:
        self.sections = [section for section in sections if section.covers(device)]
        self._label = device.label
        # A warning is green anyway, so an entry for one matters only when warnings fail.
        self._entries = [e for section in self.sections for e in section.entries if strict or e.status != "warn"]
        self._by_rule: dict[str, list[Entry]] = {}

    def covering(self, case: CaseResult) -> list[Entry]:
        if case.rule not in self._by_rule:
            self._by_rule[case.rule] = [e for e in self._entries if e.rules is None or case.rule in e.rules]
        return [entry for entry in self._by_rule[case.rule] if entry.covers(case, portable(case.id, self._label))]

    def standing(self, case: CaseResult) -> tuple[Standing, str]:
        """How a result stands, and the reason that the baseline gives."""
        if case.status == "skip" or (case.status == "not run" and not is_held_back(case)):
            return "", ""
        entries = self.covering(case)
        if foreseen := next((entry for entry in entries if entry.foresees(case)), None):
            return "flaky" if foreseen.flaky else "known", foreseen.reason
        if case.status == "not run":
            return "", ""
        if case.status in BROKEN:
            # An entry that only allows one message says nothing of a case that fails with another.
            expecting = [entry for entry in entries if not entry.flaky or entry.message == "*"]
            return ("changed", _expected(expecting[0])) if expecting else ("new", "")
        firm = [entry for entry in entries if not entry.flaky]
        return ("fixed", _expected(firm[0])) if firm else ("", "")


def portable(case_id: str, label: str) -> str:
    """A case's id without its device, so that it holds on any machine."""
    return case_id.replace(f"[{label}]", "", 1).replace(f"[{label}-", "[", 1)


def matches(pattern: str, text: str) -> bool:
    """Only `*` is special: ids are full of brackets."""
    first, *rest = _pieces(pattern)
    if not rest:
        return text == first
    if not (text.startswith(first) and text.endswith(rest[-1])):
        return False
    place, end = len(first), len(text) - len(rest[-1])
    for piece in rest[:-1]:
        place = text.find(piece, place, end)
        if place < 0:
            return False
        place += len(piece)
    return place <= end


def bundled_folder() -> Path:
    package = Path(__file__).parents[1]
    return package / "baselines" if (package / "baselines").is_dir() else package.parent / "reports" / "baselines"


def load_baselines(sources: Sequence[Path | str]) -> list[Section]:
    """Each source is a file, a folder of them, or "bundled"."""
    sections = []
    for source in sources:
        path = source if isinstance(source, Path) else bundled_folder()
        files = sorted(path.glob("*.toml")) if path.is_dir() else [path]
        if not files and isinstance(source, Path):
            raise BadInput(f"The baseline folder {path} holds no .toml file.")
        sections += [section for file in files for section in parse_baseline(read_baseline(file), file)]
    return sections


def read_baseline(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise BadInput(f"The baseline {path} is larger than {_LARGEST_FILE >> 20} MiB.")
        is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")  # as Windows tools save "Unicode"
        return re.sub("\r\n?", "\n", data.decode("utf-16" if is_wide else "utf-8-sig"))
    except OSError as error:
        raise BadInput(f"Cannot read the baseline {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: this is not UTF-8 text.") from None


def parse_baseline(text: str, path: Path) -> list[Section]:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
        problem, line = found.groups() if found else (str(error), text.rstrip().count("\n") + 1)
        raise BadInput(f"{path}, line {line}: {problem}.") from None
    except RecursionError:
        raise BadInput(f"{path}: the file is nested too deeply to be a baseline.") from None
    top = _Table(document, _Source(path, text), "", 0)
    version = document.get("format_version")
    if type(version) is int and version > FORMAT_VERSION:
        top.refuse("format_version", f"format {version} is newer than this pytest-clmem reads; upgrade it")
    top.allow_only(("format_version", "driver"))
    if type(version) is not int or version != FORMAT_VERSION:
        top.refuse("format_version", f"a baseline starts with format_version = {FORMAT_VERSION}")
    return [_section(table) for table in top.tables("driver")]


class _Source:
    """Finds lines for error messages, which the TOML reader does not keep."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.counters = {"driver": count(), "known": count()}
        self._lines = text.split("\n")

    def line(self, table: str, number: int, key: str) -> int:
        headers = [n for n, line in enumerate(self._lines) if re.match(rf"\s*\[\[[\w\s.]*\b{table}\s*\]\]", line)]
        start = headers[number] if table and number < len(headers) else 0
        for n, line in enumerate(self._lines[start:], start):
            if re.match(rf"[\s\[\"']*(\w+\.)*{re.escape(key)}[\"']?\s*[=.\]]", line):
                return n + 1
            if table and n > start and line.lstrip().startswith("[["):
                break
        return start + 1


@dataclass
class _Table:
    values: dict[str, Any]
    source: _Source
    name: str
    number: int

    def refuse(self, key: str, problem: str, hint: str = "") -> NoReturn:
        raise BadInput(f"{self.source.path}, line {self.source.line(self.name, self.number, key)}: {problem}.{hint}")

    def allow_only(self, keys: Sequence[str]) -> None:
        for key in self.values:
            if key not in keys:
                self.refuse(key, f"unknown key {key!r}", nearest(key, keys) or f" Allowed here: {', '.join(keys)}.")

    def tables(self, key: str) -> Iterator[_Table]:
        found = self.values.get(key, [])
        if not (isinstance(found, list) and all(isinstance(table, dict) for table in found)):
            self.refuse(key, f"write each {key} table under [[{'.'.join(filter(None, (self.name, key)))}]]")
        return (_Table(table, self.source, key, next(self.source.counters[key])) for table in found)

    def text(self, key: str, default: str | None = None, choices: Sequence[str] = ()) -> str:
        if key not in self.values:
            return default if default is not None else self.refuse(key, f"{key} is missing")
        value = self.values[key]
        if not (isinstance(value, str) and value.strip()):
            self.refuse(key, f"{key} must be some text in quotes")
        if choices and value not in choices:
            self.refuse(key, f"{key} is one of {', '.join(choices)}, not {value!r}", nearest(value, choices))
        return value

    def texts(self, key: str, value: Any) -> tuple[str, ...]:
        values = value if isinstance(value, list) else [value]
        if not (values and all(type(each) in (str, int) and each != "" for each in values)):
            self.refuse(key, f"{key} takes text in quotes, or a list of such")
        return tuple(map(str, values))


def _section(table: _Table) -> Section:
    table.allow_only(_DRIVER_KEYS)
    kind = table.text("type", "*", ("cpu", "gpu", "accelerator", "custom"))
    names = table.text("platform"), table.text("version"), kind
    return Section(*names, tuple(map(_entry, table.tables("known"))), table.source.path)


def _entry(table: _Table) -> Entry:
    table.allow_only(_ENTRY_KEYS)
    values = table.values
    if "rule" not in values and "case" not in values:
        table.refuse("rule", "an entry needs a rule or a case")
    if not isinstance(values.get("where", {}), dict):
        table.refuse("where", 'where is a table, such as { storage = "USE_HOST_PTR" }')
    if not isinstance(values.get("flaky", False), bool):
        table.refuse("flaky", "flaky is true or false")
    return Entry(
        rules=_rules(table) if "rule" in values else None,
        cases=table.texts("case", values["case"]) if "case" in values else (),
        exceptions=table.texts("except", values["except"]) if "except" in values else (),
        where={axis: table.texts("where", allowed) for axis, allowed in values.get("where", {}).items()},
        status=table.text("status", choices=_STATUSES),
        kind=table.text("kind", "", get_args(FaultKind)),
        message=table.text("message", "*"),
        flaky=values.get("flaky", False),
        reason=table.text("reason"),
    )


def _rules(table: _Table) -> frozenset[str]:
    globs = table.texts("rule", table.values["rule"])
    try:
        return frozenset(rule.id for rule in match_rules(globs))
    except BadInput as error:
        table.refuse("rule", str(error).removesuffix("."))


@cache
def _pieces(pattern: str) -> list[str]:
    return pattern.split("*")


def _expected(entry: Entry) -> str:
    return f"expected {entry.status}{f' ({entry.kind})' if entry.kind else ''}: {entry.reason}"
