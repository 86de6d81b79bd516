from functools import partial

import pytest

from tests import running


@pytest.fixture
def run(tmp_path):
    """pytest in an empty folder. `mode=` and `fault=` put the test driver beneath it."""
    return partial(running.run_pytest, tmp_path)


@pytest.fixture
def suite(run):
    """The shipped suite on the first device, by default on the test driver with no fault."""
    return partial(run, running.DEVICE, mode="")


@pytest.fixture
def clmem(tmp_path):
    return partial(running.run_clmem, tmp_path)
