"""Mapped images: pointers, pitches, what each mode shows and keeps, migration, and images over buffers."""

import pytest

from pytest_clmem.cases import (
    BOTH,
    KERNEL_BITS,
    MAP_MODES,
    WRITE_MODES,
    Case,
    MapFlag,
    MemFlag,
    MigrateFlag,
    Reader,
    Writer,
    host_readable,
    host_reads,
    host_writable,
    rule,
    storage_only,
    takes_host_pointer,
    uses_host,
    vary,
)
from pytest_clmem.image_cases import (
    IMAGE_LAYOUTS,
    IMAGE_READERS,
    IMAGE_WRITERS,
    PATCHES,
    ImageFactory,
    ImageLayout,
    ImageType,
    Padding,
    Patch,
    image_over_buffer,
)

pytestmark = [pytest.mark.clmem(requires="images", min_version="1.2")]
CURRENT_MODES = MAP_MODES[:3]
OVER_BUFFERS = IMAGE_LAYOUTS.but(
    type=(ImageType.IMAGE1D_BUFFER, ImageType.IMAGE2D), padding=(Padding.NONE,), shift=(0,)
)


@rule("IMG-HOST-INIT")
@vary(layout=IMAGE_LAYOUTS, reader=IMAGE_READERS)
@pytest.mark.clmem(where=takes_host_pointer)
def test_image_starts_with_the_hosts_pixels(clmem_image: ImageFactory, layout: ImageLayout, reader: Reader) -> None:
    """Creating Image Objects."""
    clmem_image(layout, written_by=Writer.CREATION).assert_contents(reader)


@rule("IMG-MAP-CURRENT")
@vary(layout=IMAGE_LAYOUTS, writer=IMAGE_WRITERS, mode=CURRENT_MODES, patch=PATCHES, blocking=BOTH)
@host_readable
def test_map_shows_current_pixels(
    clmem_image: ImageFactory, layout: ImageLayout, writer: Writer, mode: MapFlag, patch: Patch, blocking: bool
) -> None:
    """Mapping Image Objects."""
    with clmem_image(layout, written_by=writer).map(mode, patch, blocking=blocking) as view:
        view.assert_current()


@rule("IMG-MAP-PITCH")
@vary(layout=IMAGE_LAYOUTS, patch=(Patch.WHOLE, Patch.INNER))
@storage_only
def test_map_returns_pitches(clmem_image: ImageFactory, clmem_case: Case, layout: ImageLayout, patch: Patch) -> None:
    """Mapping Image Objects: the slice pitch is 0 without slices, and need not be asked for then."""
    image = clmem_image(layout)
    with image.map(MapFlag.READ, patch) as view:
        view.assert_current()
        if not layout.type.has_slices:
            clmem_case.host.require(view.slice_pitch, "==", 0, "an image without slices has a slice pitch of 0")
    with image.map(MapFlag.READ, patch, slice_pitch=False) as view:
        view.assert_current()


@rule("IMG-MAP-HOSTPTR")
@vary(layout=IMAGE_LAYOUTS, writer=IMAGE_WRITERS, mode=CURRENT_MODES, patch=PATCHES)
@pytest.mark.clmem(flags=MemFlag.USE_HOST_PTR, where=host_reads)
def test_map_updates_the_hosts_own_memory(
    clmem_image: ImageFactory, layout: ImageLayout, writer: Writer, mode: MapFlag, patch: Patch
) -> None:
    """Mapping Image Objects: whatever pointer and pitches the map returns."""
    with clmem_image(layout, written_by=writer).map(mode, patch) as view:
        view.assert_current_at_host_pointer()


@rule("IMG-MAP-PTR-IDENTITY")
@vary(layout=IMAGE_LAYOUTS, mode=MAP_MODES, patch=PATCHES)
@uses_host
def test_map_returns_the_hosts_own_memory(
    clmem_image: ImageFactory, layout: ImageLayout, mode: MapFlag, patch: Patch
) -> None:
    """Mapping Image Objects."""
    with clmem_image(layout).map(mode, patch) as view:
        view.assert_at_host_pointer()


@rule("IMG-MAP-NO-MAP-FAILURE")
@vary(mode=MAP_MODES)
@pytest.mark.clmem(flags=(MemFlag.USE_HOST_PTR, MemFlag.ALLOC_HOST_PTR), without=KERNEL_BITS)
def test_host_memory_can_always_be_mapped(clmem_image: ImageFactory, mode: MapFlag) -> None:
    """Mapping Image Objects."""
    with clmem_image(ImageLayout(size=(257, 129))).map(mode) as view:
        view.use()


@rule("IMG-UNMAP-VISIBLE")
@vary(layout=IMAGE_LAYOUTS, writer=IMAGE_WRITERS, mode=WRITE_MODES, patch=PATCHES, partly=BOTH, reader=IMAGE_READERS)
@host_writable
def test_stores_are_seen_and_the_rest_is_kept(
    clmem_image: ImageFactory,
    layout: ImageLayout,
    writer: Writer,
    mode: MapFlag,
    patch: Patch,
    partly: bool,
    reader: Reader,
) -> None:
    """Unmapping Mapped Memory Objects: all pixels are compared, outside the map too."""
    image = clmem_image(layout, written_by=writer)
    with image.map(mode, patch) as view:
        view.store_fresh_bytes(partly=partly)
    image.assert_contents(reader)


@rule("IMG-MIGRATE")
@vary(layout=IMAGE_LAYOUTS, writer=IMAGE_WRITERS, to=(MigrateFlag(0), MigrateFlag.HOST), reader=IMAGE_READERS)
def test_migration_keeps_the_pixels(
    clmem_image: ImageFactory, layout: ImageLayout, writer: Writer, to: MigrateFlag, reader: Reader
) -> None:
    """Migrating Memory Objects."""
    image = clmem_image(layout, written_by=writer)
    image.migrate(to)
    image.assert_contents(reader)


@rule("IMG-FROM-BUFFER")
@vary(layout=OVER_BUFFERS, writer=IMAGE_WRITERS, reader=IMAGE_READERS)
def test_image_and_its_buffer_are_the_same_bytes(
    clmem_case: Case, clmem_flags: MemFlag, layout: ImageLayout, writer: Writer, reader: Reader
) -> None:
    """Image Descriptor: in both directions, with a synchronization point in between."""
    image, buffer = image_over_buffer(clmem_case, layout, flags=clmem_flags)
    buffer.write(writer).wait()
    image.assert_contents(reader)
    clmem_case.queue.finish()
    image.write(writer, Patch.INNER).wait()
    buffer.assert_contents(reader)
