"""Finds what a test does that the specification leaves undefined, from its call record alone.

The check follows the order that the calls guarantee, never the order in which one driver happened to run them,
so its answer is the same on every device.
"""

from pytest_clmem.model.legality.breaches import Breach
from pytest_clmem.model.legality.checker import check_record

__all__ = ["Breach", "check_record"]
