"""A soak's scripts, drawn by Hypothesis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from tempfile import TemporaryDirectory

import hypothesis
from hypothesis import strategies
from hypothesis.configuration import set_hypothesis_home_dir

from pytest_clmem.sequences.families import MODEST_SIZE, ROW_BYTES, TEMPER_BYTES, Family, Focus, build_script
from pytest_clmem.sequences.geometry import MIB
from pytest_clmem.sequences.script import Script, pick

# How many wishes, and how many laps of them. Deletions run on the driver's own threads, so releases loop more.
_SHAPES = ((24, 0), (12, 0), (8, 0), (16, 0), (24, 0), (12, 0), (48, 0), (16, 0), (96, 0), (4, 40), (2, 255))
_RELEASE_SHAPES = (*_SHAPES[:5], (2, 250), (3, 200), (3, 200), (4, 150), (5, 100))
_DENSE_SIZE = 64 * MIB + 4099  # the most that the host stores and compares in full
_BATCH = hypothesis.settings(
    max_examples=60,
    phases=[hypothesis.Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


def drawn_scripts(family: Family, seed: int, largest: Callable[[], int]) -> Iterator[Script]:
    """Scripts without end. A large buffer has up to `largest()` bytes."""
    for batch in count():
        for number, script in enumerate(_draw(family, f"{seed} {family} {batch}")):
            size = min(pick((largest(), _DENSE_SIZE, largest() - 4099, MODEST_SIZE), number), largest())
            yield script._replace(large=size, dense=size <= _DENSE_SIZE) if family.focus is Focus.LARGE else script


def _draw(family: Family, seed: str) -> list[Script]:
    temper, row = (strategies.binary(min_size=size, max_size=size) for size in (TEMPER_BYTES, ROW_BYTES))
    shapes = strategies.sampled_from(_RELEASE_SHAPES if family.focus is Focus.RELEASES else _SHAPES)
    scripts: list[Script] = []

    @hypothesis.seed(seed)
    @_BATCH
    @hypothesis.given(strategies.data())
    def collect(data: strategies.DataObject) -> None:
        length, laps = data.draw(shapes)
        rows = data.draw(strategies.lists(row, min_size=length, max_size=length))
        scripts.append(build_script(family, data.draw(temper), rows, laps))

    # Even with no database, Hypothesis would leave a cache in the user's folder.
    with TemporaryDirectory(prefix="clmem-") as home:
        set_hypothesis_home_dir(home)
        try:
            collect()
        finally:
            set_hypothesis_home_dir(None)
    return scripts[::-1]  # it starts with the plainest
