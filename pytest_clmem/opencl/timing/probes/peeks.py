"""Whether host and kernel see each other's stores with no map, read or write between them."""

from __future__ import annotations

import os

import numpy as np

from pytest_clmem.model.constants import MapFlag, MemFlag, MigrateFlag
from pytest_clmem.model.profile.observations import Sight
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.timing.payloads import Bytes, bytes_at
from pytest_clmem.opencl.timing.specimens import Specimen

_MARKS = (0x21, 0x5B, 0x97)  # several, so that no stale byte passes by chance
_SIZE = 1 << 20


def look(specimen: Specimen, owned: bool) -> Sight:
    """The host stores unasked only if the memory is `owned`: the driver's own may be in other use by now."""
    addresses = [_map_address(specimen) for _ in _MARKS]
    address = specimen.block.address if owned and specimen.block else addresses[-1]
    sight: Sight = {
        "looks": len(_MARKS),
        "host_saw": sum(_host_sees(specimen, address, mark) for mark in _MARKS),
        "same_pointer": set(addresses) == {address},
    }
    if owned:
        sight["kernel_saw"] = sum(_kernel_sees(specimen, mark + 3) for mark in _MARKS)
    return sight


def empty_map_publishes(case: Case) -> bool:
    specimen, memory = _used_host_buffer(case)
    memory[0] = _MARKS[0]
    specimen.map(MapFlag.READ | MapFlag.WRITE)
    specimen.unmap()
    return _echoes(specimen, _MARKS[0])


def migration_publishes(case: Case) -> bool:
    specimen, memory = _used_host_buffer(case)
    memory[0] = _MARKS[0]
    specimen.migrate(0)
    return _echoes(specimen, _MARKS[0])


def migration_refreshes(case: Case) -> bool:
    specimen, memory = _used_host_buffer(case)
    _mark_by_kernel(specimen, _MARKS[0])
    specimen.migrate(MigrateFlag.HOST)
    return bool(memory[-1] == _MARKS[0] + 1)


def _used_host_buffer(case: Case) -> tuple[Specimen, Bytes]:
    specimen = Specimen.create(case.queue, MemFlag.USE_HOST_PTR, _SIZE)
    specimen.echo()
    return specimen, specimen.view(specimen.buffer.host_pointer())


def _map_address(specimen: Specimen) -> int:
    with specimen.mapping(MapFlag.READ):
        return specimen.case.calls.address(specimen.mapped)


def _mark_by_kernel(specimen: Specimen, mark: int) -> None:
    specimen.write(0, np.array([mark], np.uint8))
    specimen.echo()


def _host_sees(specimen: Specimen, address: int, mark: int) -> bool:
    _mark_by_kernel(specimen, mark)
    return _peek(address + specimen.size - 1) == mark + 1


def _kernel_sees(specimen: Specimen, mark: int) -> bool:
    specimen.view(specimen.buffer.host_pointer())[0] = mark
    return _echoes(specimen, mark)


def _echoes(specimen: Specimen, mark: int) -> bool:
    specimen.echo()
    return bool(specimen.read(specimen.size - 1, 1)[0] == mark + 1)


def _peek(address: int) -> int | None:
    """The byte there, or None if the memory is gone. Through a pipe, where that is an error and not a crash."""
    reader, writer = os.pipe()
    try:
        os.write(writer, bytes_at(address, 1).data)
        return os.read(reader, 1)[0]
    except OSError:
        return None
    finally:
        os.close(reader)
        os.close(writer)
