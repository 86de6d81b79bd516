"""The vocabulary of the suite's random sequences. `docs/sequences.md` explains them."""

from pytest_clmem.runner.options import Settings
from pytest_clmem.sequences.families import Family
from pytest_clmem.sequences.growth import GROWTH_SHARE, watch_growth
from pytest_clmem.sequences.search import families, search

__all__ = ["GROWTH_SHARE", "Family", "Settings", "families", "search", "watch_growth"]
