"""Made-up runs, for the report tests and the merge benchmark."""

import dataclasses
from itertools import cycle, product

from pytest_clmem.model.devices import DeviceInfo
from pytest_clmem.model.flags import VALID_FLAGS, flags_label
from pytest_clmem.model.results import CaseResult, DeviceResults, RunResults
from pytest_clmem.model.rules import all_rules
from pytest_clmem.model.timing_plan import plan
from pytest_clmem.report.building import build_report
from pytest_clmem.report.writing import report_json

FLAGS = [flags_label(flags) for flags in VALID_FLAGS]
DATA_RULE, ERROR_RULE, CRASH_RULE = "MAP-OUTSIDE-KEPT", "ERR-MAP-FLAGS", "MIGRATE-FRESH"
CALLS = [
    "buffer1 = clCreateBuffer(context1, flags=CL_MEM_USE_HOST_PTR, size=16384, host_ptr=host1)",
    "clFinish(queue1)",
]

WRONG_DATA = {"status": "fail", "kind": "data", "summary": "a kernel saw stale bytes", "detail": "byte 17 is 0x00"}
WRONG_CODE = {"status": "fail", "kind": "error-code", "summary": "the map succeeded", "detail": "got CL_SUCCESS"}
CRASH = {"status": "crash", "kind": "crash", "summary": "SIGSEGV in clEnqueueMigrateMemObjects"}
WARNING = {"status": "warn", "kind": "value", "summary": "the map count is stale"}
SKIP = {"status": "skip", "summary": "the device lacks images"}
NO_KERNELS = {"status": "not run", "kind": "device", "summary": "kernels do not build", "detail": "unknown target CPU"}
ODD_TEXT = "\"'></pre></title><img src=x> {{ 7 }} &amp; | *a* _b_ [c](d) `e`\n\n```\n# f\n\x1b[2J\x00\u202e\ud800"

INFO = DeviceInfo(
    label="acme.gpu0",
    platform_index=0,
    device_index=0,
    name="Acme 9000",
    vendor="Acme",
    type="gpu",
    platform="Acme OpenCL",
    platform_version="OpenCL 3.0 Acme",
    device_version="OpenCL 3.0",
    driver_version="1.0",
    version=(3, 0),
    full_profile=True,
    capabilities=("int64",),
    extensions=("cl_khr_icd",),
    base_align=128,
    max_alloc=2**30,
    global_memory=2**32,
    host_unified_memory=False,
)


def case(rule, flags="default", mode="READ", label=INFO.label, **outcome):
    test = f"suites/test_topic.py::test_{rule.lower().replace('-', '_') or 'own'}"
    outcome = {"status": "pass", "calls": CALLS if outcome.get("kind") else []} | outcome
    return CaseResult(f"{test}[{label}-{flags}-map:{mode}]", rule, params={"flags": flags, "map": mode}, **outcome)


def timing(size=2**20, seconds=1e-3, operation="write", direction="to-device", storage="default", **more):
    spread = {"median": 1, "q1": 0.95, "q3": 1.1, "min": 0.9, "max": 1.5}
    entry = {"operation": operation, "direction": direction, "storage": storage, "variant": "blocking"} | more
    return {
        "id": "-".join([*map(str, list(entry.values())[:4]), str(size)]),
        "size": size,
        "rounds": 20,
        "seconds": {name: seconds * factor for name, factor in spread.items()},
        "gb_per_s": size / seconds / 1e9,
        "memcpy_gb_per_s": 12.0,
        "event_ns": {"queued": 0, "submit": 900, "start": 4000, "end": 90000},
    } | entry


def profile(answer="hidden copy", alignment=None):
    return {
        "zero_copy_alignment": alignment,
        "facts": [{"key": "use", "question": "Is USE_HOST_PTR zero-copy?", "answer": answer, "evidence": "3 probes"}],
        "advice": ["Write from pinned memory."],
        "beliefs": [{"key": "maps", "claim": "Maps are free.", "verdict": "does not hold", "evidence": "5 ms"}],
    }


def device(cases=(), host="rack1", timings=(), profile=None, **info):
    return DeviceResults(dataclasses.replace(INFO, **info), host, list(cases), list(timings), profile or {})


def run(*devices, **changes):
    fields = {"options": {"seed": 0}, "seed": 0, "narrowed_by": [], "complete": True, "seconds": 11.5}
    return RunResults(list(devices), started="2026-01-02T03:04:05Z", **(fields | changes))


def save(path, results):
    path.write_text(report_json(build_report(results)))
    return path


def troubled_device(label=INFO.label, **info):
    """Wrong data under USE_HOST_PTR, a crash, a wrong error code, a skip and a clean rule."""
    cases = [case(ERROR_RULE, label=label, **WRONG_CODE), case("CREATE-OK", label=label)]
    cases += [case(CRASH_RULE, label=label, **CRASH), case("CREATE-ANY-SIZE", label=label, **SKIP)]
    cases += [case(DATA_RULE, flags, label=label, **(WRONG_DATA if "USE_" in flags else {})) for flags in FLAGS]
    timings = [timing(size, 1e-5 + size / 1e10) for size in (2**12, 2**20, 2**26)]
    return device(cases, timings=timings, profile=profile(), label=label, **info)


def full_size_device(number, broken_rules=25):
    """As much as a real driver gives: over 15,000 cases, many faults, and the default timings."""
    label = f"acme.gpu{number}"
    rows = list(product(("READ", "WRITE", "READ+WRITE", "WRITE_INVALIDATE_REGION", "0"), FLAGS))
    cases = [case(DATA_RULE, flags, mode, label, **WRONG_DATA) for mode, flags in rows]
    for place, rule in enumerate(rule for rule in all_rules() if rule != DATA_RULE):
        fault = WRONG_CODE | {"calls": CALLS * 30, "summary": f"fault {number % 2}"} if place < broken_rules else {}
        cases += [case(rule, flags, mode, label, **fault) for mode, flags in rows[:80]]
    return device(cases, f"rack{number}", planned_timings(), profile(), label=label)


def planned_timings(full_sweep=False):
    return [
        timing(
            size, delay * 1e-5 + size * delay / 3e10, line.operation, line.direction, line.storage, variant=line.variant
        )
        for (line, size), delay in zip(plan(full_sweep), cycle(range(1, 8)))
    ]


def odd_device():
    """A device whose every text looks like markup of some kind."""
    fault = WRONG_DATA | {"summary": ODD_TEXT, "detail": ODD_TEXT, "calls": [ODD_TEXT], "reason": ODD_TEXT}
    cases = [case(DATA_RULE, standing="known", **fault), case("CREATE-OK", status="skip", summary=ODD_TEXT)]
    cases.append(case(ODD_TEXT, **fault))
    fact = dict.fromkeys(("key", "question", "answer", "evidence"), ODD_TEXT)
    timings = [timing(2**12, 1e-3, ODD_TEXT, ODD_TEXT, ODD_TEXT, variant=ODD_TEXT)]
    names = dict.fromkeys(("name", "vendor", "platform", "driver_version"), ODD_TEXT)
    return device(cases, ODD_TEXT, timings, {"facts": [fact], "advice": [ODD_TEXT]}, **names)
