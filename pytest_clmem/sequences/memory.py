"""How much host memory this process holds, and how much more it can have."""

from __future__ import annotations

import mmap
from contextlib import suppress
from pathlib import Path

_CONTAINER_FILES = (("memory.max", "memory.current"), ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"))


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def available_bytes() -> int:
    room = int(Path("/proc/meminfo").read_text().partition("MemAvailable:")[2].split()[0]) * 1024
    for names in _CONTAINER_FILES:
        with suppress(OSError, ValueError):  # no container, or one with no limit
            limit, used = (int(Path("/sys/fs/cgroup", name).read_text()) for name in names)
            room = min(room, limit - used)
    return room
