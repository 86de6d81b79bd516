"""For tests that need one real driver in particular."""

import pytest

from scripts import driver


def real_driver(name, two_devices=False):
    """Return a whole environment in which only this driver is visible, or skip the test if it is missing."""
    if not driver.is_installed(name):
        pytest.skip(f"needs {name}: run `scripts/driver.py install {name}`")
    return driver.environment(name, two_devices)
