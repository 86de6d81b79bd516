"""A written baseline is exact, and short enough to edit."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_clmem.model.baseline import Expectations, load_baselines
from pytest_clmem.model.baseline_writer import write_baseline
from pytest_clmem.model.results import CaseResult
from tests.report import samples

DEVICE = samples.INFO
GRID = [
    {"test": test, "size": str(size), "mode": mode}
    for test, size, mode in product(("test_a", "test_b"), range(8), ("r", "w", "rw", "x"))
]


def case(params, fails, rule):
    test, *values = params.values()
    own = {axis: value for axis, value in params.items() if axis != "test"}
    name = f"suites/test_x.py::{test}[{DEVICE.label}-{'-'.join(values)}]"
    return CaseResult(name, rule, "fail" if fails else "pass", own, "data" * fails, "the data is wrong" * fails)


def written(folder, grid, fails, *, rule="MAP-OK", whole=True):
    """The entries, once they are shown to expect the failing cases and no others."""
    cases = [case(params, bool(fails(params)), rule) for params in grid]
    path = folder / "known.toml"
    write_baseline(path, [samples.device(cases)], whole=whole, strict=False)
    (section,) = load_baselines([path])
    expectations = Expectations([section], DEVICE)
    assert [expectations.standing(each)[0] for each in cases] == ["known" * (each.status == "fail") for each in cases]
    return section.entries


@settings(deadline=None, database=None, derandomize=True, max_examples=60)
@given(failing=st.sets(st.sampled_from(range(len(GRID)))), rule=st.sampled_from(["MAP-OK", ""]), whole=st.booleans())
def test_any_set_of_failures_is_named_exactly(tmp_path_factory, failing, rule, whole):
    written(tmp_path_factory.mktemp("known"), GRID, lambda p: GRID.index(p) in failing, rule=rule, whole=whole)


def test_two_causes_make_two_entries_and_no_list(tmp_path):
    entries = written(tmp_path, GRID, lambda p: p["mode"] == "w" or p["size"] in "012")
    assert [(entry.cases, entry.exceptions) for entry in entries] == [((), ())] * 2


def test_lone_pass_is_an_exception(tmp_path):
    (entry,) = written(tmp_path, GRID, lambda p: p != GRID[0])
    assert (entry.cases, entry.exceptions) == ((), ("suites/test_x.py::test_a[0-r]",))


def test_narrowed_run_speaks_only_for_its_own_cases(tmp_path):
    (entry,) = written(tmp_path, GRID, lambda p: p["mode"] == "w", whole=False)
    assert (len(entry.cases), entry.where) == (16, {})


@pytest.mark.parametrize("axis", ["flags", "given"])
def test_flags_are_named_by_their_part(tmp_path, axis):
    parts = product(("READ_ONLY", "WRITE_ONLY"), ("USE_HOST_PTR", "COPY_HOST_PTR"))
    grid = [{"test": "test_a", axis: "+".join(names)} for names in parts]
    (entry,) = written(tmp_path, grid, lambda p: "USE" in p[axis])
    assert entry.where == {"storage": ("USE_HOST_PTR",)}


def test_parameter_that_holds_no_flags_stays_whole(tmp_path):
    grid = [{"test": "test_a", "given": value} for value in ("one", "two")]
    (entry,) = written(tmp_path, grid, lambda p: p["given"] == "one")
    assert entry.where == {"given": ("one",)}
