"""The flag matrix, pairwise rows, and holding cases back."""

from itertools import combinations, product

from pytest_clmem.model.axes import FLAG_AXIS, cover
from pytest_clmem.model.breaker import Breaker
from pytest_clmem.model.flags import MAP_MODES, VALID_FLAGS, may_map
from pytest_clmem.model.record import Step


def test_rows_hold_every_flag_combination_and_every_pair():
    axes = {"a": range(5), "b": range(7), "c": range(3)}
    rows = cover(VALID_FLAGS, axes, salt="x")
    assert len({row[FLAG_AXIS] for row in rows}) == 80
    for first, second in combinations(axes, 2):
        assert {(row[first], row[second]) for row in rows} == set(product(axes[first], axes[second]))
    assert rows == cover(VALID_FLAGS, axes, salt="x")


def test_forbidden_map_modes_are_never_generated():
    rows = cover(VALID_FLAGS, {"mode": MAP_MODES}, depth=4)
    assert all(may_map(row[FLAG_AXIS], row["mode"]) for row in rows)
    assert len({row[FLAG_AXIS] for row in rows}) == 60  # all but HOST_NO_ACCESS


def test_only_the_fatal_call_is_held_back():
    def migration(mem):
        return "queue1", 1, (mem,), 1, 0, None, None

    breaker, op = Breaker(), "clEnqueueMigrateMemObjects"
    for size in "123":
        assert breaker.bars("test", {"storage": "default", "size": size}, expected=False) == []
        breaker.died(
            "test",
            {"storage": "default", "size": size},
            "SIGSEGV",
            Step(op, migration("sub1")),
            hung=False,
            expected=False,
        )
    (bar,) = breaker.bars("test", {"storage": "default", "size": "4"}, expected=False)
    assert bar.forbids(op, migration("sub2"))
    assert not bar.forbids(op, migration("buffer1"))
    assert breaker.bars("another", {}, expected=False) == []
