"""Where an image's pixels lie among the expected bytes: as in the host memory or the buffer that it was made from."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_clmem.model.contents import Contents, Runs, cut, moved
from pytest_clmem.model.pixels import Box, ImageLayout
from pytest_clmem.opencl.host import Host, Whereabouts


@dataclass(frozen=True)
class Storage:
    layout: ImageLayout
    pitches: tuple[int, int]
    contents: Contents
    origin: int = 0

    def rows(self, box: Box) -> list[int]:
        """Where each row of the box starts, in the order in which they are packed."""
        (x, y, z), (_, rows, slices) = map(self.layout.in_bytes, box)
        row_pitch, slice_pitch = self.pitches
        first = self.origin + x + y * row_pitch + z * slice_pitch
        return [first + layer * slice_pitch + row * row_pitch for layer in range(slices) for row in range(rows)]

    def packed(self, box: Box, state: Runs | None = None) -> Runs:
        """What the box should hold, with nothing between its rows."""
        runs = self.contents.runs if state is None else state
        return tuple(
            run for start, packed, size in self._stretches(box) for run in moved(cut(runs, start, size), packed)
        )

    def renew(self, box: Box, host: Host) -> Runs:
        """Expect fresh bytes in the box, and return them packed."""
        ((_, _, seed, index, _, _),) = host.fresh(1)
        stretches = self._stretches(box)
        self.contents.write_all(
            [(start, size, ((0, size, seed, index + start, 0, 0),)) for start, _, size in stretches]
        )
        return tuple((packed, size, seed, index + start, 0, 0) for start, packed, size in stretches)

    def forget(self, box: Box) -> None:
        self.contents.write_all([(start, size, ()) for start, _, size in self._stretches(box)])

    def whereabouts(self, name: str, box: Box) -> Whereabouts:
        # Only a failure looks at earlier states, so they are packed on demand.
        return Whereabouts(f"{box} of {name}", 0, (self.packed(box, state) for state in self.contents.earlier))

    def _stretches(self, box: Box) -> list[tuple[int, int, int]]:
        """Rows, joined where they touch: the start here, the start when packed, and the size."""
        width = box.extent[0] * self.layout.format.size
        stretches: list[tuple[int, int, int]] = []
        for n, start in enumerate(self.rows(box)):
            if stretches and (last := stretches[-1])[0] + last[2] == start:
                stretches[-1] = last[0], last[1], last[2] + width
            else:
                stretches.append((start, n * width, width))
        return stretches
