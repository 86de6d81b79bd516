"""What the factory fixtures give, for users' tests and for the suite alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from pytest_clmem.model.errors import IllegalUse
from pytest_clmem.model.shapes import PAGE, Writer
from pytest_clmem.model.sharing import Sharing
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.images.creation import create_image
from pytest_clmem.opencl.shared.allocations import Allocation, allocate


def _allocator(default: Sharing, case: Case, _: int) -> Callable[..., Allocation]:
    def factory(
        size: int = PAGE, kind: Sharing | str = default, *, flags: int = 0, written_by: Writer | None = None
    ) -> Allocation:
        return allocate(
            case, kind if isinstance(kind, Sharing) else _named(kind), size, flags=flags, written_by=written_by
        )

    return factory


def _named(name: str) -> Sharing:
    kinds = {kind.name.lower().replace("_", "-"): kind for kind in Sharing}
    if name not in kinds:
        raise IllegalUse(f"There is no kind of memory called {name!r}. The kinds are {', '.join(kinds)}.")
    return kinds[name]


FACTORIES: dict[str, Callable[[Case, int], Callable[..., Any]]] = {
    "clmem_host_array": lambda case, _: case.host_array,
    "clmem_buffer": lambda case, flags: partial(case.buffer, flags=flags),
    "clmem_image": lambda case, flags: partial(create_image, case, flags=flags),
    "clmem_svm": partial(_allocator, Sharing.SVM_COARSE),
    "clmem_usm": partial(_allocator, Sharing.USM_SHARED),
}
