"""The public fixtures. Every pytest run imports this."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from pytest_clmem.runner.activation import EXECUTOR

if TYPE_CHECKING:
    import pyopencl as cl

    from pytest_clmem.opencl.case import Case
    from pytest_clmem.opencl.rig import Rig


@pytest.fixture(scope="session")
def _clmem_rig(request: pytest.FixtureRequest) -> Rig:
    if not hasattr(request, "param"):
        _too_late()
    return request.config.stash[EXECUTOR].rig(request.param)


@pytest.fixture(scope="session")
def clmem_device(_clmem_rig: Rig) -> cl.Device:
    """Each selected device, as a pyopencl.Device."""
    return _clmem_rig.device


@pytest.fixture(scope="session")
def clmem_context(_clmem_rig: Rig) -> cl.Context:
    """A pyopencl.Context on the device, shared by all tests."""
    return _clmem_rig.context


@pytest.fixture(scope="session")
def clmem_queue(_clmem_rig: Rig) -> cl.CommandQueue:
    """An in-order pyopencl.CommandQueue in that context. It is finished after each test."""
    return _clmem_rig.queue


@pytest.fixture
def clmem_flags() -> NoReturn:
    """Each valid combination of buffer flags, usable as pyopencl's mem_flags."""
    _too_late()


@pytest.fixture
def clmem_map_flags() -> NoReturn:
    """Each map mode that the buffer's flags allow, usable as pyopencl's map_flags."""
    _too_late()


@pytest.fixture
def clmem_case(request: pytest.FixtureRequest, _clmem_rig: Rig) -> Iterator[Case]:
    """The recorded call layer: queues, events and raw calls. It owns what the factories make."""
    with request.config.stash[EXECUTOR].case(request.node) as case:
        yield case


@pytest.fixture
def clmem_host_array(clmem_case: Case) -> Callable[..., Any]:
    """(shape, dtype=uint8, alignment=4096, offset=0): a NumPy array whose guard bytes are checked at teardown."""
    return _factory("clmem_host_array", clmem_case)


@pytest.fixture
def clmem_buffer(clmem_case: Case, clmem_flags: int) -> Callable[..., Any]:
    """(size, flags=clmem_flags): a buffer with known contents."""
    return _factory("clmem_buffer", clmem_case, clmem_flags)


@pytest.fixture
def clmem_svm(clmem_case: Case) -> Callable[..., Any]:
    """(size, kind="svm-coarse"): shared virtual memory with known contents. Skips on a device without it."""
    return _factory("clmem_svm", clmem_case)


@pytest.fixture
def clmem_usm(clmem_case: Case) -> Callable[..., Any]:
    """(size, kind="usm-shared"): unified shared memory with known contents. Skips on a device without it."""
    return _factory("clmem_usm", clmem_case)


@pytest.fixture
def clmem_image(clmem_case: Case, clmem_flags: int) -> Callable[..., Any]:
    """(layout, flags=clmem_flags): an image with known contents. Skips on a device without images."""
    return _factory("clmem_image", clmem_case, clmem_flags)


def _factory(name: str, case: Case, flags: int = 0) -> Callable[..., Any]:
    from pytest_clmem.runner.factories import FACTORIES

    return FACTORIES[name](case, flags)


def _too_late() -> NoReturn:
    pytest.fail(
        "The clmem fixtures parametrize a test, so it must name them as arguments: "
        "getfixturevalue and unittest classes cannot ask for them.",
        pytrace=False,
    )
