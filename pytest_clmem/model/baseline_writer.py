"""Records a run's failures as a baseline. What a file already says, and is still true, stays as it was written."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import tomlkit

from pytest_clmem.model.baseline import FORMAT_VERSION, Entry, load_baselines, parse_baseline, portable, read_baseline
from pytest_clmem.model.baseline_scopes import Point, Scope, by_name, shortest_scopes
from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.errors import BadInput, FaultKind
from pytest_clmem.model.facets import facets
from pytest_clmem.model.files import write_atomically
from pytest_clmem.model.results import CaseResult, DeviceResults
from pytest_clmem.model.text import one_line
from pytest_clmem.model.verdict import BROKEN, function_of, is_held_back

_Results = list[tuple[CaseResult, str]]  # each with its portable id


def check_target(target: Path) -> None:
    """Refuse, before the run, a place that cannot be written or a file that we would destroy."""
    existing = next(path for path in (target, *target.parents) if path.exists())
    if existing != target and not existing.is_dir():
        raise BadInput(f"Cannot write a baseline to {target}: {existing} is not a folder.")
    if target.is_file() and target.stat().st_size:
        load_baselines([target])
    elif target.is_dir():
        load_baselines(sorted(target.glob("*.toml")))


def write_baseline(target: Path, devices: Sequence[DeviceResults], *, whole: bool, strict: bool) -> list[Path]:
    """`target` is a file, or a folder that exists. `whole` says that no case was left out of the run."""
    drivers: dict[tuple[str, str, str], list[DeviceResults]] = defaultdict(list)
    for each in devices:
        drivers[each.device.platform, each.device.driver_version, each.device.type].append(each)
    written = []
    for alike in drivers.values():
        device = alike[0].device
        path = _file_in(target, device) if target.is_dir() else target
        text = read_baseline(path) if path.exists() else ""
        results = [(case, portable(case.id, each.device.label)) for each in alike for case in each.cases]
        tried = [pair for pair in results if pair[0].status not in ("skip", "not run") or is_held_back(pair[0])]
        text = _updated(text or f"format_version = {FORMAT_VERSION}\n", path, device, tried, whole, strict)
        write_atomically(path, text)
        written.append(path)
    return list(dict.fromkeys(written))


def _file_in(folder: Path, device: DeviceInfo) -> Path:
    for section in load_baselines(sorted(folder.glob("*.toml"))):
        if section.covers(device):
            return section.source
    version = re.sub(r"[^\w.]+", "-", device.driver_version)[:40]
    return folder / f"{device.label.partition('.')[0]}-{version}.toml"


def _updated(text: str, path: Path, device: DeviceInfo, results: _Results, whole: bool, strict: bool) -> str:
    document: Any = tomlkit.parse(text)
    sections = parse_baseline(text, path)
    ours = [(table, s) for table, s in zip(document.get("driver", []), sections, strict=True) if s.covers(device)]
    kept: list[Entry] = []
    dropped: list[Entry] = []
    for table, section in ours:
        for place, entry in reversed(list(enumerate(section.entries))):
            if _is_outdated(entry, results, strict):
                dropped.append(entry)
                _retire(table["known"], place, entry, results, whole)
            else:
                kept.append(entry)
    if not ours:
        names = {"platform": device.platform or "*", "version": device.driver_version or "*", "type": device.type}
        document.setdefault("driver", tomlkit.aot()).append(names)
    table = ours[0][0] if ours else document["driver"][-1]
    for new in _new_entries(results, kept, dropped, whole):
        table.setdefault("known", tomlkit.aot()).append(new)
    spaced = re.sub(r"(?m)^((?!#).+\n)(?=\[\[driver)", r"\1\n", tomlkit.dumps(document))
    return spaced.rstrip("\n") + "\n"


def _is_outdated(entry: Entry, results: _Results, strict: bool) -> bool:
    if entry.flaky or (entry.status == "warn" and not strict):
        return False
    return any(entry.covers(*pair) and not entry.foresees(pair[0]) and not is_held_back(pair[0]) for pair in results)


def _retire(known: Any, place: int, entry: Entry, results: _Results, whole: bool) -> None:
    """Drop an entry that no longer holds. A narrowed run cannot speak for its other cases, so those stay."""
    if whole:
        del known[place]
        return
    seen = [name for case, name in results if entry.covers(case, name)]
    known[place]["except"] = _listed([*entry.exceptions, *dict.fromkeys(seen)])


def _new_entries(results: _Results, kept: list[Entry], dropped: list[Entry], whole: bool) -> list[dict[str, Any]]:
    groups: dict[tuple[str, str, str, str, bool], _Results] = defaultdict(list)
    by_subject: dict[str, _Results] = defaultdict(list)
    reasons: dict[tuple[str, str], str] = {}
    for case, name in results:
        subject = case.rule or function_of(name)
        by_subject[subject].append((case, name))
        if case.status not in BROKEN and not is_held_back(case):
            continue
        if any(entry.covers(case, name) and entry.foresees(case) for entry in kept):
            continue
        status: str = "warn" if case.promoted else "crash" if is_held_back(case) else case.status
        status = "timeout" if is_held_back(case) and "hang" in case.summary else status
        kind = case.kind if case.kind in get_args(FaultKind) else ""
        earlier = (entry.reason for entry in dropped if entry.covers(case, name) and entry.foresees(case))
        # One wrong code from several calls is one entry.
        likeness = subject, case.summary.partition(" ")[2] if kind == "error-code" else case.summary
        reason = next(earlier, reasons.setdefault(likeness, one_line(case.summary)))
        groups[subject, status, kind, reason, is_held_back(case)].append((case, name))
    entries = []
    for (subject, status, kind, reason, held_back), failing in groups.items():
        # Cases that were held back were never seen to crash, and two devices of one driver may disagree.
        names = {name for _, name in failing}
        others = [pair for pair in by_subject[subject] if pair[1] not in names]
        flaky = held_back or len(others) + len(failing) < len(by_subject[subject])
        rule, points = failing[0][0].rule, _points(failing)
        for scope in shortest_scopes(points, _points(others), has_rule=bool(rule)) if whole else [by_name(points)]:
            entry = {"rule": rule, **_keys(scope), "status": status, "kind": kind, "flaky": flaky}
            entries.append({key: value for key, value in entry.items() if value} | {"reason": reason or status})
    return entries


def _points(results: _Results) -> list[Point]:
    return [Point(name, function_of(name), facets(case.params)) for case, name in results]


def _keys(scope: Scope) -> dict[str, Any]:
    where = tomlkit.inline_table()
    where.update({axis: values if len(values) > 1 else values[0] for axis, values in scope.where.items()})
    return {"case": _listed(list(scope.cases)), "where": where, "except": _listed(list(scope.exceptions))}


def _listed(names: list[str]) -> Any:
    if len(names) < 2:
        return "".join(names)
    return tomlkit.item(names).multiline(True)
